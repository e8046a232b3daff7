# What cannot be known of a profile gets a warning, which never repeats a command. The rest of the profile still counts.
every_host:
  files:
    /etc/tuned/active_profile: site
    /usr/lib/tuned/base/tuned.conf: "[vm]\ntransparent_hugepages=never"
hosts:
  command: {files: {/etc/tuned/site/tuned.conf: "[vm]\ntransparent_hugepages=${f:exec:ask:hunter2}"}}
  include: {files: {/etc/tuned/site/tuned.conf: "[main]\ninclude=base${f:exec:ask}"}}
  include-and-own-value:
    files: {/etc/tuned/site/tuned.conf: "[main]\ninclude=base${f:exec:ask}\n[vm]\ntransparent_hugepages=never"}
  condition: {files: {/etc/tuned/site/tuned.conf: "[main]\ninclude=base\n[vm]\nuname_regex=Linux (?!db)"}}
  condition-with-same-value:
    files: {/etc/tuned/site/tuned.conf: "[vm]\nuname_regex=Linux (?!db)\ntransparent_hugepages=madvise"}
  variables-unreadable:
    files: {/etc/tuned/site/tuned.conf: "[variables]\nthp=never\ninclude=/etc/tuned/site.conf\n[vm]\ntransparent_hugepages=${thp}"}
    unreadable: {/etc/tuned/site.conf: Permission denied}
  profile-unreadable: {unreadable: {/etc/tuned/site/tuned.conf: Permission denied}}
  script: {files: {/etc/tuned/site/tuned.conf: "[script]\nscript=tune.sh"}}
  script-of-tuned:
    files:
      /etc/tuned/active_profile: powersave
      /usr/lib/tuned/powersave/tuned.conf: "[script]\nscript=${i:PROFILE_DIR}/script.sh"
  never-started: {files: {/etc/tuned/active_profile: ""}}
