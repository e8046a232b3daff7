# shellcheck shell=sh
# shellcheck disable=SC2154
# Lists the devices that SSH, the mounted file systems and swap depend on. A line `role WORDS` comes before the lines
# `device DRIVER MODULE PATH` of those devices that no earlier role has. A line `unknown WHY` spoils the list.
# The functions recurse, so they keep their state in their arguments.

# kt_name_of_link LINK: set kt_link_name to the last part of its target, or to `-`.
kt_name_of_link() {
    if cd -P "$1" 2>/dev/null; then kt_link_name=${PWD##*/}; else kt_link_name=-; fi
}

# kt_need_devices DIRECTORY...: list each device, its ancestors, and all that those are built on.
kt_need_devices() {
    while [ $# != 0 ]; do
        if cd -P "$1" 2>/dev/null; then kt_need_resolved "$PWD"; fi
        shift
    done
}

kt_need_resolved() {
    case $1 in /sys/devices/?*) ;; *) return 0 ;; esac
    case $kt_needed in *" $1 "*) return 0 ;; esac
    kt_needed="$kt_needed $1 "
    if [ -e "$1/uevent" ]; then
        kt_name_of_link "$1/driver"
        kt_bound=$kt_link_name
        kt_name_of_link "$1/driver/module"
        printf 'device %s %s %s\n' "${kt_bound%% *}" "$kt_link_name" "$1"
        kt_need_devices "$1/device" "$1"/slaves/* "$1"/lower_* "$1/physfn" "$1/bcache/cache"/cache[0-9]*
        kt_need_transport "$1"
    fi
    kt_need_resolved "${1%/*}"
}

# kt_need_transport DEVICE: what a disk is reached through, where that is not its ancestor.
kt_need_transport() {
    case $1 in
        */nvme-subsystem/*) kt_need_devices "$1"/nvme[0-9]* ;;
        */nvme-fabrics/*)
            read -r kt_fabric 2>/dev/null <"$1/transport" || return 0
            read -r kt_target 2>/dev/null <"$1/address"
            kt_target=${kt_target#*traddr=}
            case $kt_fabric in
                fc) kt_need_devices /sys/class/fc_host/* ;;
                tcp | rdma) kt_need_server "${kt_target%%,*}" ;;
            esac
            ;;
        */host[0-9]*/session[0-9]*)
            for kt_portal in "$1"/connection*/iscsi_connection/*/persistent_address; do
                if read -r kt_target 2>/dev/null <"$kt_portal"; then kt_need_server "$kt_target"; fi
            done
            ;;
        */block/nbd* | */block/rbd* | */block/drbd* | */block/rnbd* | */block/etherd*) kt_need_server '' ;;
    esac
}

# kt_interfaces_in: the word after each `dev` of its input.
kt_interfaces_in() { grep -oE '(^| )dev [^ ]+' | sed 's/.* //'; }

# kt_interfaces_towards ADDRESS [from ADDRESS]: with all of a route's next hops, where `ip` can tell them.
kt_interfaces_towards() { { ip -o route get "$@"; ip -o route get fibmatch "$@"; } 2>/dev/null | kt_interfaces_in; }

kt_addressed_interfaces() { ip -o address show scope global 2>/dev/null | sed -E 's/^[0-9]+: ([^ ]+) .*/\1/'; }

kt_default_interfaces() {
    { ip -4 -o route show default; ip -6 -o route show default; } 2>/dev/null | grep '^default' | kt_interfaces_in |
        grep . || kt_addressed_interfaces
}

# kt_has_hardware INTERFACE_DIRECTORY: whether it is a NIC, or is built on one.
kt_has_hardware() {
    [ ! -e "$1/device" ] || return 0
    for kt_lower in "$1"/lower_*; do
        if [ -e "$kt_lower" ] && kt_has_hardware "$kt_lower"; then return 0; fi
    done
    return 1
}

# kt_need_interfaces NAMES: a tunnel does not name its NIC, and neither does a port of Open vSwitch.
# shellcheck disable=SC2086
kt_need_interfaces() {
    set -f
    set -- $1
    set +f
    while [ $# != 0 ]; do
        [ -z "$kt_is_ssh" ] || printf "role SSH's NIC %s\n" "$1"
        kt_need_devices "/sys/class/net/$1"
        if [ "$1" != lo ] && [ -z "$kt_has_underlay" ] && ! kt_has_hardware "/sys/class/net/$1"; then
            kt_has_underlay=yes
            kt_need_devices /sys/class/net/ovs-system
            kt_need_interfaces "$(kt_default_interfaces)"
        fi
        shift
    done
}

# kt_need_server ADDRESS: a server whose address is not known may be behind any interface that has an address.
kt_need_server() {
    kt_need_interfaces "$(kt_interfaces_towards "$1" | grep . || kt_addressed_interfaces)"
}

# Requests may arrive by the interface that has the address, and answers leave by another.
# shellcheck disable=SC2086
kt_ssh_interfaces() {
    kt_find_connection
    set -- $kt_connection
    case ${3-} in
        '' | 127.* | ::1 | ::ffff:127.*) ;;
        *%*) printf '%s\n' "${3#*%}" ;;
        *)
            kt_interfaces_towards "${1#::ffff:}" from "${3#::ffff:}"
            ip -o address show to "${3#::ffff:}" 2>/dev/null | sed -E 's/^[0-9]+: ([^ ]+) .*/\1/'
            ;;
    esac | grep -vx lo || kt_default_interfaces
}

# kt_need_disk NODE: NODE is a path in /dev.
kt_need_disk() {
    kt_node=$1
    [ ! -L "$1" ] || kt_node=$(readlink -f "$1")
    kt_need_devices "/sys/class/block/${kt_node##*/}"
}

kt_need_zfs() {
    [ -z "$kt_has_zfs" ] || return 0
    kt_has_zfs=yes
    kt_pools=$(zpool list -HPLv 2>/dev/null) || printf 'unknown zpool does not list the disks of its pools\n'
    for kt_member in $(printf '%s\n' "$kt_pools" | grep -oE '/dev/[[:alnum:]/_.:-]+'); do
        kt_need_disk "$kt_member"
    done
}

# kt_need_mount NUMBER PLACE TYPE SOURCE OPTIONS
kt_need_mount() {
    printf 'role the disk of %s\n' "$2"
    kt_need_devices "/sys/dev/block/$1"
    case $4 in /dev/*) kt_need_disk "$4" ;; esac
    for kt_option in logdev rtdev journal_path; do
        case ,$5 in *",$kt_option="*)
            kt_member=${5#*"$kt_option="}
            kt_need_disk "${kt_member%%,*}"
            ;;
        esac
    done
    case $3 in
        btrfs)
            for kt_member in /sys/fs/btrfs/*/devices/"${kt_node##*/}"; do kt_need_devices "${kt_member%/*}"/*; done
            ;;
        zfs) kt_need_zfs ;;
        virtiofs | 9p) kt_need_devices /sys/bus/virtio/drivers/virtiofs/virtio* /sys/bus/virtio/drivers/9p*/virtio* ;;
        nfs | nfs4 | cifs | smb3)
            printf 'role the NIC of %s\n' "$2"
            kt_target=,$5
            kt_target=${kt_target#*,addr=}
            kt_need_server "${kt_target%%,*}"
            ;;
        *ceph* | lustre | gpfs | beegfs | afs | wekafs | gfs2 | ocfs2 | fuse.glusterfs | fuse.sshfs | fuse.s3fs)
            printf 'role the NIC of %s\n' "$2"
            kt_need_server ''
            ;;
    esac
}

# The mounts that may have a device, once for each file system. A node of a cluster has thousands of others.
kt_list_mounts() {
    grep -Ev ' - (overlay|tmpfs|nsfs|proc|sysfs|cgroup2?|devpts|mqueue) ' /proc/self/mountinfo |
        sed -E 's/^[^ ]+ [^ ]+ ([^ ]+) [^ ]+ ([^ ]+) .* - /\1 \2 /' | sort -s -u -k 1,1 | sort -k 2,2
}

kt_need_storage() {
    [ -d /sys/dev/block ] && [ -r /proc/self/mountinfo ] ||
        printf 'unknown the mounts or their disks cannot be listed\n'
    while read -r kt_number kt_place kt_type kt_source kt_options; do
        kt_need_mount "$kt_number" "$kt_place" "$kt_type" "$kt_source" "$kt_options"
    done
    [ ! -r /proc/swaps ] || while read -r kt_source _; do
        case $kt_source in /dev/*)
            printf 'role the disk of the swap on %s\n' "$kt_source"
            kt_need_disk "$kt_source"
            ;;
        esac
    done </proc/swaps
    # These are listed whichever namespace has mounted them.
    printf 'role the disk of a mounted file system\n'
    for kt_member in /sys/fs/ext4/* /sys/fs/xfs/* /sys/fs/f2fs/*; do
        kt_need_devices "/sys/class/block/${kt_member##*/}"
    done
    kt_need_devices /sys/fs/btrfs/*/devices/* /sys/fs/bcachefs/*/dev-*/block
}

kt_list_vital_devices() {
    kt_list_mounts | {
        kt_needed='' kt_has_underlay='' kt_has_zfs='' kt_node='' kt_is_ssh=yes
        command -v ip >/dev/null || printf 'unknown it has no ip command to show the route of SSH\n'
        kt_need_interfaces "$(kt_ssh_interfaces </dev/null)"
        kt_is_ssh=
        kt_need_storage
    }
}
