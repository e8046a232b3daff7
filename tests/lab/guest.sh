#!/usr/bin/env bash
# A Debian test guest with a stock kernel and a real bootloader, under QEMU's software emulation.
#
#   guest.sh NAME build         make the image, unless it is cached (needs root)
#   guest.sh NAME up [ARG...]   boot a fresh copy and wait for SSH; ARGs go to QEMU
#   guest.sh NAME ssh [CMD...]  log in as root
#   guest.sh NAME await [ID]    wait for SSH on a boot whose id is not ID, and print its id
#   guest.sh NAME down          stop the guest and drop its changes
#
# NAME      x86-grub, x86-tuned, x86-efi, arm64, s390x or ppc64le
# LAB_RUN   directory for ssh_config (host "guest"), console.log and the monitor socket
# LAB_PORT  SSH port on 127.0.0.1 (22860)
# LAB_CPU   on s390x, z13 or z14 instead of z15
set -euo pipefail

die() { echo "guest: $*" >&2; exit 1; }
(($# >= 2)) || die "usage: guest.sh NAME build|up|ssh|await|down"
name=$1 action=$2
shift 2

here=$(dirname "$(realpath "$0")")
cache=${XDG_CACHE_HOME:-$HOME/.cache}/kerntune-lab
run=$(realpath -m "${LAB_RUN:-$cache/run-$name}")
port=${LAB_PORT:-22860}
PATH=$cache/qemu/bin:$PATH:/usr/sbin:/sbin

# $qemu is enough for an image's first boot; $devices are added for tests.
# The NICs that do not carry SSH are there to be tuned, and wired only to each other.
case $name in
x86-grub | x86-tuned | x86-efi)
    family=x86_64 disk=virtio-blk-pci,addr=1 nic=virtio-net-pci,addr=2,romfile=
    # Without x2apic, QEMU has crashed while a PCI device was being remapped, and early boots have hung.
    qemu=(qemu-system-x86_64 -M 'q35,smm=off,sata=off,smbus=off,i8042=off' -cpu 'qemu64,-svm,+rdrand,+x2apic' -m 1G)
    devices=(-device 'intel-iommu,intremap=on,eim=on' -acpitable "file=$run/idle.aml"
        -netdev 'hubport,id=a,hubid=0' -device 'e1000e,netdev=a,addr=3,romfile='
        -netdev 'hubport,id=b,hubid=0' -device 'vmxnet3,netdev=b,addr=4,romfile='
        -netdev 'hubport,id=c,hubid=0' -device 'igb,netdev=c,addr=6'
        -device 'pcie-root-port,id=spare,addr=7,chassis=1' # empty, for a NIC to be added to
        -device 'i6300esb,addr=5' -action watchdog=reset
        -no-reboot) # a new QEMU boots seconds sooner than one that has the last boot's translated code to discard
    [[ $name != x86-efi ]] || devices+=(
        -drive 'if=pflash,format=raw,file=/usr/share/OVMF/OVMF_CODE_4M.fd,readonly=on'
        -drive "if=pflash,format=raw,file=$run/efi-variables")
    ;;
arm64)
    family=arm64 disk=nvme,serial=lab nic=virtio-net-pci,romfile=
    # A server's CPU from before pointer authentication, which is slow to emulate.
    qemu=(qemu-system-aarch64 -M 'virt,gic-version=3' -cpu neoverse-n1 -m 1G)
    devices=(-drive 'if=pflash,format=raw,file=/usr/share/AAVMF/AAVMF_CODE.fd,readonly=on'
        -drive "if=pflash,format=raw,file=$run/efi-variables"
        -boot 'menu=on,splash-time=0' -device virtio-rng-pci -no-reboot)
    ;;
s390x)
    family=ibm disk=virtio-blk-ccw nic=virtio-net-ccw
    cpu=${LAB_CPU:-max}
    # That machine type, less the features that emulation lacks.
    [[ $cpu != z1[34] ]] || cpu+=-base,vx=on,zpci=on,aen=on,ais=on$(printf ',%s=off' \
        k{l,i}md-sha-1 {km,kmc,kmac}-{dea,tdea-128,tdea-192} dateh2 dfp{,pc,zc,hp} tsi sema eec \
        cmpsceh pfpo opc emon parseh hfpue hfpm nonqks csske asnlxr gen13ptff tods)
    qemu=(qemu-system-s390x -M s390-ccw-virtio -cpu "$cpu" -m 1G -device virtio-rng-ccw)
    # A zPCI function, so that an IOMMU group exists.
    devices=(-device 'zpci,uid=1,fid=1,target=pcinic' -netdev 'hubport,id=void,hubid=0'
        -device 'virtio-net-pci,id=pcinic,netdev=void,romfile=,disable-legacy=on,iommu_platform=on')
    ;;
ppc64le)
    family=ibm disk=virtio-blk-pci nic=virtio-net-pci
    qemu=(qemu-system-ppc64 -cpu power10 -m 2G -device virtio-rng-pci
        -M 'pseries,cap-cfpc=broken,cap-sbbc=broken,cap-ibs=broken,cap-ccf-assist=off')
    # Linux tells the hypervisor of a panic. PowerVM then lets it reboot, and QEMU by default exits.
    devices=(-action panic=none)
    ;;
*) die "unknown guest: $name" ;;
esac
qemu+=(-accel 'tcg,thread=multi' -nodefaults -display none)
disk+=,drive=disk,bootindex=1

# An image is named after its recipe, so a changed recipe is built afresh.
recipe=$(cat "$here"/image/{common.sh,"$family.sh",tools/*} | sha256sum)
image=$cache/images/$name-${recipe::12}

build() {
    mkdir -p "$cache/images"
    exec 9>"$cache/images/$name.lock"
    flock 9
    flock "$cache/qemu.lock" "$here/backport-qemu.sh" "$cache/qemu"
    [[ ! -d $image ]] || return 0
    ((EUID == 0)) || die "building an image needs root"
    rm -rf --one-file-system "$cache/images/$name"-*
    mkdir "$image.new"
    echo "guest: building $name; its log is $image.new/build.log" >&2
    # Its own namespaces, so that a build that is cut off leaves no process and no mount.
    if ! (cd "$image.new" && timeout --foreground --signal=KILL 2400 unshare --pid --kill-child --mount-proc \
        bash "$here/image/$family.sh" "$name" "${qemu[@]}" -device "$disk" </dev/null &>build.log 9>&-); then
        tail -n 40 "$image.new/build.log" >&2
        die "could not build $name"
    fi
    mv "$image.new" "$image"
    echo "guest: built $name in $SECONDS s" >&2
}

# The pid file counts only while it names this run's power_on.
running() { [[ -s $run/pid ]] && grep -qsaF "$run/pid" "/proc/$(<"$run/pid")/cmdline"; }

# power_on PID-FILE QEMU..., as the leader of a session. Starts QEMU again after a reset, and only then:
# a guest that has stopped must stay lost.
power_on() {
    echo $$ >"$1"
    # Boots take the longest, so where the kernel shares time out by session, this one gets more than the fleet's.
    echo -10 2>/dev/null >/proc/self/autogroup
    local added run=${1%/*}
    while mapfile -t added <"$run/added" && "${@:2}" "${added[@]}"; do
        [[ $* == *' -no-reboot '* ]] || break
        ! grep -qa 'reboot: Power down' "$run/console.log" || break
    done
}

# A login is slow under emulation, so the tests' commands share one. kerntune makes its own.
shared=(-F "$run/ssh_config" -o ControlMaster=auto -o "ControlPath=$run/login" -o ControlPersist=yes)

await() {
    local id
    # A reset leaves the shared connection open, and silent.
    ssh "${shared[@]}" -O exit guest 2>/dev/null || :
    while ((SECONDS < 400)); do
        running || die "QEMU has exited; see $run/console.log: $(tail -n 5 "$run/qemu.log")"
        # A connection made too early hangs, so give up on it soon; less so on a slow machine.
        id=$(timeout 60 ssh -nF "$run/ssh_config" -o "ConnectTimeout=$((2 + SECONDS / 30))" \
            -o ServerAliveInterval=5 guest cat /proc/sys/kernel/random/boot_id 2>/dev/null) || id=
        if [[ $id && $id != "${1:-}" ]]; then
            echo "$id"
            return
        fi
        sleep 0.3
    done
    die "no SSH on a new boot after $SECONDS s; see $run/console.log"
}

up() {
    [[ -d $image ]] || die "no image: run build first"
    ! running || die "already running"
    mkdir -p "$run"
    echo "[127.0.0.1]:$port $(<"$image/host_key.pub")" >"$run/known_hosts"
    cat >"$run/ssh_config" <<END
Host guest
    HostName 127.0.0.1
    Port $port
    User root
    IdentityFile "$image/key"
    IdentitiesOnly yes
    UserKnownHostsFile "$run/known_hosts"
    BatchMode yes
    ConnectTimeout 10
END
    [[ $family != x86_64 ]] || iasl -p "$run/idle" "$here/idle-states.asl" >/dev/null
    [[ $name != x86-efi ]] || cp /usr/share/OVMF/OVMF_VARS_4M.fd "$run/efi-variables"
    [[ $name != arm64 ]] || cp --sparse=always /usr/share/AAVMF/AAVMF_VARS.fd "$run/efi-variables"
    qemu-img create -q -f qcow2 -F raw -b "$image/disk.img" "$run/changes.qcow2"
    rm -f "$run/pid"
    : >"$run/added"
    : >"$run/console.log"
    setsid -f bash -c "$(declare -f power_on)"'; power_on "$@"' guest "$run/pid" \
        "${qemu[@]}" -smp 2 "${devices[@]}" -monitor "unix:$run/monitor,server=on,wait=off" \
        -chardev "file,id=console,path=$run/console.log,append=on" -serial chardev:console \
        -drive "if=none,id=disk,format=qcow2,file=$run/changes.qcow2,cache=unsafe" -device "$disk" \
        -netdev "user,id=ssh,restrict=on,hostfwd=tcp:127.0.0.1:$port-:22" \
        -device "$nic,netdev=ssh,mac=52:54:00:00:00:01" "$@" </dev/null &>"$run/qemu.log"
    trap down EXIT
    until [[ -s $run/pid ]] || ((SECONDS > 30)); do sleep 0.1; done
    await >/dev/null
    trap - EXIT
    echo "guest: $name is up after $SECONDS s: ssh -F $run/ssh_config guest" >&2
}

down() {
    while running; do
        kill -KILL -- "-$(<"$run/pid")" || :
        sleep 0.1
    done
    rm -f "$run/changes.qcow2"
}

case $action in
build) build ;;
up) up "$@" ;;
ssh) exec ssh "${shared[@]}" -o ServerAliveInterval=20 guest "$@" ;;
await) await "$@" ;;
down) down ;;
*) die "unknown action: $action" ;;
esac
