# shellcheck shell=sh
# shellcheck disable=SC2154
# Runs ethtool at boot and at hot-plug, on the NICs that kt_select chose.

# kt_tune SHOW_FLAG SET_FLAG KEY VALUE...: if the device refuses the whole call, try each key alone.
kt_tune() {
    kt_show=$1 kt_flag=$2
    shift 2
    for kt_nic in $kt_nics; do
        kt_tune_nic "$@" || if [ $# = 2 ]; then kt_tune_failed "$@"; else kt_tune_each "$@"; fi
    done
}

kt_tune_each() {
    while [ $# -ge 2 ]; do
        kt_tune_nic "$1" "$2" || kt_tune_failed "$1" "$2"
        shift 2
    done
}

kt_tune_failed() {
    kt_nic_failed "$kt_flag $1" "$kt_nic" "$1" "ethtool $kt_flag $kt_nic $1 $2: ${kt_said##*"$kt_newline"}"
}

kt_tune_nic() {
    kt_said=$(kt_set_nic "$kt_show" "$kt_flag" "$kt_nic" "$@" 2>&1)
    case $?:$kt_said in
    *'[requested '*) kt_has_features "$@" ;;
    # Without netlink, ethtool fails if the values are there already, with 78 for pause and 80 for most others.
    0:* | 78:* | 80:* | *'parameters changed'*) ;;
    *) false ;;
    esac
}

# kt_has_features KEY VALUE...: whatever its status, ethtool lists each feature that is not as requested. That is
# no failure for one that was requested only as the member of a group, and that features.rs does not count.
kt_has_features() {
    kt_features=$(ethtool -k "$kt_nic")
    printf '%s\n' "$kt_said" | while read -r kt_feature kt_state kt_comment _; do
        [ "$kt_comment" = '[requested' ] || continue
        case " $* " in *" ${kt_feature%:} "*) exit 1 ;; esac
        case $kt_feature$kt_state in
        tx-checksum-ipv[46]:off) case $kt_features in *'tx-checksum-ip-generic: on'*) continue ;; esac ;;
        tx-checksum-ip-generic:* | tx-tcp-segmentation:*) ;;
        tx-checksum-*:off | tx-scatter-gather-*:off | tx-tcp-*:off) continue ;;
        esac
        case $kt_features in *"$kt_feature $kt_state [fixed]"*) ;; *) exit 1 ;; esac
    done
}
