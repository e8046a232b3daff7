# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: tcp-receive-window
tunings:
  - name: Small TCP window for sockets that set SO_RCVBUF
    harm: high
    why: https://git.kernel.org/linus/697a6c8cec03c2299f850fa50322641a8bf6b915
    effect: Netflix reported that a transfer to a client with a 64 KiB buffer took 40 seconds instead of 22.
    tradeoff: A new kernel needs a reboot.
    advice: >-
      Upgrade to Linux 6.6.48, 6.10.7 or later. Linux 6.6.33, 6.8.12 and 6.9.3 have only the first part of the fix.
    when:
      - facts.virt != "container"
      - >-
        (facts.kernel is version("6.6", ">=") and facts.stable_kernel is version("6.6.33", "<"))
        or (facts.kernel is version("6.7", ">=") and facts.stable_kernel is version("6.8.12", "<"))
        or (facts.kernel is version("6.9", ">=") and facts.stable_kernel is version("6.9.3", "<"))
      - facts.backports != "unknown"
