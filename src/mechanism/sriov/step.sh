# shellcheck shell=sh
# shellcheck disable=SC2154
# The steps of a run that change a count of virtual functions. They leave the working directory, so each is a subshell.

# kt_remake_vfs DEVICE COUNT: a guest that has come since the plan would make the kernel wait.
kt_remake_vfs() {
    for kt_vf in "$1"/virtfn*; do
        kt_find_holder "$kt_vf"
        kt_why=$kt_use
        [ -z "$kt_use" ] || return
    done
    kt_why="cannot write $kt_vfs_in_the_making"
    mkdir -p "${kt_vfs_in_the_making%/*}" && printf '%s\n' "$$" >"$kt_vfs_in_the_making" || return
    kt_why='its link did not come back'
    for kt_port in "$1"/net/*; do break; done
    kt_resetting "${kt_port##*/}" kt_make_vfs "$1" "$2"
    set -- $?
    kt_await_udev
    : >"$kt_vfs_in_the_making"
    return "$1"
}

# kt_set_vfs FILE COUNT [INDEX DRIVER]...: gives those virtual functions those drivers. The device may be gone.
kt_set_vfs() (
    [ -e "$1" ] || exit 0
    kt_parent=${1%/*}
    kt_await_udev
    kt_read_vfs "$kt_parent"
    [ "$kt_vfs" = "$2" ] || kt_remake_vfs "$kt_parent" "$2" || kt_fail "cannot set $1 to $2: $kt_why" || exit
    shift 2
    while [ $# -ge 2 ]; do
        kt_name_of_link "$kt_parent/virtfn$1"
        kt_address=$kt_link_name
        [ "$kt_address" = - ] || kt_bind "$kt_address" "$2" "$2" "$2" ||
            kt_fail "cannot give $kt_address back to $2: $kt_why" || exit
        shift 2
    done
    kt_await_udev
)

# kt_change_vfs FILE COUNT [INDEX DRIVER]...: as kt_set_vfs, but a function that is there now keeps its driver.
kt_change_vfs() (
    kt_file=$1 kt_count=$2
    shift 2
    kt_left=$(($# / 2))
    while [ "$kt_left" != 0 ]; do
        [ -e "${kt_file%/*}/virtfn$1" ] || set -- "$@" "$1" "$2"
        shift 2
        kt_left=$((kt_left - 1))
    done
    for kt_vf in "${kt_file%/*}"/virtfn*; do
        kt_read_override "$kt_vf"
        kt_name_of_link "$kt_vf/driver"
        [ "$kt_override" = - ] || [ "$kt_override" != "$kt_link_name" ] ||
            set -- "$@" "${kt_vf##*/virtfn}" "$kt_override"
    done
    kt_set_vfs "$kt_file" "$kt_count" "$@"
)
