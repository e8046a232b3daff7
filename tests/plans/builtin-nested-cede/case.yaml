# The advice is for partitions on Linux 6.8 to 6.9.3. The guests' workaround is opt-in, and ends with the fix.
commands:
  - plan builtin:power-nested-cede --snapshots hosts --detailed-exitcode -v -l 'lpar*'
  - plan builtin:power-nested-cede --snapshots hosts --detailed-exitcode -l guest -e power_hypervisor_kernel=6.8.0
  - plan builtin:power-nested-cede --snapshots hosts --detailed-exitcode -l guest -e power_cede_workaround=true
  - plan builtin:power-nested-cede --snapshots hosts --detailed-exitcode -l guest -e power_cede_workaround=true -e power_hypervisor_kernel=6.10
every_host: {base: lpar1}
hosts:
  lpar-6.7.12: {replace: {"*": {6.8.12: 6.7.12}}}
  lpar-6.8.0: {replace: {"*": {6.8.12: 6.8.0}}}
  lpar-6.9.3: {replace: {"*": {6.8.12: 6.9.3}}}
  lpar-6.9.4: {replace: {"*": {6.8.12: 6.9.4}}}
  lpar-6.10.0: {replace: {"*": {6.8.12: 6.10.0}}}
  guest: {base: nested1}
