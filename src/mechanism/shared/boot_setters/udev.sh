# shellcheck shell=sh
# shellcheck disable=SC2086,SC2154

# A file masks those of its name in the directories after its own.
kt_is_unmasked_rule() {
    for kt_directory in /etc /usr/local/lib /usr/lib; do
        kt_directory=$kt_directory/udev/rules.d
        [ "$kt_directory" != "${1%/*}" ] || return 0
        [ ! -e "$kt_directory/${1##*/}" ] || return 1
    done
}

# Prints PATH:LINE:KEY for the keys of each rule, in the files that write an attribute. A key keeps its value only if
# the planner can use it, so no command leaves the host, and nothing that is called a secret.
kt_show_udev_rules() {
    kt_no_sources
    for kt_rules in /etc /usr/local/lib /usr/lib /lib; do
        [ $kt_rules != /lib ] || [ ! -L /lib ] || continue
        kt_add_sources kt_is_unmasked_rule $kt_rules/udev/rules.d/*.rules
    done
    kt_keep_small stat || return 0
    kt_sources=$(grep -slE '^[^#]*ATTR[{][^}]*[}][[:blank:]]*[+:]?=[[:blank:]]*"' $kt_sources)
    [ -n "$kt_sources" ] || return 0
    kt_known='(ACTION|SUBSYSTEM|KERNEL|ENV[{]DEVTYPE[}]|ATTR[{](queue/rotational|address)[}])[=!]=|GOTO=|LABEL='
    kt_written='ATTR[{][a-z0-9_/]*[}][+:]?='
    kt_pair='[A-Z_]+([{][^}]*[}])?[[:blank:]]*[-=!+:]?=[[:blank:]]*[a-z]?"([^"\\]|\\.)*"'
    grep -asnoHE '^[[:space:]]*#.*|\\[[:cntrl:]]?$|'"$kt_pair" $kt_sources |
        sed -nE -e 's/[[:cntrl:]]$//' -e 's/[[:blank:]]*([=!+:]?=)[[:blank:]]*"/\1"/' \
            -e '/^[^:]*:[0-9]+:ATTR[{][^}]*(pass|secret|key|psk|token|auth)/d' \
            -e "\\,^[^:]*:[0-9]+:(\\\\\$|($kt_known)\"[][A-Za-z0-9_.:|*?!-]*\"|$kt_written\"[a-z0-9_-]*\"),{p;d;}" \
            -e "s,^([^:]*:[0-9]+:$kt_written)\".*,\\1,p;t" \
            -e 's/^([^:]*:[0-9]+:)([A-Z_]+([{][^}]*[}])?[=!]=|PROGRAM|IMPORT).*/\1?/p'
}

kt_probe_udev_rules() { kt_record 'udev rules' kt_show_udev_rules; }
