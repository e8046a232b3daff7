# shellcheck shell=sh
# shellcheck disable=SC2154
# Sets RSS at boot and at hot-plug. igb and igc fill their table anew when the link first comes up, so it is set again then.

# Between these two, kt_select takes a link that has come up for an event of its NIC.
kt_begin_rss() {
    kt_rss_event=$kt_event
    [ "$kt_event" != up ] || kt_event=net
}

kt_end_rss() { kt_event=$kt_rss_event; }

# kt_set_selected_rss KEY VALUE...: for the NICs that kt_select chose.
kt_set_selected_rss() {
    for kt_nic in $kt_nics; do
        kt_said=$(kt_write_rss "$kt_nic" "$@" 2>&1) && kt_said= || kt_said="ethtool: ${kt_said##*"$kt_newline"}"
        if [ "$1" = queues ] && ! kt_is_up "$kt_nic"; then
            [ "$kt_rss_event" = up ] || [ "$kt_action" = change ] || kt_replay_once_up "$kt_nic" "rss $1" "rss $1"
        elif [ -n "$kt_said" ]; then
            kt_nic_failed "rss $1" "$kt_nic" "rss $1" "$kt_said"
        fi
    done
}
