# shellcheck shell=sh

# kt_benchmark SECONDS COMMAND: run COMMAND, passed through a pipe so that no process list shows it. The host itself
# sends SIGTERM at the limit, even if the controller is gone.
kt_benchmark() {
    # shellcheck disable=SC2016
    printf '%s\n' "$2" | timeout "$1" sh -c 'eval "$(cat)" </dev/null' 2>&1
}
