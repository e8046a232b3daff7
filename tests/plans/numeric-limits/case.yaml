# A number that the kernel would refuse or round blocks. Bounds get a round number.
commands: ["plan playbook.yaml --snapshots hosts --detailed-exitcode -l {host}"]
every_host:
  files: {/sys/block/vda/queue/max_hw_sectors_kb: 2048, /sys/block/vda/queue/../mq/0/nr_tags: 256}
  read: ["/sys/block/*/queue/../mq/0/nr_tags"]
hosts: {refused: {}, taken: {}, deep: {}}
