name: site
tunings:
  - {name: THP, memory: {thp: madvise}}
