# shellcheck shell=sh
# shellcheck disable=SC2154
# Binds PCI devices at boot and at hot-plug. The first call that matches a device decides its driver.

kt_begin_binding() { kt_decided='' kt_vital=''; }

# Only a new device is bound: a `bind` event comes from whoever chose another driver, a rollback among them.
kt_is_binding_due() {
    [ -n "$kt_event" ] || return 0
    [ "$kt_event" = pci ] && [ "${kt_action:-add}" = add ] || return
    ! read -r kt_maker 2>/dev/null <"$kt_vfs_in_the_making" || [ ! -d "/proc/$kt_maker" ]
}

# Early in a boot nothing is mounted yet, so no disk would be seen to be vital. kerntune.service comes later.
kt_is_too_early() {
    [ -n "$kt_event" ] && [ -d /run/systemd/system ] || return
    case $(systemctl list-jobs --no-legend kerntune.service) in *waiting*) ;; *) false ;; esac
}

# kt_find_need DEVICE SPARED: set kt_use to why it must keep its driver.
kt_find_need() {
    if [ -z "$kt_vital" ]; then
        kt_await_udev
        kt_forget_uses
        kt_vital=$(kt_list_vital_devices 2>&1)$kt_newline
    fi
    kt_find_use "$1"
    [ -n "$kt_use" ] || kt_find_use_of_vfs "$1"
    case $kt_newline$kt_vital in
        *"${kt_newline}unknown "*) kt_use='the devices that SSH and the mounts need are not known' ;;
        *"/${1##*/}$kt_newline"*) kt_use='the network or a mounted file system depends on it' ;;
    esac
    [ "$2" != all ] || [ -e "$1/physfn" ] || kt_use='the rule was for virtual functions, and it is none'
    for kt_interface in "$1"/net/* "$1"/virtio*/net/*; do
        kt_read_mac "$kt_interface" || continue
        case " $2 " in *" ${kt_mac:-none} "*) kt_use="SSH has come by ${kt_interface##*/}" ;; esac
    done
}

# kt_bind_or_keep DEVICE DRIVER FORCED: a device that the driver refuses gets its earlier one back.
kt_bind_or_keep() {
    kt_read_override "$1"
    kt_name_of_link "$1/driver"
    set -- "$@" "$kt_link_name" "${kt_override#-}"
    # An earlier call may have given it virtual functions.
    if { [ ! -e "$1/virtfn0" ] || kt_make_vfs "$1" 0; } && kt_bind "${1##*/}" "$2" "$3" "$2"; then
        kt_await_udev
    else
        kt_failed 'pci driver' "${1##*/} driver" "$kt_why"
        kt_bind "${1##*/}" "$4" "$5" "$5"
    fi
}

# kt_bind_matching IDS ADDRESS DRIVER FORCED SPARED: FORCED is the override to bind under. SPARED is the MAC addresses
# of the NICs to leave alone, or `all` to take only virtual functions.
kt_bind_matching() {
    kt_is_binding_due || return 0
    for kt_candidate in /sys/bus/pci/devices/*; do
        kt_address=${kt_candidate##*/}
        [ "$kt_address" = "${kt_device:-$kt_address}" ] || continue
        kt_is_selected "$kt_candidate" "$1" "$2" || continue
        case $kt_decided in *" $kt_address "*) continue ;; esac
        kt_decided="$kt_decided $kt_address "
        kt_name_of_link "$kt_candidate/driver"
        [ "$kt_link_name" != "$3" ] || continue
        ! kt_is_too_early || continue
        kt_find_need "$kt_candidate" "$5"
        if [ -n "$kt_use" ]; then
            kt_failed 'pci driver' "$kt_address driver" "it is left alone: $kt_use"
        else
            kt_bind_or_keep "$kt_candidate" "$3" "$4"
        fi
    done
}
