# shellcheck shell=sh

kt_probe_qdiscs() { kt_record qdiscs tc qdisc show; }
