# shellcheck shell=sh
# Read by a host's login shell, ahead of kerntune's scripts. Numbers each command that a script runs while it
# holds the script lock, and each answer, and injects a fault at one of them.
#
# In $FAULTS: `count`, `taken` and `calls` record the commands, `plan` holds a number and a kind, `fired` appears with
# the fault, and `hold` stays until the test has killed the controller.

fault_point() {
    for fault_turn in /var/lib/kerntune/turn.*; do :; done
    [ -e "$fault_turn" ] || [ "${2-}" = '\nkerntune: %s\n' ] || return 0
    read -r fault_count <"$FAULTS/count"
    # The commands of a pipeline run at once, so each claims its number by making a file.
    set -C
    until fault_count=$((${fault_count:-0} + 1)) && true 2>/dev/null >"$FAULTS/taken/$fault_count"; do :; done
    set +C
    command echo "$fault_count" >"$FAULTS/count"
    command echo "$1" >>"$FAULTS/calls"
    read -r fault_at fault_kind <"$FAULTS/plan"
    [ "$fault_count" = "$fault_at" ] || return 0

    : >"$FAULTS/fired"
    # Opening a plain file has emptied it, where the kernel's would have kept its value. A case may keep that beside it.
    { fault_file=$(readlink /proc/self/fd/9); } 9>&1
    [ ! -e "$fault_file.stock" ] || [ -s "$fault_file" ] || command cp "$fault_file.stock" "$fault_file"
    case $fault_kind in
    Fails) return 1 ;;
    ConnectionCut) kill -KILL "$FAULT_SSHD" ;;
    ControllerKilled) while [ -e "$FAULTS/hold" ]; do sleep 0.05; done ;;
    LoginKilled) kill -KILL "-$FAULT_LOGIN" ;;
    ScriptKilled)
        fault_script=${fault_turn##*/turn.}
        [ ! -e "$fault_turn" ] || kill -KILL "${fault_script%%.*}"
        exit 137
        ;;
    esac
}

# A function goes before a built-in too, and so reaches the writes to /proc and /sys.
for fault_tool in printf cat cp ethtool ip ln mkdir mv rm sync tc; do
    eval "$fault_tool() { fault_point $fault_tool \"\$@\" && command $fault_tool \"\$@\"; }"
done

# Steering writes with echo. Most other calls only pass text to the script itself, so those to a file alone count.
echo() { { [ ! -f /proc/self/fd/1 ] || fault_point echo; } && command echo "$@"; }

# It runs in a subshell, which must not stay behind with the script's output open.
setsid() { fault_point setsid && exec setsid "$@"; }
