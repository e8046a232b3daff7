# From `tc -s qdisc`: a row for each device. Its root counts what every qdisc below it drops.
$1 == "qdisc" {
    device = $5; is_root = $6 == "root"
    if ($2 ~ /^(noqueue|noop|ingress|clsact)$/) { is_root = 0; next }
    if (is_root || kind[device] == "mq") {
        kind[device] = $2; limit[device] = 0
        for (i = 6; i < NF; i++) if ($i == "limit") {
            size = $(i + 1); unit = size ~ /Kb$/ ? 1024 : size ~ /Mb$/ ? 1048576 : size ~ /Gb$/ ? 1073741824 : 1
            sub(/[^0-9].*/, "", size)
            limit[device] = size * unit
        }
    }
    rate = ""
    for (i = 6; i < NF; i++) if ($i ~ /^(rate|maxrate|bandwidth)$/ && $(i + 1) != "unlimited") rate = "@" $(i + 1)
    if (rate != "" || $2 ~ /^(tbf|htb|hfsc|cbq|cbs|netem|taprio)$/) shaper[device] = $2 rate
}
$1 == "Sent" && is_root { sub(/,/, "", $7); sent[device] = $4; dropped[device] = $7 }
END {
    for (device in sent) {
        file = "/sys/class/net/" device "/tx_queue_len"
        if (kind[device] == "pfifo_fast") { getline limit[device] <file; close(file) }
        printf "%s dropped=%s sent=%s kind=%s limit=%.0f", dropped[device], dropped[device], sent[device], kind[device], limit[device]
        printf " shaper=%s name=%s\n", shaper[device], device
    }
}
