# Disks are selected by name, model and rotation. A device with no hardware behind it must be named.
every_host:
  remove: {paths: [/sys/block/vda]}
  names: ["/sys/block/{nvme0n1,sda,sdb}/queue/../device"]
  files:
    /sys/block/{dm-0,nvme0n1,sda,sdb}/queue/read_ahead_kb: 128
    /sys/block/{dm-0,nvme0n1}/queue/rotational: 0
    /sys/block/{sda,sdb}/queue/rotational: 1
    /sys/block/dm-0/queue/scheduler: none
    /sys/block/{nvme0n1,sda,sdb}/queue/scheduler: "[mq-deadline] none"
    /sys/block/nvme0n1/{device,queue/../device}/model: "Samsung SSD 990   "
    /sys/block/{sda,sdb}/{device,queue/../device}/model: "ST4000   "
hosts:
  selected: {}
  selected-unreadable:
    unreadable: {/sys/block/sda/queue/rotational: Input/output error}
  refused: {}
