# shellcheck shell=sh
# Network configuration can hold passwords, so only the parts that the planner uses leave the host.

# kt_grep_files REGEX FILE...: print what matches, in those of the files that exist.
kt_grep_files() {
    kt_regex=$1
    shift
    for kt_file; do
        shift
        [ ! -f "$kt_file" ] || set -- "$@" "$kt_file"
    done
    [ $# = 0 ] || grep -aoHE -e "$kt_regex" "$@"
}

# kt_grep_commands REGEX FILE...: the same, less comments, what runs at a shutdown, and Wake-on-LAN passwords.
kt_grep_commands() {
    kt_unused='#|[[:space:]]*((pre-|post-)?down[[:space:]]|ExecStop)'
    kt_wanted=$1
    shift
    kt_lines=$(kt_grep_files "#.*|^($kt_unused).*|$kt_wanted" "$@" 2>&1)
    [ -z "$kt_lines" ] || printf '%s\n' "$kt_lines" | sed -E -e "/^[^:]*:($kt_unused)/d" -e 's/sopass[[:blank:]]+[^ ;]*//g'
}
