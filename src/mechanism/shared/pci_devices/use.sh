# shellcheck shell=sh
# shellcheck disable=SC2154
# Finds what uses a PCI device. DEVICE is its directory. Each kt_find_ function sets kt_use to words, or to nothing.

# Makes the next questions look at the host again.
kt_forget_uses() { unset kt_addressed kt_opened; }

# kt_is_passed_through DEVICE: whether its driver hands it to a process or a guest.
kt_is_passed_through() {
    kt_name_of_link "$1/driver"
    case $kt_link_name in *vfio* | *uio*) ;; *) false ;; esac
}

# kt_has_up_flag INTERFACE_DIRECTORY
kt_has_up_flag() { read -r kt_flags 2>/dev/null <"$1/flags" && [ $((kt_flags & 1)) = 1 ]; }

# kt_find_network_use DEVICE: sysfs hides an interface of another namespace, but not the directory that holds it.
kt_find_network_use() {
    kt_use=
    for kt_interface in "$1"/net/* "$1"/virtio*/net/*; do
        [ -d "${kt_interface%/*}" ] || continue
        kt_interface_name=${kt_interface##*/}
        [ -n "${kt_addressed+set}" ] || kt_addressed=" $(kt_addressed_interfaces | tr '\n' ' ')"
        case $kt_addressed in *" $kt_interface_name "*) kt_use="$kt_interface_name has an address" ;; esac
        for kt_upper in "$kt_interface"/upper_*; do
            [ ! -e "$kt_upper" ] || kt_use="$kt_interface_name is under ${kt_upper##*/upper_}"
        done
        [ -d "$kt_interface" ] || kt_use='its interface is in another network namespace'
        [ -z "$kt_use" ] || return 0
    done
}

# Prints `PID FILE` for each open file that may be a PCI device's.
# shellcheck disable=SC2012
kt_list_opened() {
    ls -l /proc/[0-9]*/fd /dev/null 2>/dev/null | sed -En -e '/^\/proc\/[0-9]+\/fd:$/{s/[^0-9]//g;h;}' \
        -e '/ -> (\/dev\/(vfio|uio|dri|infiniband|accel|nv|[sv]d)|anon_inode:.vfio)/{G;s/.* -> (.*)\n(.*)/\2 \1/p;}'
}

# kt_add_disks DEVICE: add its disks to kt_nodes. A path to an NVMe namespace stands for the namespace.
kt_add_disks() {
    cd -P "$1" || return 0
    kt_controller=$PWD
    for kt_disk in /sys/block/*; do
        cd -P "$kt_disk" 2>/dev/null || continue
        case $PWD in "$kt_controller"/*) kt_disk=${PWD##*/} ;; *) continue ;; esac
        case $kt_disk in nvme*c*n*) kt_disk=${kt_disk%%c*}n${kt_disk##*n} ;; esac
        kt_nodes="$kt_nodes|$kt_disk(p?[0-9]+)?"
        for kt_holder in "/sys/block/$kt_disk"/holders/* "/sys/block/$kt_disk/$kt_disk"*/holders/*; do
            [ ! -e "$kt_holder" ] || kt_use="its disk $kt_disk is under ${kt_holder##*/}"
        done
    done
}

# kt_find_holder DEVICE: the process or the stacked disk that has it open. vfio's unbind waits until it lets go.
kt_find_holder() {
    kt_use='' kt_nodes=''
    for kt_node in "$1"/uio/* "$1"/vfio-dev/* "$1"/drm/* "$1"/accel/* "$1"/infiniband_verbs/* "$1"/nvme/*; do
        [ ! -e "$kt_node" ] || kt_nodes="$kt_nodes|${kt_node##*/}"
    done
    kt_name_of_link "$1/driver"
    case $kt_link_name in
        -) ;;
        *vfio*)
            kt_name_of_link "$1/iommu_group"
            kt_nodes="$kt_nodes|vfio/(noiommu-)?$kt_link_name"
            # A device's own file has no name, and outlives its group's. vfio enables a device while it is open.
            if read -r kt_enabled 2>/dev/null <"$1/enable" && [ "$kt_enabled" != 0 ]; then
                kt_nodes="$kt_nodes|.vfio-device."
            fi
            ;;
        nvidia) kt_nodes="$kt_nodes|nvidia[0-9]+" ;;
        *) [ -d "$1/net" ] || kt_add_disks "$1" ;;
    esac
    [ -z "$kt_use" ] && [ -n "$kt_nodes" ] || return 0
    [ -n "${kt_opened+set}" ] || kt_opened=$(kt_list_opened)
    [ -n "$kt_opened" ] || return 0
    kt_use=$(printf '%s\n' "$kt_opened" | grep -E "[/:](${kt_nodes#|})\$" |
        sed -E 's/([^ ]*) (.*)/process \1 has \2 open/;q')
}

# kt_find_use DEVICE
kt_find_use() {
    kt_find_network_use "$1"
    [ -n "$kt_use" ] || kt_find_holder "$1"
}

# kt_find_use_of_vfs DEVICE: a virtual function that is merely up counts too.
kt_find_use_of_vfs() {
    kt_use=
    for kt_vf in "$1"/virtfn*; do
        [ -e "$kt_vf" ] || continue
        kt_find_use "$kt_vf"
        for kt_interface in "$kt_vf"/net/*; do
            ! kt_has_up_flag "$kt_interface" || kt_use=${kt_use:-${kt_interface##*/} is up}
        done
        [ -z "$kt_use" ] || return 0
    done
}

# kt_is_selected DEVICE IDS ADDRESSES
kt_is_selected() {
    kt_is_among "${1##*/}" "$3" && kt_read_id "$1" && kt_is_among "$kt_id" "$2"
}

# kt_read_id DEVICE: set kt_id to its vendor and model.
kt_read_id() {
    { read -r kt_vendor <"$1/vendor" && read -r kt_model <"$1/device"; } 2>/dev/null || return
    kt_id=${kt_vendor#0x}:${kt_model#0x}
}

# kt_read_override DEVICE: set kt_override to the one driver that may take it, or to `-`.
kt_read_override() {
    read -r kt_override 2>/dev/null <"$1/driver_override" || kt_override=
    case $kt_override in '' | '(null)') kt_override=- ;; esac
}
