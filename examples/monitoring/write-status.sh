#!/bin/sh
# write-status.sh FILE.prom [ARGUMENT...]: write `kerntune status` for node_exporter's textfile collector.
set -u
file=$1
shift

# The collector must never see half a file, so it is written under another suffix and then renamed.
kerntune status --format prometheus "$@" >"$file.new"
# Exit code 4 means that some hosts could not be read, which the gauges say. After any other failure the old file
# stays, and its timestamp raises the alert.
case $? in
0 | 4) mv "$file.new" "$file" ;;
*) rm -f "$file.new" && exit 1 ;;
esac
