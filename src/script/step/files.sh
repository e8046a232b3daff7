# shellcheck shell=sh
# Replaces files atomically. A step returns non-zero on failure, and says why on stderr.

kt_unsynced=
kt_spill_home=/run/kerntune-spill
# The status of an undo that a disk has held up, and that may work later.
# shellcheck disable=SC2034
kt_cannot_write=75

kt_fail() {
    printf '%s\n' "$*" >&2
    return 1
}

kt_try_twice() { "$@" || "$@"; }

# kt_ignore_status COMMAND...: for a step that the read-back judges. The timer's undo has none, so an undo tries twice.
kt_ignore_status() { "$@" || [ -z "${kt_insists-}" ] || "$@" || :; }

kt_fail_for_disk() {
    # shellcheck disable=SC2034
    kt_was_refused_by_disk=yes
    kt_fail "$@"
}

# kt_sync PATH...: for a directory of boot files, it returns only once a bootloader would see them as they are.
kt_sync() {
    kt_sync_data "$@" || return
    for kt_synced; do kt_show_to_loader "$kt_synced" || return; done
}

# Some file systems cannot sync a directory. Any other error means that data may be lost.
kt_sync_data() {
    sync "$@" 2>/dev/null && return
    # Run sync again to get its error message. The kernel reports lost data only once, so this fails even if sync now
    # works.
    kt_sync_said=$(sync "$@" 2>&1)
    case $kt_sync_said in
    *'Invalid argument' | *'not supported') sync ;;
    *) kt_fail "cannot sync $1: ${kt_sync_said:-it failed once}" ;;
    esac
}

# kt_show_to_loader DIRECTORY: a synced change may be in the journal alone, and GRUB reads no journal. Syncing the
# whole file system moves the change to its place, except on XFS, where only a freeze does.
kt_show_to_loader() {
    case $1/ in /boot/* | /efi/*) [ -d "$1" ] || return 0 ;; *) return 0 ;; esac
    sync -f "$1" 2>/dev/null || sync
    [ "$(stat -fc %T "$1")" != xfs ] || kt_freeze_and_thaw "$1"
}

# A frozen root file system stops the host. So a shell in a session and a cgroup of its own freezes and thaws, and
# outlives this script; if that shell is killed, this script thaws. Neither writes to a file in between.
# shellcheck disable=SC2016,SC2086
kt_freeze_and_thaw() {
    kt_apart=
    [ -d /run/systemd/system ] && systemd-run --quiet --scope true 2>/dev/null && kt_apart='systemd-run --quiet --scope'
    ! command -v setsid >/dev/null || kt_apart="$kt_apart env setsid"
    kt_cycle='trap "" HUP INT QUIT TERM PIPE; fsfreeze --freeze "$1" || [ $? -gt 128 ] && fsfreeze --unfreeze "$1"'
    kt_sync_said=$($kt_apart /bin/sh -c "$kt_cycle" sh "$1" 2>&1 </dev/null) && return
    [ $? -le 128 ] || fsfreeze --unfreeze "$1" >/dev/null 2>&1
    # Busy means that someone else has frozen it since the change, which does as well. The thaw is theirs.
    case $kt_sync_said in *busy) return ;; esac
    kt_fail "cannot flush the XFS log of $1, so the bootloader may see old files: ${kt_sync_said:-fsfreeze was killed}"
}

# kt_sync_name PATH: sync the file's directory. Under /etc and /var that is left to kt_sync_names, since the undo
# copes with the old file or the new. A boot partition may have no journal, so it is synced at once.
kt_sync_name() {
    case $1 in
    *[!a-zA-Z0-9/._-]*) ;;
    /etc/* | /var/*) kt_unsynced="$kt_unsynced ${1%/*}" && return ;;
    esac
    kt_sync "${1%/*}"
}

# kt_sync_name_again PATH: the file is as it should be, but an earlier try may have ended before or in its sync.
kt_sync_name_again() { [ ! -d "${1%/*}" ] || kt_sync_name "$1"; }

# kt_sync_names [PATH...]: sync the directories that kt_sync_name has queued, and these paths.
# shellcheck disable=SC2086,SC2120
kt_sync_names() {
    set -- "$@" $kt_unsynced
    kt_unsynced=
    [ $# = 0 ] || kt_sync "$@"
}

# kt_prepare_target PATH: set kt_target to the file behind any link, and clear what a killed run left beside it.
kt_prepare_target() {
    kt_target=$1
    [ ! -L "$kt_target" ] || kt_target=$(readlink -f "$kt_target") || return
    # Hidden, and with no suffix that a loader or systemd would pick up.
    kt_temporary=${kt_target%/*}/.kerntune-new
    [ ! -e "$kt_temporary" ] || rm -f "$kt_temporary"
}

# Copies a file's mode, owner and label. It skips the contents where cp can, so that an undo works on a full disk.
kt_copy_attributes() {
    [ ! -e "$1" ] || cp -a --attributes-only "$1" "$2" 2>/dev/null || cp -a "$1" "$2"
}

# kt_replace PATH COMMAND...: COMMAND, given a temporary path as its last argument, writes the new contents.
# The file keeps its mode, owner and SELinux label, and a failure leaves it as it was.
kt_replace() {
    kt_prepare_target "$1" || return
    shift
    if kt_make_directory_of "$kt_target" && kt_copy_attributes "$kt_target" "$kt_temporary" &&
        "$@" "$kt_temporary" && kt_sync "$kt_temporary" && mv -f "$kt_temporary" "$kt_target"; then
        kt_sync_name "$kt_target"
        return
    fi
    rm -f "$kt_temporary"
    kt_fail_for_disk "cannot write $kt_target: is its file system full or read-only?"
}

kt_make_directory_of() { [ -d "${1%/*}" ] || mkdir -p "${1%/*}"; }

kt_remove() {
    rm -f "$1" || kt_fail_for_disk "cannot remove $1: is its file system read-only?" || return
    kt_sync_name "$1" || return
    # dracut would take even an empty directory for a module.
    case $1 in */99kerntune/*) rmdir "${1%/*}" 2>/dev/null || : ;; esac
}

kt_print_to() { printf '%s' "$1" >"$2"; }

# kt_print_with_mode MODE TEXT FILE: MODE may be empty. A private file is made anew, so that nobody has it open.
kt_print_with_mode() {
    case $1 in
    600) rm -f "$3" && (umask 077 && kt_print_to "$2" "$3") ;;
    *) kt_print_to "$2" "$3" && { [ -z "$1" ] || chmod "$1" "$3" 2>/dev/null || :; } ;;
    esac
}

# A rollback must work on a full disk, so its scripts start with this. undo.sh sets the same.
kt_insist() { kt_insists=yes; }

# kt_spill PATH [KEEPS_CONTENTS]: in a rollback, replace a record by a link to a file in /run, which takes no block.
kt_spill() {
    [ -n "${kt_insists-}" ] && read -r kt_spilled </proc/sys/kernel/random/uuid || return
    kt_spilled=$kt_spill_home/$kt_spilled
    [ -d "$kt_spill_home" ] || mkdir -m 711 "$kt_spill_home" || return
    case $1 in *.outcome) umask 022 ;; *) umask 077 ;; esac
    { [ -z "${2-}" ] || { cat "$1" && echo; }; } >"$kt_spilled" && rm -f "$1" && ln -s "$kt_spilled" "$1"
    set -- $?
    umask 022
    return "$1"
}

# kt_write_record PATH COMMAND...: COMMAND writes a new record to PATH, which is its last argument.
kt_write_record() {
    kt_record_path=$1
    shift
    "$@" "$kt_record_path" 2>/dev/null || { kt_spill "$kt_record_path" && "$@" "$kt_record_path"; }
}

# kt_overwrite PATH TEXT: write within the blocks that a file has. Spaces pad the shorter text to the longer one's size,
# so that a failure or a kill leaves the old meaning or the new.
kt_overwrite() {
    kt_size=$(stat -Lc %s "$1") && kt_length=$(printf '%s' "$2" | wc -c) || return
    if [ "$kt_length" -gt "$kt_size" ] && ! printf "%$((kt_length - kt_size))s" '' >>"$1"; then
        truncate -s "$kt_size" "$1"
        return 1
    fi
    printf "%-${kt_size}s" "$2" 1<>"$1" && truncate -s "$kt_length" "$1" && kt_sync "$1"
}

kt_is_own_file() { case $1 in /etc/*kerntune* | /var/lib/kerntune/*) ;; *) return 1 ;; esac; }

# kt_replace_or_overwrite PATH TEXT MODE: a rollback overwrites kerntune's own file if a second copy has no room.
kt_replace_or_overwrite() {
    if [ -n "${kt_insists-}" ] && kt_is_own_file "$1"; then
        kt_replace "$1" kt_print_with_mode "$3" "$2" 2>/dev/null && return
        # A file is private for as long as either text's secret is in it.
        { { [ "$3" != 600 ] || chmod 600 "$1"; } && kt_overwrite "$1" "$2" &&
            { [ "$3" != 644 ] || chmod 644 "$1"; }; } 2>/dev/null && return
    fi
    kt_replace "$1" kt_print_with_mode "$3" "$2"
}

# kt_is_padded TEXT SHORTER: whether TEXT is what an overwrite that was cut off leaves of SHORTER.
kt_is_padded() { [ "$1." = "$(printf "%-${#1}s." "$2")" ]; }

# kt_file PATH BEFORE AFTER [MODE]: each is `-` for no file, or `+` and the contents. Swapping them undoes it.
kt_file() {
    kt_prepare_target "$1" || return
    kt_now=-
    if [ -e "$1" ]; then
        kt_now=$(printf + && cat "$1" && printf .) || return
        kt_now=${kt_now%.}
    fi
    [ "$2" != "$3" ] || [ "${4-}" != 600 ] || chmod 600 "$1" || return
    [ "$kt_now" != "$3" ] || { kt_sync_name_again "$kt_target"; return; }
    [ "$kt_now" = "$2" ] || { kt_is_own_file "$1" && { kt_is_padded "$kt_now" "$2" || kt_is_padded "$kt_now" "$3"; }; } ||
        kt_fail "$1 was changed by someone else, and is left as it is" || return
    if [ "$3" = - ]; then kt_remove "$1"; else kt_replace_or_overwrite "$1" "${3#+}" "${4-}"; fi
}

# kt_link PATH TARGET: a symbolic link of ours, or none if TARGET is empty.
kt_link() {
    if [ -z "$2" ] && { [ -L "$1" ] || [ -e "$1" ]; }; then
        kt_remove "$1"
    elif [ -n "$2" ] && { [ ! -L "$1" ] || [ "$(readlink "$1")" != "$2" ]; }; then
        { kt_make_directory_of "$1" && ln -sf "$2" "$1"; } ||
            kt_fail_for_disk "cannot write $1: is its file system full or read-only?" || return
        kt_sync_name "$1"
    else
        kt_sync_name_again "$1"
    fi
}
