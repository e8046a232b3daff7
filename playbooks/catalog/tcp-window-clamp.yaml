# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: tcp-window-clamp
tunings:
  - name: TCP window held to half of SO_RCVBUF
    harm: low
    why: https://git.kernel.org/linus/05f76b2d634e65ab34472802d9b142ea9e03f74e
    effect: >-
      Qualcomm reported that the window of a socket that sets SO_RCVBUF stays at half of its buffer. That is a loss
      where net.ipv4.tcp_adv_win_scale used to allow more.
    tradeoff: A new kernel needs a reboot.
    advice: Upgrade to Linux 6.6.48, 6.10.7 or later.
    # These kernels have the fix of tcp-receive-window, and lack this one or its follow-up, a2cbb1603943.
    when:
      - facts.virt != "container"
      - >-
        (facts.stable_kernel is version("6.6.33", ">=") and facts.stable_kernel is version("6.6.48", "<"))
        or (facts.stable_kernel is version("6.8.12", ">=") and facts.kernel is version("6.9", "<"))
        or (facts.stable_kernel is version("6.9.3", ">=") and facts.stable_kernel is version("6.10.7", "<"))
      - facts.backports != "unknown"
