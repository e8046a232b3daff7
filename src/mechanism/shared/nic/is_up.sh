# shellcheck shell=sh

kt_is_up() {
    read -r kt_flags 2>/dev/null <"/sys/class/net/$1/flags" && [ $((kt_flags & 1)) = 1 ]
}
