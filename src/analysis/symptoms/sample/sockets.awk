# From `ss -m`: a row for each listening address, each UDP address that drops or queues, and each TCP connection.
function finish() {
    if (name == "") return
    if (state == "LISTEN" || !has_info) {
        if (state == "LISTEN" || value["d"] > 0 || value["t"] > 0) {
            drops[name] += value["d"]
            if (!(name in most) || value["d"] + 0 > most[name]) {
                most[name] = value["d"] + 0
                rest[name] = sprintf("queued=%.0f backlog=%.0f rcvbuf=%.0f sndbuf=%.0f unsent=%.0f", queued, backlog, value["rb"], value["tb"], value["t"])
            }
        }
    } else {
        printf "%.0f sent=%.0f received=%.0f", value["bytes_acked"] + value["bytes_received"], value["bytes_acked"], value["bytes_received"]
        printf " rwnd_limited_ms=%.0f sndbuf_limited_ms=%.0f", value["rwnd_limited"], value["sndbuf_limited"]
        printf " queued=%.0f rcvbuf=%.0f sndbuf=%.0f", queued, value["rb"], value["tb"]
        printf " rcv_space=%.0f rtt_us=%.0f name=%s to %s\n", value["rcv_space"], value["minrtt"] * 1000, name, peer
    }
    name = ""
}
/^[A-Z]/ {
    finish()
    if ($2 !~ /^[0-9]+$/) next
    state = $1; queued = $2; backlog = $3; name = $4; peer = $5; has_info = 0
    split("", value); sockets++
}
{
    for (i = 1; i <= NF; i++) {
        if (split($i, pair, ":") != 2) continue
        if (pair[1] == "skmem") {
            has_memory = 1
            count = split(pair[2], parts, /[(,)]/)
            for (j = 1; j <= count; j++) if (match(parts[j], /[0-9]/)) value[substr(parts[j], 1, RSTART - 1)] = substr(parts[j], RSTART) + 0
        } else if (pair[1] ~ /^(bytes_acked|bytes_received|minrtt|rcv_space|rwnd_limited|sndbuf_limited|mss)$/) {
            sub(/[^0-9.].*/, "", pair[2])
            value[pair[1]] = pair[2] + 0
            has_info = 1
        }
    }
}
END {
    finish()
    if (sockets && !has_memory) print "ss gives no details of sockets, as when the kernel lacks inet_diag"
    for (name in drops) printf "%.0f drops=%.0f %s name=%s\n", drops[name], drops[name], rest[name], name
}
