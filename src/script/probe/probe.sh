# shellcheck shell=sh
# Reads a host's files and commands, and leaves all parsing to the controller. Nothing here writes to the host.
# A line that starts with $kt_mark is framing. The mark is new for each probe, so no file can hold it.

kt_newline=${IFS#??}

kt_probe_begin() {
    kt_mark=$1
    printf '\n%s begin\n' "$kt_mark"
}

kt_probe_end() {
    printf '%s end\n' "$kt_mark"
}

# kt_record KEY COMMAND...: store a command's output, errors included, and its status under KEY.
kt_record() {
    printf '%s output %s\n' "$kt_mark" "$1"
    shift
    "$@" 2>&1 </dev/null
    printf '\n%s status %s\n' "$kt_mark" "$?"
}

# shellcheck disable=SC3067
kt_is_root() { [ -O / ] || [ "$(id -u)" = 0 ]; }

# kt_is_hidden PATH: a missing path below a directory that we may not enter is unknown, not absent.
kt_is_hidden() {
    kt_parent=${1%/*}
    until [ -z "$kt_parent" ] || [ -e "$kt_parent" ]; do kt_parent=${kt_parent%/*}; done
    case $1 in *[*?[]*) [ -r "$kt_parent" ] ;; esac && [ -x "$kt_parent" ] && return 1
    [ -d "$kt_parent" ]
}

# kt_each COMMAND PATH...: run COMMAND, a word list, once if the paths fit the kernel's limit on arguments.
# shellcheck disable=SC2086
kt_each() {
    kt_command=$1
    shift
    if [ $# -le 1000 ]; then $kt_command "$@"; else printf '%s\0' "$@" | xargs -0 $kt_command; fi
}

# kt_expand FUNCTION PATTERN...: call FUNCTION with the patterns' matches.
kt_expand() {
    kt_function=$1
    shift
    IFS=
    # shellcheck disable=SC2068
    set -- $@
    unset IFS
    "$kt_function" "$@"
}

# kt_classify PATH...: one line for each path that exists. Lines go out 50 at a time, since each write wakes sshd.
kt_classify() {
    kt_classes="$kt_mark paths$kt_newline" kt_class_count=0
    for kt_path; do
        if [ -w "$kt_path" ]; then
            kt_class=w
        elif [ -e "$kt_path" ]; then
            kt_class=r
        else
            kt_is_hidden "$kt_path" || continue
            kt_class=x
        fi
        [ ! -d "$kt_path" ] || kt_class=d
        kt_classes="$kt_classes$kt_class $kt_path$kt_newline" kt_class_count=$((kt_class_count + 1))
        case $kt_class_count in *[05]0) printf %s "$kt_classes" && kt_classes= ;; esac
    done
    printf %s "$kt_classes"
}

# Prints the files' modes and contents with one stat and one grep, since forks are most of a probe's time.
kt_read_paths() {
    kt_classify "$@"
    printf '%s modes\n' "$kt_mark"
    kt_each 'stat -Lc %a:%s:%n' "$@" 2>/dev/null
    printf '%s contents\n' "$kt_mark"
    kt_each 'grep -aHe ^' "$@" 2>&1 </dev/null
}

kt_link_paths() {
    kt_classify "$@"
    printf '%s links\n' "$kt_mark"
    for kt_path; do
        [ -L "$kt_path" ] || continue
        QUOTING_STYLE=literal kt_each 'ls -ld' "$@" 2>/dev/null
        return
    done
}

# kt_read PATTERN...: contents and modes.
kt_read() { kt_expand kt_read_paths "$@"; }

# kt_list PATTERN...: what exists.
kt_list() { kt_expand kt_classify "$@"; }

# kt_links PATTERN...: what exists, and where each symbolic link points.
kt_links() { kt_expand kt_link_paths "$@"; }

# kt_find_process NAME: set kt_process to the directory of a process of this name. One in a container has two ids.
kt_find_process() {
    # shellcheck disable=SC2013
    for kt_process in $(grep -lsx "$1" /proc/[0-9]*/comm); do
        kt_process=${kt_process%/comm}
        grep -qs '^NSpid:.[0-9][0-9]*[^0-9][0-9]' "$kt_process/status" || return 0
    done
    return 1
}
