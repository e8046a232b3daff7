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

# make_nic_writable NAME: open a virtual NIC's files in /sys. That is safe, as it exists on this host alone.
make_nic_writable() {
    mount --bind "/sys/devices/virtual/net/$1" "/sys/devices/virtual/net/$1"
    mount -o remount,bind,rw "/sys/devices/virtual/net/$1"
}

# add_veth NAME QUEUES: a real NIC whose link is up and whose files are writable.
add_veth() {
    ip link add "$1" numrxqueues "$2" numtxqueues "$2" type veth peer name "peer-$1" numrxqueues "$2" numtxqueues "$2"
    ip link set "peer-$1" up
    ip link set "$1" up
    make_nic_writable "$1"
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

# add_cpus COUNT: CPUs of plain files, on one node and with one thread each.
add_cpus() {
    hide /sys/devices/system/cpu
    [ ! -d /sys/devices/system/node ] || hide /sys/devices/system/node
    for list in possible present online; do put "0-$(($1 - 1))" "/sys/devices/system/cpu/$list"; done
    for cpu in $(seq 0 $(($1 - 1))); do put "$cpu" "/sys/devices/system/cpu/cpu$cpu/topology/thread_siblings_list"; done
}

# pin_all LIST: the CPUs of each of the host's own processes.
pin_all() {
    for process in /proc/[0-9]*; do taskset -apc "$1" "${process##*/}" >/dev/null 2>&1 || :; done
}

# add_modules NAME...: modules that the stand-in for modprobe can load. Each needs those before it.
add_modules() {
    mountpoint -q /sys/module || hide /sys/module
    for tool in modprobe rmmod; do install /usr/local/share/stand-ins/modprobe.sh "/usr/local/sbin/$tool"; done
    needs=
    for module; do
        put "$needs" "/usr/local/share/modules/$module"
        needs="$needs $module"
    done
}

# add_service NAME: a daemon that runs under the stand-in for systemctl.
add_service() {
    mkdir -p /run/systemd/system
    install /usr/local/share/stand-ins/systemctl.sh /usr/local/sbin/systemctl
    cp /bin/sleep "/usr/local/sbin/$1"
    systemctl start "$1.service"
}

# boot: what a boot does to a host's settings, apart from resetting them.
boot() {
    if [ -e /boot/grub/grub.cfg ]; then
        sed -n '/^\tlinux\t/ { s/^\tlinux\t/BOOT_IMAGE=/; s/  */ /g; p; q }' /boot/grub/grub.cfg >/proc/cmdline
    fi
    [ ! -L /etc/systemd/system/tuned.service ] || systemctl stop tuned.service
    if [ -e /etc/modules-load.d/kerntune.conf ] && [ -x /usr/local/sbin/modprobe ]; then
        grep -v '^#' /etc/modules-load.d/kerntune.conf | xargs -n 1 /usr/local/sbin/modprobe
    fi
    [ ! -e /etc/sysctl.d/zz-kerntune.conf ] || sysctl -q -p /etc/sysctl.d/zz-kerntune.conf
    [ ! -e /etc/kerntune-replay.sh ] || sh /etc/kerntune-replay.sh
}
