# shellcheck shell=sh

# kt_probe_nics NAMES DRIVERS FLAG: what `ethtool FLAG` shows for each such NIC.
kt_probe_nics() {
    if [ "${kt_selector-}" != "$1/$2" ]; then
        kt_selector=$1/$2
        kt_nics=
        for kt_nic in /sys/class/net/*; do
            kt_nic=${kt_nic##*/}
            ! kt_has_name "$kt_nic" "$1" || ! kt_has_driver "$kt_nic" "$2" || kt_nics="$kt_nics $kt_nic"
        done
    fi
    set -f
    for kt_nic in $kt_nics; do kt_record "ethtool $3 $kt_nic" ethtool "$3" "$kt_nic"; done
    set +f
}
