# shellcheck shell=sh
# shellcheck disable=SC2034
# Sets what no configuration file can: at boot with no arguments, and from udev with SUBSYSTEM and DEVICE.

kt_event=${1-}
kt_device=${2-}

# Always succeeds, so that a device which refuses a setting does not fail the boot. The next plan reports it.
kt_replay_end() { exit 0; }
