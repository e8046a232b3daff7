# shellcheck shell=sh
# Read by each `sh` on a host, ahead of kerntune's script. It numbers the points of a run, and strikes at some. A point
# is a command that a script runs while it holds the script lock, an answer, or the end of any script.
#
# In $FAULTS:
#   points/N   claims point N; `count` is where to start looking for a free one
#   calls      the name of each point
#   blow.N     the Nth blow: its point, counted from the blow before, and what it does
#   struck.N   its point and that point's name, once it has struck
#   hold       stays until the test has killed the controller
#   greedy     the disks that are kept full
#   has-room   the test has emptied the disks, and none may fill again
#   before     a copy of the plain files that stand in for the kernel's

# Sets fault_holder to the process that holds the script lock, and fails if none does.
fault_find_holder() {
    for fault_holder in /var/lib/kerntune/turn.*; do
        fault_holder=${fault_holder##*/turn.}
        fault_holder=${fault_holder%%.*}
        [ ! -e "/proc/$fault_holder" ] || return 0
    done
    fault_holder=
    return 1
}

# fault_claim FILE TEXT: the commands of a pipeline run at once, and only one of them can make the file.
fault_claim() {
    set -C
    command echo "$2" 2>/dev/null >"$FAULTS/$1"
    set +C -- $?
    return "$1"
}

# fault_point NAME: fails if the command is to fail.
fault_point() {
    fault_find_holder || [ "$1" = answer ] || [ "$1" = end ] || return 0
    read -r fault_count <"$FAULTS/count"
    until fault_count=$((${fault_count:-0} + 1)) && fault_claim "points/$fault_count" ''; do :; done
    command echo "$fault_count" 1<>"$FAULTS/count"
    command echo "$1" >>"$FAULTS/calls"
    [ ! -e "$FAULTS/greedy" ] || [ -e "$FAULTS/has-room" ] || fault_take_free_blocks

    fault_status=0 fault_from=0
    for fault_nth in 1 2; do
        if [ -e "$FAULTS/blow.$fault_nth" ] && [ ! -e "$FAULTS/struck.$fault_nth" ]; then
            read -r fault_at fault_blow <"$FAULTS/blow.$fault_nth"
            [ "$fault_count" -ge $((fault_from + fault_at)) ] || break
            case "$1 $fault_blow" in
            # The end of a script is no command, so the next point fails instead.
            'end FailCommand') break ;;
            *FillDisks*) [ ! -e "$FAULTS/has-room" ] || break ;;
            esac
            fault_claim "struck.$fault_nth" "$fault_count $1" || break
            # shellcheck disable=SC2086
            fault_strike $fault_blow || fault_status=1
        fi
        read -r fault_from _ 2>/dev/null <"$FAULTS/struck.$fault_nth" || break
    done
    return "$fault_status"
}

fault_strike() {
    case $1 in
    FailCommand) fault_restore_output && return 1 ;;
    CutConnection) kill -KILL "$FAULT_SSHD" ;;
    CutLink)
        nft 'add table inet cut; add chain inet cut in { type filter hook input priority 0; };
            add rule inet cut in tcp dport 22 reject with tcp reset'
        # A run has two logins while it confirms. sshd would keep the other for hours, as it cannot hear it close.
        read -r fault_listener </run/sshd.pid
        pkill -KILL -P "$fault_listener"
        ;;
    KillController)
        true >"$FAULTS/hold"
        while [ -e "$FAULTS/hold" ]; do sleep 0.05; done
        ;;
    KillLogin) fault_restore_output && kill -KILL "-$FAULT_LOGIN" ;;
    KillScript)
        fault_restore_output
        [ -z "$fault_holder" ] || kill -KILL "$fault_holder"
        exit 137
        ;;
    FillDisks)
        fault_pages=$2 fault_is_greedy=$3
        shift 3
        for fault_disk; do
            command cat /dev/zero >>"$fault_disk/.filler"
            [ "$fault_pages" = 0 ] || command truncate -s "-$((fault_pages * 4096))" "$fault_disk/.filler"
        done
        [ "$fault_is_greedy" = false ] || command echo "$@" >"$FAULTS/greedy"
        ;;
    esac 2>/dev/null
    return 0
}

fault_take_free_blocks() {
    read -r fault_disks <"$FAULTS/greedy"
    for fault_disk in $fault_disks; do
        while command printf %4096s '' >>"$fault_disk/.filler"; do :; done 2>/dev/null
    done
}

# Opening a plain file has emptied it, where the kernel's would have kept its value.
fault_restore_output() {
    { fault_file=$(readlink /proc/self/fd/9); } 9>&1
    [ ! -f "$FAULTS/before$fault_file" ] || [ -s "$fault_file" ] || command cat "$FAULTS/before$fault_file"
    return 0
}

for fault_tool in cat chmod cp ethtool ip ln mkdir mktemp modprobe mv rm rmmod sync systemctl taskset tc truncate; do
    eval "$fault_tool() { fault_point $fault_tool && command $fault_tool \"\$@\"; }"
done

# A function goes before a built-in too, and so reaches the writes to /proc and /sys. Most other calls only pass text
# to the script itself, and cannot fail.
printf() {
    if [ "$1" = '\nkerntune: %s\n' ]; then
        fault_point answer
    elif [ -f /proc/self/fd/1 ]; then
        fault_point write
    fi && command printf "$@"
}

echo() {
    case $#:${1-} in
    2:kerntune-*:end) fault_point end ;;
    *) [ ! -f /proc/self/fd/1 ] || fault_point write ;;
    esac && command echo "$@"
}

# It runs in a subshell, which must not stay behind with the script's output open.
setsid() { fault_point setsid && exec setsid "$@"; }
