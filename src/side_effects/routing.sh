# shellcheck shell=sh
# Lists addresses, routes and neighbour entries. Each part of a listing starts with a line that starts with `#`.

# Drops the words that change by themselves, so that a line stays the same for as long as its entry does, and
# those that an entry lacks when it is made again by hand. An interface may be named like one of them.
kt_without_state() {
    sed -E -e 's/^[0-9]+: //; s/ [1-9][0-9]*sec/ finite/g; s/ (uid|error) -?[0-9]+//' \
        -e 's/ stable-privacy//; s/ proto kernel_[a-z]+//; s/ dev / dev=/g' -e :again \
        -e 's/ (tentative|dadfailed|secondary|linkdown|dead|(rt_)?(offload|trap)(_failed)?)( |$)/\5/' -e 't again' \
        -e 's/ dev=/ dev /g'
}

# Routes are listed by their origin, since a router may have a million that a daemon made. BusyBox's ip cannot tell who
# made a route, and has no -batch.
kt_list_routing() {
    kt_addresses=$(printf '%s\n' 'address show' 'neighbour show nud permanent nud noarp' 'neighbour show proxy' |
        ip -o -batch - 2>/dev/null) || return 127
    {
        printf '# addresses and neighbours\n%s\n' "$kt_addresses"
        for kt_family in -4 -6; do
            for kt_origin in boot static; do
                printf '# route %s %s\n' "$kt_family" "$kt_origin"
                ip -o "$kt_family" route show table all proto "$kt_origin" 2>/dev/null || printf '# failed\n'
            done
        done
    } | kt_without_state
}

# Some of the IPv6 routes that were learnt, for a plan to name.
kt_list_learnt_routes() {
    ip -6 -o route show table all 2>/dev/null | grep -e ' proto ' | grep -Ev ' proto (kernel|static) ' | head -n 64 |
        kt_without_state
}

# The addresses that keepalived, Pacemaker and kube-vip move between hosts. Nothing else in their files is printed.
kt_list_floating_addresses() {
    [ -d /etc/keepalived ] || [ -d /var/lib/pacemaker ] || [ -d /etc/kubernetes/manifests ] || return 0
    {
        find /etc/keepalived -type f -exec sed -En '/^[^#!]*virtual_(ipaddress|routes)/,/[}]/p' {} +
        grep -E 'name="(ip|ipv6addr)"' /var/lib/pacemaker/cib/cib.xml
        grep -hEA 1 'name: (vip_)?address' /etc/kubernetes/manifests/kube-vip*
    } 2>/dev/null | grep -oiE '([0-9]+[.]){3}[0-9]+|[0-9a-f]*:[0-9a-f]*:[0-9a-f:]*' || :
}

# kt_change_ip ARGUMENT...: the entry may be there already. The next look tells whether it is.
kt_change_ip() { ip "$@"; }
