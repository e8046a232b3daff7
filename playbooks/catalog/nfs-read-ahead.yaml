# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: nfs-read-ahead
tunings:
  - name: NFS mounts that read only 128 KiB ahead
    harm: medium
    why: https://learn.microsoft.com/en-us/azure/azure-netapp-files/performance-linux-nfs-read-ahead
    effect: >-
      Microsoft reports slower sequential reads since the default fell from 15 times `rsize` to 128 KiB, and found
      15,360 KiB best for SAS Grid.
    tradeoff: Random reads fetch more data than they use.
    advice: >-
      Raise it with nfsrahead(5) or a udev rule. A mount's device number changes each time, so a playbook cannot name
      its file.
    when:
      - '"nfs" in (facts.modules or [])'
      - facts.nfs_read_ahead_kb is not none and facts.nfs_read_ahead_kb <= 128
