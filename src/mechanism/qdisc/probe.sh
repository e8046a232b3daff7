# shellcheck shell=sh

# Prints each interface that has a filter on an fq_codel, the only qdisc that takes filters and that kerntune would
# replace. It also prints one whose filters cannot be listed.
kt_show_filtered() {
    tc qdisc show | while read -r _ kt_kind kt_handle _ kt_nic kt_place _; do
        if [ "$kt_kind" = fq_codel ] && kt_has_filters "$kt_nic" "$kt_handle" "$kt_place"; then
            printf '%s\n' "$kt_nic"
        fi
    done
}

# One call lists all interfaces, since the kernel sends them all even when tc is asked for one.
kt_probe_qdisc_trees() {
    kt_record 'qdisc trees' tc -raw -json qdisc show
    kt_record 'qdiscs with filters' kt_show_filtered
}
