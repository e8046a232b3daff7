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
