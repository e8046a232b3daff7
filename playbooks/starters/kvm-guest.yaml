# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: kvm-guest
vars:
  guest_halt_poll_ns: 200000
  dedicated_cpus: false # true where no other guest runs on this one's host CPUs
tunings:
  - name: Huge pages, to shorten nested page walks
    why: https://docs.kernel.org/admin-guide/mm/transhuge.html
    tradeoff: Programs that touch their memory sparsely use more of it. Leave this out below a database.
    when: facts.virt == "kvm"
    optional: true
    memory: {thp: always}

  - name: Leave the ordering of I/O to the host
    why: https://docs.kernel.org/block/switching-sched.html
    tradeoff: I/O priorities and fair shares inside the guest have no effect.
    when: facts.virt == "kvm"
    optional: true
    disk:
      - {match: {name: "vd*"}, scheduler: none}

  - name: Poll before halting, to save exits to the host
    why: https://docs.kernel.org/virt/guest-halt-polling.html
    tradeoff: The guest polls even while the host has other work for that CPU.
    when: [facts.virt == "kvm", dedicated_cpus | bool]
    optional: true
    modules_load: [cpuidle-haltpoll]
    modules:
      cpuidle_haltpoll: {force: 1} # without it, the driver loads only if the host hints that the CPUs are dedicated
    idle:
      haltpoll: {guest_halt_poll_ns: "{{ guest_halt_poll_ns }}"}
