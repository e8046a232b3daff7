# shellcheck shell=sh
# shellcheck disable=SC2154
# The steps of a run that bind PCI devices. Their arguments are those of kt_bind.

# It leaves the working directory, so it is a subshell. A virtual function may be gone.
kt_bind_driver() (
    kt_await_udev
    [ -d "/sys/bus/pci/devices/$1" ] || exit 0
    kt_bind "$@" || kt_fail "cannot bind $1 to $2: $kt_why" || exit
    kt_await_udev
)

# A device whose earlier driver is no longer loaded is left with none, for that driver to take when it comes.
kt_restore_driver() {
    if [ -d "/sys/bus/pci/drivers/$2" ]; then kt_bind_driver "$@"; else kt_bind_driver "$1" - "$4" "$4"; fi
}
