# From `ss -tan`, which gives listeners first: a row for each destination that takes half of the local ports, and for
# each listener with half-open connections. Accepted connections are not kept, since a server may have millions.
function port_of(address) { sub(/.*:/, "", address); return address + 0 }
BEGIN {
    getline line <"/proc/sys/net/ipv4/ip_local_port_range"
    split(line, range)
    low = range[1] + 0; high = range[2] + 0; ports = high - low + 1
    line = ""
    getline line <"/proc/sys/net/ipv4/ip_local_reserved_ports"
    count = split(line, reserved, ",")
    for (i = 1; i <= count; i++) {
        if (split(reserved[i], ends, "-") < 2) ends[2] = ends[1]
        for (port = ends[1] + 0; port <= ends[2] + 0; port++) if (port >= low && port <= high) ports--
    }
}
$2 !~ /^[0-9]+$/ { next }
{ port = port_of($4) }
$1 == "LISTEN" { backlog[port] = $3; next }
port in backlog { if ($1 == "SYN-RECV") half_open[port]++; next }
port >= low && port <= high {
    key = substr($4, 1, length($4) - length(port "") - 1) " to " $5
    if (!(key in used) && ++keys > 200000) next
    used[key]++
    if ($1 == "TIME-WAIT") waiting[key]++
}
END {
    for (key in used) if (used[key] * 2 >= ports) {
        printf "%.0f used=%.0f time_wait=%.0f ports=%.0f", used[key], used[key], waiting[key], ports
        printf " loopback=%d name=%s\n", (key ~ /(^| )(127\.|\[::1\]|\[::ffff:127\.)/), key
    }
    for (port in half_open) printf "%.0f half_open=%.0f backlog=%.0f name=%s\n", half_open[port], half_open[port], backlog[port], port
}
