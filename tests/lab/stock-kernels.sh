#!/usr/bin/env bash
# stock-kernels.sh KERNTUNE DIR [SUITE/RELEASE...]: boot Debian's stock kernels with nothing that could tune them, and
# save a snapshot of each in DIR. The table of defaults that `capture` leaves out is made from those:
#
#   tests/lab/stock-kernels.sh target/debug/kerntune /tmp/stock
#   KERNTUNE_STOCK=/tmp/stock cargo test --lib writes_the_table -- --ignored
#
# The first and the last kernel also boot on a larger machine, which shows the values that follow the hardware.
# It needs `tests/run setup`, busybox, cpio and kmod.
set -euo pipefail

kerntune=$(realpath "${1:?usage: stock-kernels.sh KERNTUNE DIR [SUITE/RELEASE...]}")
dir=$(realpath -m "${2:?usage: stock-kernels.sh KERNTUNE DIR [SUITE/RELEASE...]}")
shift 2
(($#)) || set -- bullseye/5.10.0-32 bookworm/6.1.0-50 trixie/6.12.117+deb13 \
    trixie-backports/6.18.15+deb13 trixie-backports/7.3.8+deb13
PATH=${XDG_CACHE_HOME:-$HOME/.cache}/kerntune-lab/qemu/bin:$PATH:/usr/sbin:/sbin

# The drivers of the emulated devices, and modules that many servers load.
modules=(virtio_pci virtio_blk virtio_net igb e1000e vmxnet3 veth nf_conntrack br_netfilter sunrpc ext4 xfs fuse loop
    overlay nvme sd_mod ahci dm_mod usbcore mlx5_core ixgbe)

# unpack SUITE RELEASE
unpack() {
    [[ ! -d $dir/$2 ]] || return 0
    mkdir -p "$dir/apt/lists/partial"
    cd "$dir/apt"
    # shellcheck disable=SC2016
    apt-get indextargets --no-release-info --format "deb \$(REPO_URI) $1 main" 'Release: bookworm' | sed -n 1p >sources.list
    local package options=(-o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=-
        -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD" -o APT::Sandbox::User=root)
    apt-get -qq "${options[@]}" update
    # Newer kernels come in several packages.
    for package in $(apt-cache "${options[@]}" pkgnames linux- | grep -Fx "linux-image-$2
linux-base-$2
linux-binary-$2
linux-modules-$2"); do
        apt-get -qq "${options[@]}" download "$package"
        dpkg -x "$package"_*.deb "$dir/$2.new"
        rm "$package"_*.deb
    done
    [[ -d $dir/$2.new/lib ]] || ln -s usr/lib "$dir/$2.new/lib"
    depmod -b "$dir/$2.new" "$2"
    mv "$dir/$2.new" "$dir/$2"
}

# pack RELEASE: an initramfs that writes a snapshot to the disk, and powers off.
pack() {
    local root=$dir/root file
    rm -rf "$root"
    mkdir -p "$root"/{bin,boot,dev,modules,proc,sys,tmp}
    strip -o "$root/bin/kerntune" "$kerntune"
    command -v busybox ethtool ip tc | xargs cp -t "$root/bin"
    for file in "$root"/bin/*; do
        ldd "$file" | grep -o '/[^ ]*' | xargs cp -L --parents -t "$root"
    done
    find "$dir/$1" -type f \( -name "config-$1" -o -path "*/$1/config" \) -exec cp {} "$root/boot/config-$1" \;
    modprobe -d "$dir/$1" -S "$1" -C /dev/null --show-depends -a "${modules[@]}" |
        awk '$1 == "insmod" && !seen[$2]++ { print $2 }' | while read -r file; do
        xz -dcf "$file" >"$root/modules/${file##*/}"
        echo "${file##*/}"
    done >"$root/order"
    install /dev/stdin "$root/init" <<'END'
#!/bin/busybox sh
export PATH=/bin
/bin/busybox --install -s /bin
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t devtmpfs dev /dev
mount -t debugfs debug /sys/kernel/debug
for module in $(cat /order); do insmod "/modules/$module"; done
# It gives the IPv6 settings of a link that is up, and the table for RSS.
for nic in /sys/class/net/*; do ip link set "${nic##*/}" up; done
kerntune snapshot --local --timeout 2m --out /tmp/out >/tmp/log 2>&1 && tar -c -C /tmp/out . >/dev/vda
cat /tmp/log
sync
poweroff -f
END
    (cd "$root" && find . | cpio --quiet -o -H newc) >"$dir/initramfs"
}

# boot RELEASE NAME QEMU-ARGUMENT...
boot() {
    local nic nics=()
    for nic in virtio-net-pci,romfile= e1000e,romfile= vmxnet3,romfile= igb; do
        nics+=(-netdev "hubport,id=${nic%%,*},hubid=0" -device "$nic,netdev=${nic%%,*}")
    done
    rm -f "$dir/disk"
    truncate -s 16M "$dir/disk"
    timeout 600 qemu-system-x86_64 -M q35 -accel tcg,thread=multi -nodefaults -display none -no-reboot "${@:3}" \
        -kernel "$(find "$dir/$1" -type f -name 'vmlinuz*')" -initrd "$dir/initramfs" -append console=ttyS0 \
        -serial "file:$dir/$1-$2.log" -drive "if=virtio,format=raw,file=$dir/disk" "${nics[@]}"
    tar -x -f "$dir/disk" -C "$dir" --transform "s/localhost/$1-$2/"
    [[ -s $dir/$1-$2.json ]] || { echo "stock-kernels: no snapshot; see $dir/$1-$2.log" >&2; exit 1; }
}

for kernel; do unpack "${kernel%/*}" "${kernel#*/}-amd64"; done
for kernel; do
    release=${kernel#*/}-amd64
    [[ ! -s $dir/$release-small.json ]] || continue
    pack "$release"
    boot "$release" small -cpu qemu64,+rdrand -smp 1 -m 600M
    [[ $kernel == "$1" || $kernel == "${!#}" ]] || continue
    boot "$release" large -cpu qemu64,+rdrand,vendor=GenuineIntel -smp 4,sockets=2 -m 8G \
        -object memory-backend-ram,id=a,size=4G -numa node,memdev=a,cpus=0-1 \
        -object memory-backend-ram,id=b,size=4G -numa node,memdev=b,cpus=2-3
done
