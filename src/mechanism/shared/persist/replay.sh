# shellcheck shell=sh
# shellcheck disable=SC2034
# Sets what no configuration file can: at boot with no arguments, and from udev with SUBSYSTEM and DEVICE.

kt_event=${1-}
kt_device=${2-}

# A device that cannot take a setting is for a plan to report, not for a boot to fail on.
kt_replay_end() { exit 0; }
