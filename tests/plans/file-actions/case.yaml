# A file that acts when it is written, or whose text an undo could not write back, is no setting.
commands: ["plan playbook.yaml --snapshots hosts --detailed-exitcode -l {host}"]
hosts:
  web:
    read: ["/sys/kernel/odd/*", "/sys/class/net/*/uevent"]
    files: {/sys/kernel/odd/table: "a 1\nb 2", /sys/kernel/odd/speed: <unsupported>}
    unreadable: {/sys/kernel/odd/kick: Permission denied}
