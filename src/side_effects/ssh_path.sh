# shellcheck shell=sh

# Prints the two ends of the SSH connection, the route that its answers take, and the default routes.
# shellcheck disable=SC2086,SC2154
kt_list_ssh_path() {
    kt_find_connection
    set -- $kt_connection
    {
        [ $# != 4 ] || printf 'ends %s %s\nroute %s\n' "$1" "$3" "$(ip -o route get "${1%\%*}" from "${3%\%*}")"
        printf 'default-4 %s\n' "$(ip -4 -o route show default)"
        printf 'default-6 %s\n' "$(ip -6 -o route show default)"
    } 2>/dev/null | kt_without_state
}
