# shellcheck shell=sh
# shellcheck disable=SC2016,SC2034
# Reduces shell code to an outline, which may leave the host: its grammar, the names of the host's NICs, and the
# commands that set a NIC. Any other word becomes `_`, or `?` if the shell would expand it. Variables get numbers.

kt_outline_begin() {
    kt_ethtool_flags='-[KLGCA]|--(offload|features|set-channels|set-ring|coalesce|pause|set-priv-flags)'
    kt_rss_flags='-[XNU]|--(rxfh|set-rxfh-indir|config-nfc|config-ntuple)'
    kt_nic_commands="(ethtool|ETHTOOL)[A-Za-z_]*[}]?\"?[[:blank:]]+($kt_ethtool_flags|$kt_rss_flags)[[:blank:]]"
    kt_nic_commands="$kt_nic_commands|tc[[:blank:]]+qdisc[[:blank:]]"
    kt_nic_commands="$kt_nic_commands|(ip|ifconfig)[[:blank:]][^;&|]*(mtu|txqueuelen|qlen|_max_size)[[:blank:]]"
    # What comes before a word that is in no comment.
    kt_code='^([^#]|[^#[:space:]]#+)*'
    kt_hides_values='' kt_variables=' ' kt_nic_names=' '
    for kt_word in /sys/class/net/*; do kt_nic_names="$kt_nic_names${kt_word##*/} "; done
}

# kt_number_variable NAME: set kt_word to a name that tells nothing, unless it is one that hooks are given.
kt_number_variable() {
    case $1 in
    [12] | IFACE | DEVICE_IFACE | DEVICE_IP_IFACE | NM_DISPATCHER_ACTION) kt_word=$1 ;;
    *)
        case $kt_variables in *" $1 "*) ;; *) kt_variables="$kt_variables$1 " ;; esac
        kt_word=${kt_variables%%" $1 "*}
        kt_word=v${#kt_word}
        ;;
    esac
}

kt_outline_value() { [ -z "$kt_hides_values" ] || kt_word='?'; }

# kt_outline_argument WORD NEXT: for the arguments of ethtool, ip and tc. A key is known by the value that follows it.
kt_outline_argument() {
    case $kt_sets_nic:$1 in
    tc:qdisc | tc:add | tc:replace | tc:change | tc:del | tc:delete | tc:dev | tc:root | tc:parent) return ;;
    tc:ingress | tc:clsact) return ;;
    tc:*) kt_word=_ && return ;;
    ethtool:-[XNU] | ethtool:--rxfh | ethtool:--set-rxfh-indir | ethtool:--config-nfc | ethtool:--config-ntuple) return ;;
    ethtool:default | ethtool:context | ethtool:hkey | ethtool:hfunc) return ;;
    ethtool:rx-flow-hash | ethtool:tcp[46] | ethtool:udp[46]) return ;;
    esac
    case ${kt_outlined##* }:$1 in
    tcp[46]:*[!mvtsdfn]* | udp[46]:*[!mvtsdfn]*) ;;
    tcp[46]:* | udp[46]:*) kt_outline_value && return ;;
    esac
    # ip also takes tunnels' keys, so of its settings only a link's are kept.
    [ "$kt_sets_nic" = ethtool ] || case ${kt_outlined##* }:$1 in
    *:set | *:dev | *:mtu | *:txqueuelen | *:txqlen | *:qlen | mtu:* | txqueuelen:* | txqlen:* | qlen:*) ;;
    *:g[sr]o_*max_size | g[sr]o_*max_size:*) ;;
    *) kt_word=_ && return ;;
    esac
    case $1 in
    -[KLGCA] | --offload | --features | --set-channels | --set-ring | --coalesce | --pause | --set-priv-flags) return ;;
    set | dev) return ;;
    on | off) kt_outline_value && return ;;
    *[!a-z0-9_-]* | ????????????????????????????????????????*) ;;
    [a-z]*) case $2 in on | off | [0-9]* | [\$\`*]*) return ;; esac ;;
    *[!0-9]* | ???????????*) ;;
    *) kt_outline_value && return ;;
    esac
    kt_word=_
}

# kt_outline WORD...: print one line's outline. Operators must be words of their own.
kt_outline() {
    kt_outlined='' kt_sets_nic=''
    while [ $# -gt 0 ]; do
        # A line that is cut ends like a here-document's start, after which nothing is sure.
        [ ${#kt_outlined} -lt 1000 ] || { kt_outlined="$kt_outlined ; _ << _" && break; }
        kt_word=$1
        case $1 in
        ethtool | */ethtool | ip | */ip | ifconfig | */ifconfig | tc | */tc) kt_word=${1##*/} kt_sets_nic=${1##*/} ;;
        ';' | ';;' | '&' | '&&' | '|' | '||') kt_sets_nic= ;;
        '(' | ')' | '{' | '}' | '[' | ']' | '[[' | ']]' | '<<' | '*' | '!' | = | == | != | -a | -o | -x | :) ;;
        for)
            [ $# -lt 2 ] || { kt_number_variable "$2" && kt_word="for $kt_word=" && shift; }
            ;;
        if | then | elif | else | fi | case | in | 'esac' | while | until | do | done | function) ;;
        exit | exec | test | true | sleep | up | pre-up | dhcp4-change | connectivity-change) ;;
        '$' | '$'*[!A-Za-z0-9_]*) kt_word='?' ;;
        '$'*)
            kt_number_variable "${1#?}"
            kt_word=\$$kt_word
            ;;
        *[!A-Za-z0-9_]*=) kt_word=_ ;;
        *=)
            kt_number_variable "${1%?}"
            kt_word=$kt_word=
            ;;
        *[\$\`?[]* | *'*'?*) kt_word='?' ;;
        *'*') case $kt_nic_names in *" ${1%?}"*) ;; *) kt_word='?' ;; esac ;;
        *)
            case $kt_nic_names in
            *" $1 "*) ;;
            *) if [ -n "$kt_sets_nic" ]; then kt_outline_argument "$1" "${2-}"; else kt_word=_; fi ;;
            esac
            ;;
        esac
        kt_outlined="$kt_outlined $kt_word"
        shift
    done
    printf '%s\n' "${kt_outlined# }"
}
