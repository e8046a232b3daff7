# shellcheck shell=sh
# Functions for the shell in a conformance.yaml, and for tests that call `Host::furnish`. They run on a fleet host.

# put VALUE FILE...: write each file, and the directories that lead to it.
put() {
    value=$1
    shift
    for file; do
        mkdir -p "${file%/*}"
        printf '%s\n' "$value" >"$file"
    done
}

# hide DIRECTORY: cover a directory of /sys or /proc with an empty, writable one.
hide() { mount -t tmpfs -o mode=755 tmpfs "$1"; }

# cover FILE: cover a file of /sys or /proc with a plain one that holds standard input.
cover() {
    plain=$(mktemp /dev/shm/file.XXXXXX)
    cat >"$plain"
    chmod 644 "$plain"
    mount --bind "$plain" "$1"
}

# add_veth NAME QUEUES: a real NIC whose link is up. It exists on this host alone, so its files are made writable.
add_veth() {
    ip link add "$1" numrxqueues "$2" numtxqueues "$2" type veth peer name "peer-$1" numrxqueues "$2" numtxqueues "$2"
    ip link set "peer-$1" up
    ip link set "$1" up
    mount --bind "/sys/devices/virtual/net/$1" "/sys/devices/virtual/net/$1"
    mount -o remount,bind,rw "/sys/devices/virtual/net/$1"
}

# add_plain_nic NAME: a veth whose directory in /sys holds plain files, to which a test can add a device or a type.
add_plain_nic() {
    ip link add "$1" type veth peer name "peer-$1"
    nic=/sys/devices/virtual/net/$1
    address=$(cat "$nic/address")
    hide "$nic"
    put "$address" "$nic/address"
    put "INTERFACE=$1" "$nic/uevent"
    put 0x1003 "$nic/flags"
    put 1 "$nic/type" "$nic/carrier"
    put up "$nic/operstate"
    put 1500 "$nic/mtu"
    put 1000 "$nic/tx_queue_len"
}

# boot: what a boot does to a host's settings, apart from resetting them.
boot() {
    if [ -e /boot/grub/grub.cfg ]; then
        sed -n '/^\tlinux\t/ { s/^\tlinux\t/BOOT_IMAGE=/; s/  */ /g; p; q }' /boot/grub/grub.cfg >/proc/cmdline
    fi
    [ ! -e /etc/sysctl.d/zz-kerntune.conf ] || sysctl -q -p /etc/sysctl.d/zz-kerntune.conf
    [ ! -e /etc/kerntune-replay.sh ] || sh /etc/kerntune-replay.sh
}
