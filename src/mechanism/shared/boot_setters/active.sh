# shellcheck shell=sh
# Tells which of other programs' files are in force at boot, and gathers their paths in kt_sources.

# Sets kt_units to the enabled units that are not masked, with a space on both sides of each.
kt_find_units() {
    [ -z "${kt_units-}" ] || return 0
    kt_units=' '
    for kt_unit in /etc/systemd/system/*.wants/* /etc/systemd/system/*.requires/* \
        /usr/lib/systemd/system/multi-user.target.wants/*; do
        kt_unit=${kt_unit##*/}
        case $kt_unit in *[!A-Za-z0-9@._-]*) continue ;; esac
        [ -c "/etc/systemd/system/$kt_unit" ] || kt_units="$kt_units$kt_unit "
    done
}

kt_is_enabled() {
    kt_find_units
    case $kt_units in *" $1.service "* | *" $1.timer "* | *" $1@"*) ;; *) false ;; esac
}

# kt_is_off SERVICE: true only if it is known not to start at boot.
kt_is_off() { [ -d /run/systemd/system ] && ! kt_is_enabled "$1"; }

# kt_find_unit_file UNIT: set kt_unit_file to the file that defines it.
kt_find_unit_file() {
    for kt_unit_file in /etc /usr/lib /lib /usr/local/lib; do
        kt_unit_file=$kt_unit_file/systemd/system/$1
        [ ! -e "$kt_unit_file" ] || return 0
    done
    return 1
}

# kt_starts_init_script NAME: whether /etc/init.d/NAME runs at boot. A unit of its name takes its place.
kt_starts_init_script() {
    [ -x "/etc/init.d/$1" ] && ! kt_find_unit_file "$1.service" || return 1
    for kt_start in /etc/rc[2-5S].d/S??"$1" /etc/rc.d/rc[2-5].d/S??"$1" /etc/runlevels/*/"$1"; do
        [ ! -e "$kt_start" ] || return 0
    done
    return 1
}

kt_has_ifupdown() { [ ! -d /run/systemd/system ] || command -v ifup >/dev/null; }

# kt_has_line FILE PATTERN, without a fork.
kt_has_line() {
    [ -f "$1" ] && [ -r "$1" ] || return 1
    while read -r kt_line || [ -n "$kt_line" ]; do
        # shellcheck disable=SC2254
        case $kt_line in $2) return 0 ;; esac
    done <"$1"
    return 1
}

kt_no_sources() { kt_sources='' kt_source_count=0; }

kt_is_ours() {
    case $1 in */zz-kerntune.* | */kerntune-replay.sh | */kerntune.* | */kerntune/*) ;; *) false ;; esac
}

# The rules by which programs choose among the files of a directory.
# What the probing user may not read may be executable for root.
kt_is_program() { [ -x "$1" ] || [ ! -r "$1" ]; }
kt_is_plain_name() { case ${1##*/} in *[!A-Za-z0-9_-]*) false ;; esac }
kt_is_part() { kt_is_plain_name "$1" && kt_is_program "$1"; }

# kt_add_sources RULE PATH...: add the regular files for which the command RULE succeeds, among the first 500
# paths, and at most 2000 in all. A path that is not one plain word is passed over, so the list needs no quoting.
kt_add_sources() {
    kt_rule=$1 kt_room=500
    shift
    for kt_source; do
        [ $kt_room -gt 0 ] && [ "$kt_source_count" -lt 2000 ] || return 0
        kt_room=$((kt_room - 1))
        case $kt_source in *[!A-Za-z0-9@+._/-]*) continue ;; esac
        ! kt_is_ours "$kt_source" || continue
        if [ -f "$kt_source" ] && $kt_rule "$kt_source"; then
            kt_sources="$kt_sources $kt_source" kt_source_count=$((kt_source_count + 1))
        fi
    done
}

# Adds the enabled services, those of enabled timers, and their drop-ins.
kt_add_units() {
    kt_find_units
    for kt_unit in $kt_units; do
        case $kt_unit in *.timer) kt_unit=${kt_unit%.timer}.service ;; *.service) ;; *) continue ;; esac
        kt_find_unit_file "$kt_unit" || kt_find_unit_file "${kt_unit%%@*}@.service" || continue
        kt_add_sources : "$kt_unit_file" "/etc/systemd/system/$kt_unit.d"/*.conf
    done
}

# Adds /etc/network/interfaces and the files that it includes. interfaces(5)
kt_add_interfaces() {
    kt_has_ifupdown || return 0
    if [ ! -f /etc/network/interfaces ] || [ ! -r /etc/network/interfaces ]; then
        kt_add_sources kt_is_plain_name /etc/network/interfaces /etc/network/interfaces.d/*
        return
    fi
    kt_add_sources : /etc/network/interfaces
    while read -r kt_keyword kt_included || [ -n "$kt_keyword" ]; do
        case $kt_included in /*) ;; *) kt_included=/etc/network/$kt_included ;; esac
        # shellcheck disable=SC2086
        case $kt_keyword in
        source) kt_add_sources : $kt_included ;;
        source-directory) kt_add_sources kt_is_plain_name ${kt_included%/}/* ;;
        esac
    done </etc/network/interfaces
}

# NetworkManager does run an executable `.bak`. src/nm-dispatcher/nm-dispatcher.c, check_filename
kt_is_dispatched() {
    case $1 in *.rpmsave | *.rpmorig | *.rpmnew | *.swp | *.dpkg-*) false ;; *) kt_is_program "$1" ;; esac
}

# The hook of Debian's ethtool package only carries out options in /etc/network/interfaces.
kt_is_ifupdown_hook() { kt_is_part "$1" && ! kt_is_hook_of_ethtool "$1"; }
kt_is_hook_of_ethtool() { [ "${1##*/}" = ethtool ] && kt_has_line "$1" '*IF_ETHERNET_*'; }

# Sets kt_sources to the scripts that run when an interface comes up, in their order, and then rc.local. A probe
# looks for them only once.
kt_find_hooks() {
    kt_no_sources
    [ -n "${kt_hook_count-}" ] || {
        kt_add_hooks
        kt_hook_sources=$kt_sources kt_hook_count=$kt_source_count
    }
    kt_sources=$kt_hook_sources kt_source_count=$kt_hook_count
}

kt_add_hooks() {
    if kt_has_ifupdown || [ -x /etc/NetworkManager/dispatcher.d/01-ifupdown ]; then
        kt_add_sources kt_is_ifupdown_hook /etc/network/if-pre-up.d/* /etc/network/if-up.d/*
    fi
    kt_hooks=NetworkManager/dispatcher.d
    kt_is_off NetworkManager ||
        kt_add_sources kt_is_dispatched /etc/$kt_hooks/pre-up.d/* /usr/lib/$kt_hooks/* /etc/$kt_hooks/*
    if ! kt_is_off networkd-dispatcher; then
        for kt_hooks in configuring carrier degraded routable configured; do
            kt_hooks=networkd-dispatcher/$kt_hooks.d
            kt_add_sources kt_is_program /usr/lib/$kt_hooks/* /etc/$kt_hooks/*
        done
    fi
    if [ -c /etc/systemd/system/rc-local.service ]; then
        return
    elif [ -e /etc/rc.local ]; then
        kt_add_sources kt_is_program /etc/rc.local
    else
        kt_add_sources kt_is_program /etc/rc.d/rc.local /etc/init.d/boot.local /etc/init.d/after.local
    fi
}

# kt_keep_small STAT...: keep the sources that are regular files of up to 256 kB, and 8 MB in all. An empty file goes
# too, since that is how the files of /proc look, and reading one may never end. Fails if none is left.
kt_keep_small() {
    [ -n "$kt_sources" ] || return 1
    # shellcheck disable=SC2086
    kt_sized=$("$@" -Lc %f:%s:%n $kt_sources 2>/dev/null)
    kt_sources='' kt_room=8000000
    for kt_source in $kt_sized; do
        case $kt_source in 8???:[1-9]*) kt_source=${kt_source#*:} ;; *) continue ;; esac
        kt_size=${kt_source%%:*}
        if [ "$kt_size" -le 256000 ] && [ "$kt_size" -le $kt_room ]; then
            kt_sources="$kt_sources ${kt_source#*:}" kt_room=$((kt_room - kt_size))
        fi
    done
    [ -n "$kt_sources" ]
}
