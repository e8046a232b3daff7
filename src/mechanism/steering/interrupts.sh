# shellcheck shell=sh
# Tells which queue each of a NIC's interrupts serves, by the name of its handler: a directory in /proc/irq/N.

# An interrupt that has refused every affinity gets a file here, named by its number, that holds its handler's name.
# shellcheck disable=SC2034
kt_immovable=/run/kerntune/immovable

# kt_find_handler FILE: set kt_irq and kt_handler for an interrupt's affinity file. A freed interrupt has no handler.
kt_find_handler() {
    kt_irq=${1%/*} kt_handler=
    for kt_entry in "$kt_irq"/*/; do
        kt_entry=${kt_entry%/}
        [ ! -d "$kt_entry" ] || kt_handler=${kt_entry##*/}
    done
    kt_irq=${kt_irq##*/}
}

# kt_find_role NIC HANDLER: set kt_role, and kt_index to the number that the name ends in. The names are from Linux 6.12.
kt_find_role() {
    kt_stem=${2%@*}
    kt_index=${kt_stem##*[!0-9]}
    kt_stem=${kt_stem%"$kt_index"}
    case $kt_index:${kt_stem%[-_.]} in
    # i40e_main.c and ice_main.c name their flow directors' vectors like queues.
    *:fdir-* | *:ctrl-*) kt_role=control ;;
    :* | 0[0-9]*) kt_role=unknown ;;
    # TxRx-N: Intel's drivers, bnxt.c, hns3_enet.c. Tx-Rx-N: ena_netdev.c. txrx-N: tg3.c. rx-N: those, e1000e and enic.
    *[Rr][Xx]) kt_role=receives ;;
    # vmxnet3_drv.c and nfp_net_common.c; virtio_net.c
    *-rxtx | *-input) kt_role=receives ;;
    *-output | *[Tt][Xx]) kt_role=transmits ;;
    # mlx5/core/pci_irq.c, mlx4/eq.c, mana/gdma_main.c
    *:mlx5_comp | *:mlx4 | *:mana_q) kt_role=receives ;;
    # bnx2x_cmn.c and qede_main.c; be_main.c
    *-fp | *-q) kt_role=receives ;;
    # gve.h: the first half of the blocks transmit, and the second half receive.
    *:gve-ntfy-blk) kt_role=block ;;
    *) kt_role=unknown ;;
    esac
    [ "$kt_role" = unknown ] || return 0
    case ${2#"$1"} in
    '') kt_role=plain ;;
    *config* | *control* | *ctrl* | *async* | *admin* | *misc* | *event* | *mgmt* | *mgmnt* | *mbx* | *[Mm]ailbox* | \
        *ptp* | *_hwc*) kt_role=control ;;
    # A PCI address ends in a number too.
    *:??.[0-7]) ;;
    *[-_.]"${kt_index:-/}" | *[-_.]"${kt_index:-/}"@*) kt_role=numbered ;;
    esac
}

# kt_list_interrupts NIC FILE...: print `FILE QUEUE` for each affinity file. QUEUE is `-` for one that serves none.
# If no name is a known queue's, the first of these kinds that the NIC has counts as its queues, in order: numbered
# names, any that do not name a control vector, and the NIC's own name, as one interrupt then does all its work.
kt_list_interrupts() {
    kt_owner=$1 kt_roles='' kt_first='' kt_blocks=0 kt_next=0
    shift
    for kt_file; do
        kt_find_handler "$kt_file"
        kt_role=freed
        [ -z "$kt_handler" ] || kt_find_role "$kt_owner" "$kt_handler"
        kt_roles="$kt_roles $kt_role"
        [ "$kt_role" != block ] || kt_blocks=$((kt_blocks + 1))
        # tg3 and mlx4 count from 1.
        [ "$kt_role" != receives ] || [ "${kt_first:=$kt_index}" -le "$kt_index" ] || kt_first=$kt_index
    done
    case $kt_roles in
    *receives* | *block*) kt_wanted='receives transmits block' ;;
    *numbered*) kt_wanted='numbered transmits' ;;
    *unknown* | *transmits*) kt_wanted='unknown transmits' ;;
    *plain* | *control*) kt_wanted=plain ;;
    *) kt_wanted=freed && kt_is_up "$kt_owner" || kt_wanted= ;;
    esac
    for kt_file; do
        kt_find_handler "$kt_file"
        kt_role=freed
        [ -z "$kt_handler" ] || kt_find_role "$kt_owner" "$kt_handler"
        case $kt_wanted in *"$kt_role"*) ;; *) kt_role=none ;; esac
        case $kt_role:$kt_first in
        none:*) kt_queue=- ;;
        block:*) kt_queue=$((kt_index % ((kt_blocks + 1) / 2))) ;;
        *:) kt_queue=$kt_next kt_next=$((kt_next + 1)) ;;
        *) kt_queue=$((kt_index > kt_first ? kt_index - kt_first : 0)) ;;
        esac
        echo "$kt_file $kt_queue"
    done
}
