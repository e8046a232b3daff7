# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: thp-mapping-gaps
tunings:
  - name: Gaps between anonymous mappings that defeat huge pages
    harm: high
    why: https://git.kernel.org/linus/d4148aeab412432bf928f311eca8a2ba52bb05df
    effect: The fix's author reports up to a 600% slowdown of SPEC's cactusBSSN on some platforms.
    tradeoff: A new kernel needs a reboot.
    advice: Upgrade to Linux 6.11.7 or later. It matters to programs that map many regions of a few megabytes.
    when:
      - facts.arch == "x86_64"
      - facts.virt != "container"
      - facts.kernel is version("6.7", ">=") and facts.stable_kernel is version("6.11.7", "<")
      - facts.thp == "always"
      - facts.backports != "unknown"
