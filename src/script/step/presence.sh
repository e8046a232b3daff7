# shellcheck shell=sh
# Shows that a controller is at work while it holds no lock. Each file has one line, and is named after a shell that
# lives as long as that controller's login.
# shellcheck disable=SC2015

kt_presences=/run/kerntune-present

# kt_name_shell PID: set kt_shell to a name that no other process has in this boot.
kt_name_shell() {
    read -r kt_shell 2>/dev/null <"/proc/$1/stat" || return
    # shellcheck disable=SC2086
    set -- "$1" ${kt_shell##*) }
    kt_shell=$1.${21}
}

kt_show_presences() {
    for kt_presence in "$kt_presences"/*; do
        kt_named=${kt_presence##*/}
        [ -f "$kt_presence" ] && kt_name_shell "${kt_named%%.*}" && [ "$kt_shell" = "$kt_named" ] || continue
        cat "$kt_presence"
    done
}

kt_probe_presences() { kt_record presences kt_show_presences; }

# kt_be_present LINE: write first and then look, so that of two controllers at least one sees the other.
kt_be_present() {
    umask 022
    kt_name_shell $$ && mkdir -p "$kt_presences" && printf '%s\n' "$1" >"$kt_presences/$kt_shell" && kt_show_presences
}

# Also clears away what killed controllers have left.
kt_leave() {
    for kt_presence in "$kt_presences"/*; do
        kt_named=${kt_presence##*/}
        [ "${kt_named%%.*}" != $$ ] && kt_name_shell "${kt_named%%.*}" && [ "$kt_shell" = "$kt_named" ] ||
            rm -f "$kt_presence"
    done
    rmdir "$kt_presences" 2>/dev/null || :
}
