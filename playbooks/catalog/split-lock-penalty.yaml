# yaml-language-server: $schema=../../schemas/playbook.schema.json
name: split-lock-penalty
tunings:
  - name: A program that the kernel slows down for its split locks
    harm: high
    why: https://docs.kernel.org/6.12/admin-guide/sysctl/kernel.html#split-lock-mitigate-x86-only
    effect: The kernel's documentation says that its deliberate penalty can make such a program unbearably slow.
    tradeoff: Without the penalty, one program's split locks can slow the whole machine.
    advice: >-
      `dmesg | grep split_lock` names the program. Align its atomic variables, or set kernel.split_lock_mitigate to 0.
    when:
      - facts.arch == "x86_64"
      - facts.virt != "container"
      - '"split_lock_detect" in (facts.cpu_flags or [])'
      - (facts.split_locks or 0) > 0
