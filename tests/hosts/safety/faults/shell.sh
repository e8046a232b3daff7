#!/bin/sh
# The stand-in for `sh`, which reads inject.sh first. It runs a login's scripts, and the undo that a run has saved.
# shellcheck disable=SC1090,SC1091,SC2016
export FAULTS=/dev/shm/faults
case ${1-} in
'')
    export FAULT_LOGIN=$$ FAULT_SSHD=$PPID
    . "$FAULTS/inject.sh"
    . /dev/stdin
    ;;
/var/lib/kerntune/*) exec /bin/sh -c '. "$FAULTS/inject.sh"; . "$0"' "$@" ;;
*) exec /bin/sh "$@" ;;
esac
