#!/bin/sh
# Runs on a fleet host. Replaces what it shows of the kernel with plain files, so that records made on it hold nothing
# of the outer machine, and fit a host that this script prepares on any other. Kept samples depend on these values.
set -e

# put VALUE FILE...
put() {
    value=$1
    shift
    for file; do
        mkdir -p "${file%/*}"
        printf '%s\n' "$value" >"$file"
    done
}

# cover FILE VALUE
cover() {
    put "$2" "/dev/shm/${1##*/}"
    mount --bind "/dev/shm/${1##*/}" "$1"
}

for directory in /sys /proc/sys /proc/irq; do mount -t tmpfs -o mode=755 tmpfs $directory; done
cover /proc/cpuinfo 'processor	: 0'
cover /proc/meminfo 'MemTotal: 8388608 kB'
rm -rf /usr/lib/tmpfiles.d /etc/tmpfiles.d /etc/network /etc/NetworkManager /etc/systemd/network /usr/lib/systemd/network
rm -f /etc/systemd/system.conf
find /etc/default -type f ! -path '/etc/default/grub*' -delete
put 'ID=debian' /etc/os-release
mkdir -p /run/systemd/system

cd /proc/sys
put x86_64 kernel/arch
put 6.1.0-lab kernel/osrelease
put 00000000-0000-4000-8000-000000000001 kernel/random/boot_id kernel/random/uuid
put 64 net/ipv4/ip_default_ttl
put 212992 net/core/rmem_max
put 65536 net/netfilter/nf_conntrack_max
put "$(printf 'CONFIG_%s=y\n' INIT_ON_ALLOC_DEFAULT_ON PREEMPT_DYNAMIC)" /boot/config-6.1.0-lab
if [ -e /proc/config.gz ]; then
    gzip </boot/config-6.1.0-lab >/dev/shm/config.gz
    mount --bind /dev/shm/config.gz /proc/config.gz
fi

cd /sys
put 100 kernel/mm/ksm/pages_to_scan
put live module/nvme/initstate module/nf_conntrack/initstate
put 30 module/nvme/parameters/io_timeout
put 1 block/sda/queue/rotational block/sdb/queue/rotational
put 128 block/sda/queue/read_ahead_kb block/sdb/queue/read_ahead_kb
put ST4000 block/sda/device/model block/sdb/device/model

put 0-3 devices/system/cpu/online devices/system/cpu/present
cd devices/system/cpu
put powersave cpu0/cpufreq/scaling_governor
put 'performance powersave' cpu0/cpufreq/scaling_available_governors
put C1 cpu0/cpuidle/state1/name
put 2 cpu0/cpuidle/state1/latency
put C6 cpu0/cpuidle/state2/name
put 130 cpu0/cpuidle/state2/latency
put 0 cpu0/cpuidle/state1/disable cpu0/cpuidle/state2/disable

pci=/sys/devices/pci0000:00/0000:00:06.0
mkdir -p /sys/bus/pci/drivers/igb /sys/class/net/eth0
put "$(printf 'DRIVER=igb\nPCI_ID=8086:10C9\nPCI_SLOT_NAME=0000:00:06.0')" $pci/uevent
put 0x8086 $pci/vendor
put 0x10c9 $pci/device
put 2-3 $pci/local_cpulist
put msix $pci/msi_irqs/40 $pci/msi_irqs/41
put 0-3 /proc/irq/40/smp_affinity_list /proc/irq/41/smp_affinity_list
ln -s /sys/bus/pci/drivers/igb $pci/driver
cd /sys/class/net/eth0
ln -s $pci device
put INTERFACE=eth0 ./uevent
put 02:00:00:00:00:01 ./address
put 0x1003 ./flags
put 1 ./type ./carrier
put up ./operstate
put 1500 ./mtu
put 1000 ./tx_queue_len
put 00000000 queues/rx-0/rps_cpus queues/tx-0/xps_cpus

# What igb-ethtool.sh shows. One member of TSO is off, so `tso on` would not bring this state back.
mkdir /run/ethtool
cd /run/ethtool
put on features/tx-tcp-segmentation pause/autoneg pause/rx
put off features/tx-tcp6-segmentation flags/legacy-rx
put 256 rings/rx
put 2 channels/combined
put 3 coalesce/rx-usecs
