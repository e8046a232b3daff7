name: site
tunings:
  - {name: No huge pages, sysfs: {/sys/kernel/mm/transparent_hugepage/enabled: never}}
