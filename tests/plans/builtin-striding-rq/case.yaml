# Striding RQ is for a ConnectX-4 (PCI ids 1013 to 1016) on a z14 (type 3906) or newer.
commands:
  - plan builtin:connectx4-striding-rq --snapshots hosts --detailed-exitcode -v
every_host: {base: z2}
hosts:
  new-3906: {replace: {/proc/sysinfo: {8561: 3906}}}
  new-3907: {replace: {/proc/sysinfo: {8561: 3907}}}
  new-8561: {}
  new-3931: {replace: {/proc/sysinfo: {8561: 3931}}}
  new-9175: {replace: {/proc/sysinfo: {8561: 9175}}}
  old-2827: {replace: {/proc/sysinfo: {8561: 2827}}}
  old-2964: {replace: {/proc/sysinfo: {8561: 2964}}}
  old-2965: {replace: {/proc/sysinfo: {8561: 2965}}}
  connectx4-1013: {base: new-3906, replace: {"*": {"15B3:1014": "15B3:1013"}}}
  connectx4-1015: {base: new-3906, replace: {"*": {"15B3:1014": "15B3:1015"}}}
  connectx4-1016: {base: new-3906, replace: {"*": {"15B3:1014": "15B3:1016"}}}
  connectx5-1018: {base: new-3906, replace: {"*": {"15B3:1014": "15B3:1018"}}}
