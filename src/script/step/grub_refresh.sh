# shellcheck shell=sh
# Generates grub.cfg anew, as a transaction. The file may hold password hashes, so only root can read a copy.
#
# A run keeps these in pending/ until it ends:
#   grub.cfg    the file as the run found it
#   grub.sums   the checksum of each file that the run has put in its place
# shellcheck disable=SC2154

kt_grub_kept=/var/lib/kerntune/pending/grub
kt_grub_sums=

# kt_grub_refresh CONFIG [ARGUMENTS [OPEN_KEYS]]: any failure leaves the old file in place. The new one is made in a
# directory of its own, since grub-mkconfig writes its output in place and leaves files behind when it fails.
kt_grub_refresh() {
    kt_generator=grub2-mkconfig
    [ "$1" != /boot/grub/grub.cfg ] && command -v grub2-mkconfig >/dev/null || kt_generator=grub-mkconfig
    kt_scratch=$(mktemp -d /run/kerntune-grub.XXXXXX) || kt_fail 'cannot write in /run: is it full or read-only?' || return
    kt_grub_run "$kt_generator" -o "$kt_scratch/grub.cfg" && kt_grub_check "$kt_scratch/grub.cfg" "$@" &&
        kt_grub_install "$1"
    set -- $?
    rm -rf "$kt_scratch"
    return "$1"
}

# The last part of kt_replace, the sync, can fail with the new file in place.
kt_grub_install() {
    if [ -n "$kt_grub_sums" ]; then
        kt_write_record "$kt_grub_sums" kt_grub_add_sum && kt_sync "$kt_grub_sums" "${kt_grub_sums%/*}" ||
            kt_fail "cannot write $kt_grub_sums: is its file system full or read-only?" || return
    fi
    kt_grub_copy "$1" "$kt_scratch/old" || kt_fail 'cannot write in /run: is it full or read-only?' || return
    kt_replace "$1" kt_grub_copy "$kt_scratch/grub.cfg" && return
    [ "$(cksum <"$1")" = "$(cksum <"$kt_scratch/old")" ] || kt_replace "$1" kt_grub_copy "$kt_scratch/old"
    return 1
}

kt_grub_add_sum() { cksum <"$kt_scratch/grub.cfg" >>"$1"; }

kt_grub_copy() { cat "$1" >"$2"; }

kt_grub_copy_privately() (umask 077 && kt_grub_copy "$@")

# kt_grub_keep CONFIG COMMAND...: save the file for the undo, unless an earlier phase has, and run COMMAND.
kt_grub_keep() {
    [ -e "$kt_grub_kept.cfg" ] || {
        kt_write_record "$kt_grub_kept.new" kt_grub_copy_privately "$1" && kt_sync "$kt_grub_kept.new" &&
            mv -f "$kt_grub_kept.new" "$kt_grub_kept.cfg"
    } || kt_fail "cannot keep a copy of $1 in ${kt_grub_kept%/*}: is its file system full or read-only?" || return
    kt_grub_sums=$kt_grub_kept.sums
    shift
    "$@"
}

# kt_grub_put_back CONFIG. A file that someone else has generated since may name other kernels than the old one.
kt_grub_put_back() {
    [ -e "$kt_grub_kept.cfg" ] || return 0
    kt_prepare_target "$1" && kt_now=$(cksum <"$1") || return
    if [ "$kt_now" = "$(cksum <"$kt_grub_kept.cfg")" ]; then
        kt_show_to_loader "${kt_target%/*}"
    elif grep -qsxF "$kt_now" "$kt_grub_kept.sums"; then
        kt_replace "$1" kt_grub_copy "$kt_grub_kept.cfg"
    else
        kt_fail "$1 was changed by someone else, and is left as it is: generate it again"
    fi
}
