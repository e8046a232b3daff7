# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: vfs-cache-pressure
tunings:
  - name: Directory and inode caches reclaimed too eagerly
    harm: medium
    why: https://docs.kernel.org/6.12/admin-guide/sysctl/vm.html#vfs-cache-pressure
    effect: >-
      The kernel's documentation warns that a value far above 100 may cost performance. At 1000, reclaim looks for ten
      times more objects than there are.
    tradeoff: Those caches keep more memory.
    when: facts.virt != "container"
    optional: true
    bad_values: "????*"   # 1000 and more
    sysctl: {vm.vfs_cache_pressure: {at_most: 100}}
