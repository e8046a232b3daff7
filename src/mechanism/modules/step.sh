# shellcheck shell=sh
# Loads a module, and unloads it again in the undo of the same run.

# Each module that kerntune has loaded in this boot has a file here, with the options that it was given.
kt_loaded=/run/kerntune/loaded

# kt_load_module MODULE NEW UMASK [MODULE OPTION]...: NEW lists the modules that this adds. kerntune's modprobe.d file
# is written later in the run, so the options go in one that lasts for this call.
kt_load_module() {
    kt_module=$1 kt_new=$2 kt_options=/run/modprobe.d/zzz-kerntune.conf
    mkdir -p "$kt_loaded" "${kt_options%/*}" || return
    umask "$3"
    shift 3
    for kt_name in $kt_new; do
        [ -e "/sys/module/$kt_name/initstate" ] || true >"$kt_loaded/$kt_name"
    done
    while [ $# -ge 2 ]; do
        printf 'options %s %s\n' "$1" "$2"
        [ -e "/sys/module/$1/initstate" ] || printf '%s\n' "$2" >>"$kt_loaded/$1"
        shift 2
    done >"$kt_options"
    umask 022
    modprobe -- "$kt_module"
    set -- $?
    kt_try_twice rm -f "$kt_options" || return
    # udev's rules for the new devices must not run after the next stage has set them.
    [ ! -d /run/udev ] || udevadm settle --timeout=20 2>/dev/null
    return "$1"
}

# kt_unload_modules MODULE...: `modprobe -r` would also remove what was loaded before and shows no user, such as
# bridge. One that another module holds is left to the undo of that module's step.
kt_unload_modules() {
    kt_unloaded=0
    rm -f /run/modprobe.d/zzz-kerntune.conf
    for kt_name; do
        [ -e "$kt_loaded/$kt_name" ] || continue
        if [ -e "/sys/module/$kt_name/initstate" ]; then
            [ -z "$(ls "/sys/module/$kt_name/holders" 2>/dev/null)" ] || continue
            rmmod "$kt_name" || { kt_unloaded=1 && continue; }
        fi
        rm -f "$kt_loaded/$kt_name"
    done
    return "$kt_unloaded"
}
