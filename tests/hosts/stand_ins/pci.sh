# shellcheck shell=sh
# A stand-in for the PCI bus, made of plain files. It goes with furnish.sh. kerntune runs `udevadm settle` after it has
# written to such a file, so a stand-in for that does what the kernel would have done.

# add_pci_device ADDRESS ID CLASS DRIVER [GROUP]: DRIVER may be `-`. Without a GROUP, it is behind no IOMMU.
add_pci_device() {
    [ -e /sys/bus/pci/stand-in ] || hide_pci
    pci=/sys/devices/platform/pci/$1
    put "0x${2%:*}" "$pci/vendor"
    put "0x${2#*:}" "$pci/device"
    put "0x$3" "$pci/class"
    put '(null)' "$pci/driver_override"
    printf 'PCI_ID=%s\nPCI_SLOT_NAME=%s\n' "$2" "$1" >"$pci/uevent"
    ln -s "$pci" /sys/bus/pci/devices
    [ "$4" = - ] || bind_pci "$1" "$4"
    [ -z "${5-}" ] || { mkdir -p "/sys/devices/platform/groups/$5" && ln -s "../../groups/$5" "$pci/iommu_group"; }
}

# add_pci_driver NAME: it is built in.
add_pci_driver() {
    mkdir -p "/sys/bus/pci/drivers/$1"
    touch "/sys/bus/pci/drivers/$1/bind" "/sys/bus/pci/drivers/$1/unbind"
}

# bind_pci ADDRESS DRIVER
bind_pci() {
    add_pci_driver "$2"
    ln -sfn "/sys/bus/pci/drivers/$2" "/sys/bus/pci/devices/$1/driver"
}

# driver_of ADDRESS: prints its driver and its override.
driver_of() {
    pci=/sys/bus/pci/devices/$1
    override=$(grep -v null "$pci/driver_override" || :)
    echo "$(basename "$(readlink "$pci/driver" || echo none)") ${override:--}"
}

# give_nic ADDRESS NAME: the interface is made with add_plain_nic, and is down.
give_nic() {
    add_plain_nic "$2"
    put 0x1002 "/sys/class/net/$2/flags"
    ln -s "/sys/devices/platform/pci/$1" "/sys/class/net/$2/device"
    mkdir -p "/sys/bus/pci/devices/$1/net"
    ln -s "/sys/devices/virtual/net/$2" "/sys/bus/pci/devices/$1/net"
}

# give_sriov ADDRESS: it can have 7 virtual functions, 8086:10ca, which are the functions of slot 10 on its bus.
give_sriov() {
    pci=/sys/bus/pci/devices/$1
    put 0 "$pci/sriov_numvfs"
    put 7 "$pci/sriov_totalvfs"
    put 128 "$pci/sriov_offset"
    put 1 "$pci/sriov_stride"
    put 10ca "$pci/sriov_vf_device"
}

# set_vfs ADDRESS COUNT
set_vfs() {
    put "$2" "/sys/bus/pci/devices/$1/sriov_numvfs"
    act_as_kernel
}

act_as_kernel() {
    for request in /sys/bus/pci/drivers/*/unbind /sys/bus/pci/drivers/*/bind; do
        read -r address <"$request" || continue
        : >"$request"
        case $request in
            */unbind) rm -f "/sys/bus/pci/devices/$address/driver" ;;
            *) bind_pci "$address" "$(basename "${request%/*}")" ;;
        esac
    done
    for count in /sys/devices/platform/pci/*/sriov_numvfs; do
        parent=${count%/*}
        read -r count 2>/dev/null <"$count" || continue
        [ "$(find "$parent" -name 'virtfn*' | wc -l)" != "$count" ] || continue
        slot=$(basename "${parent%:*}"):10
        rm -rf "$parent"/virtfn* "/sys/devices/platform/pci/$slot".* "/sys/bus/pci/devices/$slot".*
        for index in $(seq 0 $((count - 1))); do
            add_pci_device "$slot.$index" 8086:10ca 020000 igbvf "10$index"
            ln -s "$parent" "$pci/physfn"
            ln -s "$pci" "$parent/virtfn$index"
        done
    done
}

hide_pci() {
    hide /sys/bus/pci
    hide /sys/devices/platform
    mkdir /sys/bus/pci/devices /sys/bus/pci/stand-in
    add_pci_driver vfio-pci
    # shellcheck disable=SC2016
    put '#!/bin/sh
put() { mkdir -p "${2%/*}" && echo "$1" >"$2"; }
[ "$1" != settle ] || { . /usr/local/share/stand-ins/pci.sh; act_as_kernel; }' /usr/local/sbin/udevadm
    chmod 755 /usr/local/sbin/udevadm
}
