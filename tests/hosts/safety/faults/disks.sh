# shellcheck shell=sh
# Puts all that a run can store on three small file systems, which are quick to fill and to read whole.
mkdir /run/etc
mount -t tmpfs -o mode=755,size=2m tmpfs /run/etc
cd /etc || exit
find . -maxdepth 1 ! -type d -exec cp -a -t /run/etc {} +
for path in alternatives/awk default grub.d iproute2 ssh; do
    [ ! -e $path ] || cp -a --parents $path /run/etc
done
mount --bind /run/etc /etc
mkdir -p /etc/sysctl.d /etc/modprobe.d /etc/modules-load.d /etc/udev/rules.d /etc/systemd/system
mount -t tmpfs -o mode=755,size=3m tmpfs /var/lib
mount -o remount,size=1m /boot
