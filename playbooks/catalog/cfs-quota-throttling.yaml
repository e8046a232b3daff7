# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: cfs-quota-throttling
tunings:
  - name: Containers throttled below their CPU quota
    harm: high
    why: https://git.kernel.org/linus/de53fd7aedb1
    effect: >-
      The fix's author reported an artificial test almost 30 times faster. It touches programs with many threads and a
      small quota, on hosts with many cores.
    tradeoff: A new kernel needs a reboot.
    advice: Upgrade to Linux 4.19.84, 5.3.9 or later.
    when:
      - facts.virt != "container"
      - (facts.cpus or 1) >= 8
      - >-
        (facts.kernel is version("4.18", ">=") and facts.stable_kernel is version("4.19.84", "<"))
        or (facts.kernel is version("4.20", ">=") and facts.stable_kernel is version("5.3.9", "<"))
      - facts.backports != "unknown"
