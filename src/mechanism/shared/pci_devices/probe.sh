# shellcheck shell=sh
# shellcheck disable=SC2154
# Lists the PCI devices and drivers. Tabs part the fields, since a driver's name may hold a space. `-` is no value.

kt_print_fields() {
    printf '%s' "$1"
    shift
    printf '\t%s' "$@"
    printf '\n'
}

# kt_show_functions DEVICE: what a physical function says of its virtual ones.
kt_show_functions() {
    {
        read -r kt_count <"$1/sriov_numvfs" && read -r kt_total <"$1/sriov_totalvfs" || return 0
        read -r kt_offset <"$1/sriov_offset" || kt_offset=-
        read -r kt_stride <"$1/sriov_stride" || kt_stride=-
        read -r kt_model <"$1/sriov_vf_device" || kt_model=-
    } 2>/dev/null
    kt_print_fields sriov "$kt_count" "$kt_total" "$kt_offset" "$kt_stride" "$kt_model"
    for kt_vf in "$1"/virtfn*; do
        kt_name_of_link "$kt_vf"
        [ "$kt_link_name" = - ] || kt_print_fields vf "${kt_vf##*/virtfn}" "$kt_link_name"
    done
    for kt_alias in "$1"/infiniband/* "$1"/drm/card*; do
        [ ! -e "$kt_alias" ] || kt_print_fields alias "${kt_alias#"$1"/}"
    done
}

# The lines after a `device` line are about that device.
kt_show_pci_device() {
    kt_read_id "$1" && read -r kt_class <"$1/class" || return 0
    kt_read_override "$1"
    kt_name_of_link "$1/driver"
    kt_bound=$kt_link_name
    kt_name_of_link "$1/iommu_group"
    kt_print_fields device "${1##*/}" "$kt_id" "${kt_class#0x}" "$kt_bound" "$kt_override" "$kt_link_name"
    [ -w "$1/driver_override" ] || printf 'read-only\n'
    [ ! -e "$1/physfn" ] || printf 'virtual\n'
    for kt_interface in "$1"/net/* "$1"/virtio*/net/*; do
        [ -d "$kt_interface" ] || continue
        if kt_has_up_flag "$kt_interface"; then kt_state=up; else kt_state=down; fi
        kt_print_fields nic "${kt_interface##*/}" "$kt_state"
    done
    kt_show_functions "$1"
    # Going through every process's files is slow, so for other devices it waits until a rule names them.
    if [ -e "$1/physfn" ] || kt_is_passed_through "$1"; then kt_find_use "$1"; else kt_find_network_use "$1"; fi
    [ -z "$kt_use" ] || kt_print_fields use "$kt_use"
}

kt_list_pci_devices() (
    [ -d /sys/bus ] || exit
    for kt_path in /sys/bus/pci/drivers/*; do
        [ -d "$kt_path" ] || continue
        kt_link_name=-
        [ ! -e "$kt_path/module/initstate" ] || kt_name_of_link "$kt_path/module"
        kt_print_fields driver "${kt_path##*/}" "$kt_link_name"
    done
    for kt_path in /sys/bus/pci/devices/*; do kt_show_pci_device "$kt_path"; done
)

kt_show_holder() {
    kt_find_holder "$1"
    printf '%s' "$kt_use"
}

# kt_probe_pci_holders IDS ADDRESSES
kt_probe_pci_holders() (
    for kt_path in /sys/bus/pci/devices/*; do
        kt_is_selected "$kt_path" "$1" "$2" || continue
        [ -e "$kt_path/physfn" ] || kt_record "holder of ${kt_path##*/}" kt_show_holder "$kt_path"
    done
)
