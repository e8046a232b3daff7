# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: arm64-lse-atomics
tunings:
  - name: Kernel without the processor's atomic instructions
    harm: high
    why: https://github.com/NVIDIA/grace-cpu-benchmarking-guide
    effect: NVIDIA reports that LSE atomics can be up to an order of magnitude faster than exclusive loads and stores.
    tradeoff: A kernel built with them is a little slower on processors that lack them.
    advice: Use a kernel built with CONFIG_ARM64_USE_LSE_ATOMICS=y, which is the default.
    # The guide excepts ThunderX2 and A64FX. The option's name is checked up to Linux 6.12.
    when:
      - facts.arch == "aarch64"
      - facts.cpu_vendor in ["arm", "ampere"]
      - '"atomics" in (facts.cpu_flags or [])'
      - facts.kernel is version("6.13", "<")
      - facts.kconfig is not none and facts.kconfig.ARM64_LSE_ATOMICS == "n"
