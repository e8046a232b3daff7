# shellcheck shell=sh
# shellcheck disable=SC2154

# kt_probe_flow_hash NAMES DRIVERS FLOW: record the fields that each such NIC hashes.
kt_probe_flow_hash() {
    kt_probe_selection "$1" "$2"
    set -f
    for kt_nic in $kt_nics; do
        kt_record "ethtool -n $kt_nic rx-flow-hash $3" ethtool -n "$kt_nic" rx-flow-hash "$3"
    done
    set +f
}
