# Runs a shell whose scripts see pipes, although the connection is a terminal. It is sent as one line.
# A terminal has one stream, so a script's standard error is held back, and printed once the script has ended.
# In a session of its own, the shell gets no SIGHUP, and a hook cannot reach the terminal to change its modes.
# shellcheck shell=sh disable=SC2154,SC2030,SC2031
export LC_ALL=C;
nl=$(printf '\nx');
nl=${nl%x};
{
    echo "$marker";
    setsid sh <&4 2>&1 >&3 3>&- 4<&- | while IFS= read -r line; do
        held=$held$line$nl;
        case $line in
        *kerntune-????????????????????????????????:end) printf %s "$older$held"; older=''; held=''; count=0 ;;
        *) [ $((count += 1)) -lt 500 ] || { older=$held; held=''; count=0; } ;;
        esac;
    done;
} 4<&2 3>&1 | cat
