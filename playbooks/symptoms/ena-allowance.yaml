name: ena-allowance
title: EC2 limits the instance's network
why: https://git.kernel.org/pub/scm/linux/kernel/git/torvalds/linux.git/tree/drivers/net/ethernet/amazon/ena/ena_admin_defs.h
harm: high
each: nics
where: it.bw_in + it.bw_out + it.pps + it.conntrack + it.linklocal >= 10
evidence:
  - >-
    {{ it.name }}:{% for kind in ["bw_in", "bw_out", "pps", "conntrack", "linklocal"] if it[kind] %}
    {{ kind }}_allowance_exceeded {{ it[kind] | rate(it.seconds) }}{% endfor %}
remedies:
  - advice: No kernel setting helps. Send less, or take an instance type with a larger allowance.
