# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: workqueue-power-efficient
tunings:
  - name: Power-saving workqueues on a server
    harm: low
    why: https://docs.kernel.org/6.12/admin-guide/kernel-parameters.html
    effect: The kernel's documentation says that they lose cache locality, at a small cost in performance.
    tradeoff: An idle host draws a little more power.
    # Only the boot parameter counts, because some distributions' stock kernels are built with this default.
    when: facts.virt != "container"
    optional: true
    # `set` is the parameter without a value.
    bad_values: [set, "[1yYtT]*", "[oO][nN]*"]
    cmdline: workqueue.power_efficient=0
