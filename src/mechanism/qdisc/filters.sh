# shellcheck shell=sh

# kt_has_filters NIC HANDLE PLACE: true also if tc cannot tell. Below the root, a qdisc with no handle cannot get any.
kt_has_filters() {
    case $3:$2 in
    root:*) [ -n "$(tc filter show dev "$1" 2>&1)" ] ;;
    *:0:) false ;;
    *) [ -n "$(tc filter show dev "$1" parent "$2" 2>&1)" ] ;;
    esac
}
