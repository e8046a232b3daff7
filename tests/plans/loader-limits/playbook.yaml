name: site
tunings:
  - {name: Kernel, hosts: kernel, cmdline: "site.tag={{ 'x' * 2000 }}"}
  - {name: zipl, hosts: old-zipl, cmdline: "site.tag={{ 'x' * 900 }}"}
  - {name: grubenv, hosts: grubenv, cmdline: "site.tag={{ 'x' * 1000 }}"}
