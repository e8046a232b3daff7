# shellcheck shell=sh
# Prints a host's network, its stored files, and the runs that it has as applied.
grep -rs --exclude-dir=neigh '' /proc/sys/net/core /proc/sys/net/ipv4 /sys/kernel/mm || :
printf '%s\n' 'link show' 'address show' 'route show table all' | ip -details -oneline -batch -
# The kernel numbers a queue's qdisc anew each time.
tc qdisc show | sed 's/ 8[0-9a-f]\{3\}: / /' | sort
ethtool -k eth0
find /etc /boot /var/lib /run/systemd /run/modprobe.d -name history -prune -o -name 'turn.*' -o -name .filler -o \
    ! -type d -printf '%p %m %u %l\n' -type f -exec cksum {} + 2>/dev/null | sort
cat /var/lib/kerntune/history/*.outcome 2>/dev/null | grep -cx applied || :
