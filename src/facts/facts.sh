# shellcheck shell=sh
# Reads the facts that need more than the contents of one file.

# Runs uname only before Linux 6.1, which added a file for the architecture.
kt_facts_arch() {
    [ -r /proc/sys/kernel/arch ] || kt_record 'uname -m' uname -m
}

# Keeps the first processor, and the last lines on POWER. The whole file takes megabytes on a large x86 host.
kt_facts_cpuinfo() {
    kt_record cpuinfo sed -nE \
        -e '1,/^$/{/^(vendor_id|cpu|cpu family|model|flags|Features|CPU implementer|CPU part|revision)[[:space:]]*:/p;}' \
        -e '/^flags/q' -e '/^platform/,$ p' /proc/cpuinfo
}

# Keeps every line that stays the same, and on x86 stops after the first processor.
kt_facts_cpuinfo_text() {
    kt_record 'cpuinfo text' sed -E -e '/^(Serial|cpu MHz|clock)/d' -e '/^flags/,/^$/{/^$/q;}' /proc/cpuinfo
}

# Records the first kernel config that can be read. If none can, records the error of reading one that exists.
kt_facts_kconfig() {
    if [ -r /proc/config.gz ] && command -v gzip >/dev/null; then
        kt_record kconfig gzip -dc /proc/config.gz
        return
    fi
    read -r kt_release </proc/sys/kernel/osrelease || kt_release=$(uname -r)
    kt_denied=
    for kt_config in "/boot/config-$kt_release" "/lib/modules/$kt_release/config"; do
        if [ -r "$kt_config" ]; then
            kt_record kconfig grep CONFIG_ "$kt_config"
            return
        fi
        [ ! -e "$kt_config" ] || kt_denied=$kt_config
    done
    if [ -n "$kt_denied" ]; then
        kt_record kconfig grep CONFIG_ "$kt_denied"
    elif [ -e /proc/config.gz ]; then
        kt_record kconfig gzip -dc /proc/config.gz
    fi
}

# kt_facts_kconfig_of RELEASE: record the config of a kernel that does not run.
kt_facts_kconfig_of() {
    for kt_config in "/boot/config-$1" "/lib/modules/$1/config" "/lib/modules/$1/build/.config"; do
        [ -r "$kt_config" ] || continue
        kt_record "kconfig $1" grep CONFIG_ "$kt_config"
        return
    done
}

kt_count_split_locks() {
    kt_kernel_log=$(dmesg) || return
    printf '%s\n' "$kt_kernel_log" | grep -c 'took a split_lock trap' || :
}

# Searches the kernel's log only where the kernel slows such programs down.
kt_facts_split_locks() {
    read -r kt_mitigates 2>/dev/null </proc/sys/kernel/split_lock_mitigate || return 0
    [ "$kt_mitigates" != 1 ] || kt_record 'split locks' kt_count_split_locks
}
