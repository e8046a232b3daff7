#!/bin/sh
# systemctl for services whose program is a copy of sleep in /usr/local/sbin. It agrees to all else.
for word; do
    case $word in
    -*) ;;
    *.service) name=${word%.service} ;;
    *) verb=$word ;;
    esac
done
[ -x "/usr/local/sbin/${name-}" ] && [ -n "${name-}" ] || exit 0
mask=/run/systemd/system/$name.service
find_process() { process=$(grep -lsx "$name" /proc/[0-9]*/comm) && process=${process%/comm}; }

case $verb in
mask) ln -sf /dev/null "$mask" ;;
unmask) rm -f "$mask" ;;
is-active) find_process ;;
stop | kill)
    ! find_process || kill "${process##*/}"
    while find_process; do sleep 0.05; done
    ;;
start | start-anyway)
    [ "$verb" != start ] || { [ ! -L "$mask" ] && [ ! -L "/etc/systemd/system/$name.service" ]; } || exit 1
    ! find_process || exit 0
    /usr/bin/setsid -f "/usr/local/sbin/$name" infinity </dev/null >/dev/null 2>&1
    until find_process; do sleep 0.05; done
    echo "0::/system.slice/$name.service" >"/dev/shm/$name.cgroup"
    mount --bind "/dev/shm/$name.cgroup" "$process/cgroup"
    ;;
esac
