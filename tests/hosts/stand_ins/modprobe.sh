#!/bin/sh
# modprobe and rmmod for a /sys/module of plain files. /usr/local/share/modules/NAME lists what a module needs, in order,
# and NAME.sh there is what loading it does besides. /run/modprobe.log gets a line for each load and unload.
shelf=/usr/local/share/modules
for name; do :; done
name=$(echo "$name" | tr - _)

if [ "${0##*/}" = rmmod ]; then
    echo "unload $name" >>/run/modprobe.log
    exec rm -r "/sys/module/$name"
fi
[ -e "$shelf/$name" ] || { echo "modprobe: FATAL: Module $name not found" >&2 && exit 1; }
for module in $(cat "$shelf/$name") "$name"; do
    if [ "$1" = -D ]; then
        echo "insmod /lib/modules/lab/$module.ko"
    elif [ ! -e "/sys/module/$module/initstate" ]; then
        options=$(sed -n "s/^options $module //p" /etc/modprobe.d/*.conf /run/modprobe.d/*.conf 2>/dev/null | xargs)
        echo "load $module${options:+ $options}" >>/run/modprobe.log
        mkdir -p "/sys/module/$module/parameters"
        echo live >"/sys/module/$module/initstate"
        for option in $options; do echo "${option#*=}" >"/sys/module/$module/parameters/${option%%=*}"; done
        [ ! -e "$shelf/$module.sh" ] || sh -e "$shelf/$module.sh" || exit
    fi
done
