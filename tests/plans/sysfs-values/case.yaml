# Files in /sys: patterns, masks, switches and choices, and what blocks.
hosts:
  taken: {}
  refused:
    read: [/sys/power/state, /sys/kernel/nothing]
    files: {/sys/power/state: freeze mem}
