# From kt_list_nics: a row for each NIC. A statistic that its driver lacks is 0.
function finish(    i) {
    if (name == "") return
    printf "%.0f%s", packets, fields
    if (has_ethtool) for (i = 1; i <= count; i++) printf " %s=%.0f", names[i], value[names[i]]
    printf " name=%s\n", name
}
BEGIN { count = split("out_of_buffer pauses_received pauses_sent bw_in bw_out pps conntrack linklocal ring ring_max", names) }
/^nic / { finish(); name = $2; fields = ""; has_ethtool = 0; split("", value) }
/^sysfs / { fields = fields " " $2 "=" $3; if ($2 == "rx_packets") packets = $3 }
/^ethtool$/ { has_ethtool = 1 }
$1 == "rx_out_of_buffer:" { value["out_of_buffer"] = $2 }
$1 ~ /^rx_(flow_control_xoff|pause_ctrl_phy):$/ { value["pauses_received"] = $2 }
$1 ~ /^tx_(flow_control_xoff|pause_ctrl_phy):$/ { value["pauses_sent"] = $2 }
$1 ~ /_allowance_exceeded:$/ { sub(/_allowance.*/, "", $1); value[$1] = $2 }
/^Pre-set maximums/ { ring = "ring_max" }
/^Current hardware settings/ { ring = "ring" }
/^RX:/ && $2 ~ /^[0-9]+$/ { value[ring] = $2 }
END { finish() }
