# shellcheck shell=sh

# Sets kt_connection to sshd's SSH_CONNECTION. sudo drops the variable, so it is looked for in the parents too.
# shellcheck disable=SC2086
kt_find_connection() {
    kt_connection=${SSH_CONNECTION-} kt_process=$PPID
    while [ -z "$kt_connection" ] && read -r kt_stat 2>/dev/null <"/proc/$kt_process/stat"; do
        kt_connection=$(tr '\0' '\n' 2>/dev/null <"/proc/$kt_process/environ" | sed -n 's/^SSH_CONNECTION=//p')
        set -- ${kt_stat##*) }
        kt_process=$2
    done
}

# Prints the two ends of the SSH connection, the route that its answers take, and the default routes.
# shellcheck disable=SC2086
kt_list_ssh_path() {
    kt_find_connection
    set -- $kt_connection
    {
        [ $# != 4 ] || printf 'ends %s %s\nroute %s\n' "$1" "$3" "$(ip -o route get "${1%\%*}" from "${3%\%*}")"
        printf 'default-4 %s\n' "$(ip -4 -o route show default)"
        printf 'default-6 %s\n' "$(ip -6 -o route show default)"
    } 2>/dev/null | kt_without_state
}
