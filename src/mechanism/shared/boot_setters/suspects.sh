# shellcheck shell=sh
# shellcheck disable=SC2016,SC2034,SC2086,SC2154
# Searches what runs at boot for the names of settings. Only a path, a line's number and such a name leave the host.

kt_is_no_backup() {
    case $1 in
    *.bak | *.backup | *.old | *.orig | *.save | *.sw[op] | *.disabled | *.dpkg-* | *.ucf-* | *.rpm*) false ;;
    esac
}

kt_is_job() { kt_is_program "$1" && kt_is_crontab "$1"; }

# Debian's cron and run-parts pass over a name with a dot.
kt_is_crontab() { if [ -e /etc/debian_version ]; then kt_is_plain_name "$1"; else kt_is_no_backup "$1"; fi; }

kt_is_started() { kt_starts_init_script "${1##*/}"; }

# Leaves out backups, the files that the planner parses, and those for another kernel's command line.
kt_is_unparsed() {
    case $1 in
    /etc/sysctl.* | /etc/sysfs.* | /etc/tuned/* | /etc/default/grub* | /etc/zipl.conf | /etc/*kdump*) false ;;
    *) kt_is_no_backup "$1" ;;
    esac
}

# kt_is_unused NAME: whether the service that a configuration is named after is installed, and not enabled.
kt_is_unused() {
    case $1 in
    ufw) ! kt_has_line /etc/ufw/ufw.conf 'ENABLED=*yes*' || kt_is_off ufw ;;
    cpupower* | cpufrequtils) ! kt_is_enabled "${1%-service}" && ! kt_starts_init_script "$1" ;;
    init) [ -d /run/systemd/system ] ;;
    *) kt_find_unit_file "$1.service" && ! kt_is_enabled "$1" ;;
    esac
}

kt_is_configuration() {
    kt_name=${1##*/}
    kt_is_unparsed "$1" && ! kt_is_unused "${kt_name%.conf}"
}

# Sets kt_sources to the files that hold commands, and so may name further scripts.
kt_find_launchers() {
    kt_find_hooks
    kt_add_interfaces
    kt_add_units
    kt_add_sources kt_is_crontab /etc/crontab /etc/crontabs/root /var/spool/cron/root /var/spool/cron/*tabs/root \
        /etc/cron.d/*
    kt_add_sources kt_is_program /etc/local.d/*.start /sbin/ifup-local
    kt_add_sources : /etc/udev/rules.d/*.rules
}

# Google's guest agent runs this script at each boot, unless its configuration says otherwise.
kt_add_google_script() {
    kt_is_enabled google-guest-agent || kt_is_enabled google-guest-agent-manager || return 0
    for kt_source in /etc/default/instance_configs.cfg /etc/default/instance_configs.cfg.template; do
        ! kt_has_line $kt_source 'set_multiqueue*=*[Ff]alse*' || return 0
    done
    kt_add_sources kt_is_program /usr/bin/google_set_multiqueue
}

kt_add_other_sources() {
    kt_add_sources kt_is_started /etc/init.d/*
    kt_add_sources kt_is_job /etc/cron.hourly/* /etc/cron.daily/* /etc/cron.weekly/* /etc/cron.monthly/*
    kt_add_google_script
    [ ! -e /var/lib/cloud/instance ] || [ -e /etc/cloud/cloud-init.disabled ] ||
        kt_add_sources : /etc/cloud/cloud.cfg /etc/cloud/cloud.cfg.d/*.cfg /var/lib/cloud/scripts/per-boot/*
    kt_add_sources kt_is_configuration /etc/default/* /etc/sysconfig/* /etc/*.conf
    kt_directories=0
    for kt_directory in /etc/*/; do
        kt_directories=$((kt_directories + 1))
        [ $kt_directories -le 500 ] || break
        # One pattern for both kinds of name, so that the directory is read once.
        set --
        for kt_entry in "$kt_directory"*.[cd]*; do
            case $kt_entry in *.d) set -- "$@" "$kt_entry"/*.conf ;; *.conf) set -- "$@" "$kt_entry" ;; esac
            [ $# -lt 500 ] || break
        done
        [ $# != 0 ] || continue
        kt_name=${kt_directory#/etc/}
        kt_name=${kt_name%/}
        kt_is_unused "${kt_name%.d}" || kt_add_sources kt_is_unparsed "$@"
    done
}

# Sets kt_sources to the local files that the present ones name. Those outside /etc may be on a dead network mount,
# so only a stat with a time limit touches them first.
kt_follow_sources() {
    kt_places='(/(etc|home|opt|root|srv|usr/local)/|bin/[^ ]*[.]sh)'
    kt_naming=$(grep -shIE -m 50 "^[[:space:]]*([^#[:space:]][^#]*)?$kt_places" $kt_sources)
    kt_followed=$kt_sources kt_sources='' kt_room=100
    set -f
    set -- $kt_naming
    IFS=" \"'=;&|()<>"
    # shellcheck disable=SC2048
    set -- $*
    unset IFS
    set +f
    for kt_source; do
        kt_source=${kt_source#[-+@]}
        case $kt_source in
        *[!A-Za-z0-9@+._/-]* | /etc/rc.d/rc.local) continue ;;
        # A playbook that a timer applies is no rival to itself.
        *.yaml | *.yml) continue ;;
        /etc/*) [ -f "$kt_source" ] || continue ;;
        /home/* | /opt/* | /root/* | /srv/* | /usr/local/* | /*bin/*.sh) ;;
        *) continue ;;
        esac
        case "$kt_followed$kt_sources " in *" $kt_source "*) continue ;; esac
        if kt_is_ours "$kt_source" || ! kt_is_unparsed "$kt_source"; then continue; fi
        kt_sources="$kt_sources $kt_source" kt_room=$((kt_room - 1))
        [ $kt_room -gt 0 ] || break
    done
    kt_keep_small timeout -s KILL 3 stat
}

# kt_is_setting NAME: whether its first two parts exist, which a host name such as kernel.org's do not.
kt_is_setting() {
    case $1 in
    /proc/sys/*) kt_root=/proc/sys kt_name=${1#/proc/sys/} ;;
    /sys/*) kt_root=/sys kt_name=${1#/sys/} ;;
    *) kt_root=/proc/sys kt_name=$1 ;;
    esac
    kt_root=$kt_root/${kt_name%%[./]*} kt_name=${kt_name#*[./]}
    kt_name=${kt_name%%[./]*}
    case $kt_name in '*' | 'ipv*') [ -d "$kt_root" ] ;; *) [ -e "$kt_root/$kt_name" ] ;; esac
}

# kt_print_entries DIRECTORY: a script that names a directory of sysctls may write its files by their last name, after
# a `cd` or through a variable. DIRECTORY may be a pattern.
kt_print_entries() {
    kt_directory=${1%/} kt_entries=''
    set +f
    set -- $kt_directory/
    set -- "$1"*
    set -f
    for kt_entry; do
        kt_entry=${kt_entry##*/}
        case $kt_entry in *[!A-Za-z0-9_-]*) ;; *) kt_entries="$kt_entries|$kt_entry" ;; esac
    done
    [ -n "$kt_entries" ] && [ $kt_searches -lt 20 ] || return 0
    kt_searches=$((kt_searches + 1))
    kt_lead='>[[:blank:]]*"?|tee +|[$][{]?[A-Za-z0-9_]+[}]?"?/'
    grep -snoE -m 200 "(^|[[:blank:]])#.*|($kt_lead)(${kt_entries#?})(\"|[[:space:];&|)]|\$)" "${kt_place%%:*}" |
        sed -nE "/#/d;s,^([0-9]+):.*[^A-Za-z0-9_-]([A-Za-z0-9_-]+).?\$,${kt_place%%:*}:\\1:$kt_directory/\\2,p"
}

# Reads each line's place and then what was found in it, and prints PATH:LINE:NAME.
kt_print_mentions() {
    set -f
    kt_room=2000 kt_searches=0
    while [ $kt_room -gt 0 ] && read -r kt_found; do
        case $kt_found in
        /sys/*: | /proc/*:) continue ;;
        /*:[0-9]*:) kt_place=$kt_found && continue ;;
        *' '*) printf %s "$kt_place" && kt_outline $kt_found ;;
        /* | *.* | */*/* | vm/* | fs/* | kernel/* | user/*)
            kt_is_setting "$kt_found" || continue
            printf '%s%s\n' "$kt_place" "$kt_found"
            case $kt_found in /proc/sys/*) kt_print_entries "$kt_found" ;; esac
            ;;
        *) printf '%s%s\n' "$kt_place" "$kt_found" ;;
        esac
        kt_room=$((kt_room - 1))
    done
}

# kt_show_mentions WORDS: WORDS is a regular expression for names that tell a setting without its path.
kt_show_mentions() {
    kt_outline_begin
    kt_hides_values=yes
    kt_find_launchers
    kt_searched=
    if kt_keep_small stat; then
        kt_searched=$kt_sources
        kt_follow_sources
        kt_searched=$kt_searched$kt_sources
    fi
    kt_sources=
    kt_add_other_sources
    kt_keep_small stat
    kt_searched=$kt_searched$kt_sources
    [ -n "$kt_searched" ] || return 0

    # Every key under `user` starts with max_. Units name user.slice, which would cost each host the slow part below.
    kt_key='((abi|debug|dev|fs|kernel|net|sunrpc|vm)[./]|user[./](max_|[$*]))'
    kt_names="/sys/|[^A-Za-z0-9_./#]$kt_key|$kt_nic_commands|$1"
    kt_lines=$(grep -snHIE -m 200 "^$kt_key|$kt_code($kt_names)" $kt_searched)
    [ -n "$kt_lines" ] || return 0
    # These lines name a setting without setting it at boot. udev.rs reads what a rule writes with ATTR.
    kt_idle=';|(Description|Documentation|Condition[A-Za-z]*|Assert[A-Za-z]*|[A-Za-z]*Paths|ExecStop[a-zP]*)='
    kt_path='[][A-Za-z0-9_.:*?/-]*'
    printf '%s\n' "$kt_lines" |
        sed -E -e "/^[^:]*:[0-9]+:[[:space:]]*($kt_idle|(pre-|post-)?down[[:space:]])/d" -e 's/^[^:]*:[0-9]+:/& /' \
            -e 's/[[:space:]]#.*//' -e 's/ [12]>/ >/g' \
            -e 's,ATTR[{](bdi/|queue/|cpufreq/|power/)?[a-z_]*[}],,g' -e "s/[\"']//g" \
            -e 's/[$][{]?(ETHTOOL|ethtool)[A-Za-z_]*[}]?/ethtool/g' \
            -e 's/[$][{][^}]*[}]|[$][(][^()]*[)]|[$]+[A-Za-z0-9_]+/*/g' \
            -e 's/%[a-zI]|[{][0-9.,]+[}]|\\$/*/g' -e 's/[[:space:]=,(){}<>`]-?([a-z]+[./])/ \1/g' -e 's/[[:space:]]+/ /g' |
        grep -aoE "^/[^: ]*:[0-9]+:|(/proc)?/sys/$kt_path| $kt_key$kt_path|($kt_nic_commands)[^;&|<>]*|$1" |
        kt_print_mentions
}

kt_probe_mentions() { kt_record mentions kt_show_mentions "$1"; }
