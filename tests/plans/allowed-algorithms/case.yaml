# Only an algorithm that is loaded can be allowed, and making it the default loads it.
hosts: {loaded-by-the-playbook: {}, not-loaded: {}}
