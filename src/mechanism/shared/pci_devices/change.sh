# shellcheck shell=sh
# shellcheck disable=SC2034,SC2154
# Changes a PCI device's driver and its virtual functions, for a run and for the replay script. A function that fails
# sets kt_why.

# It holds the process id of a step that is making virtual functions, and that will give them their drivers itself.
kt_vfs_in_the_making=/run/kerntune/making-vfs

# Waits until udev has named the new interfaces and run its rules. Under udev, that would wait for itself.
kt_await_udev() { [ -n "${kt_event-}" ] || udevadm settle --timeout=20 >/dev/null 2>&1 || :; }

# kt_tell_kernel FILE TEXT
kt_tell_kernel() {
    { printf '%s\n' "$2" >"$1"; } 2>/dev/null && return
    kt_why="the kernel refused '$2' for $1"
    return 1
}

# kt_bind ADDRESS DRIVER DURING AFTER: DRIVER may be `-`. The others are its driver_override while it is being bound,
# and from then on.
kt_bind() {
    kt_pci=/sys/bus/pci/devices/$1
    kt_name_of_link "$kt_pci/driver"
    kt_unbound=$kt_link_name
    if [ "$kt_unbound" != "$2" ]; then
        kt_why="the driver $2 is not loaded"
        [ "$2" = - ] || [ -d "/sys/bus/pci/drivers/$2" ] || return
        kt_find_holder "$kt_pci"
        kt_why=$kt_use
        [ -z "$kt_use" ] && kt_tell_kernel "$kt_pci/driver_override" "$3" || return
        [ "$kt_unbound" = - ] || kt_tell_kernel "/sys/bus/pci/drivers/$kt_unbound/unbind" "$1" || return
        [ "$2" = - ] || kt_tell_kernel "/sys/bus/pci/drivers/$2/bind" "$1" || return
    fi
    kt_tell_kernel "$kt_pci/driver_override" "$4"
}

# kt_read_vfs DEVICE: set kt_vfs to how many virtual functions it has.
kt_read_vfs() { read -r kt_vfs 2>/dev/null <"$1/sriov_numvfs" || kt_vfs=; }

# kt_make_vfs DEVICE COUNT: the kernel takes a new count only from none. drivers/pci/iov.c, sriov_numvfs_store
kt_make_vfs() {
    kt_read_vfs "$1"
    [ "$kt_vfs" != "$2" ] || return 0
    [ "$kt_vfs" = 0 ] || kt_tell_kernel "$1/sriov_numvfs" 0 || return
    [ "$2" = 0 ] || kt_tell_kernel "$1/sriov_numvfs" "$2"
}
