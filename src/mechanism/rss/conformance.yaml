# The cases of the conformance test and the fault test. tests/hosts/lab/cases.rs describes the keys.
# A veth has no RSS, so ethtool is a stand-in on rss0, with the kernel's rule: a table that was set keeps its queues.
cases:
  - name: queues
    tuning: {ethtool: [{match: {name: rss0}, rss: {queues: 2}}]}
    stored_as: rss
    furnish: &stand_in |
      add_veth rss0 1
      put 4 /dev/shm/rss/channels
      put default /dev/shm/rss/table
      put sd /dev/shm/rss/udp4 /dev/shm/rss/udp6
      put sdfn /dev/shm/rss/tcp4 /dev/shm/rss/tcp6
      cat >/usr/local/sbin/ethtool <<'END'
      #!/bin/sh
      case $1:${2-} in -[xXnNlL]:rss0) ;; *) exec /usr/sbin/ethtool "$@" ;; esac
      cd /dev/shm/rss || exit
      read -r channels <channels
      read -r table <table
      refuse() { echo "netlink error: Invalid argument" >&2; exit 1; }
      case $1 in
      -l) printf 'Pre-set maximums:\nCombined:\t8\nCurrent hardware settings:\nCombined:\t%s\n' "$channels" ;;
      -L) [ "$table" = default ] || [ "${table##* }" -lt "$4" ] || refuse; echo "$4" >channels ;;
      -x)
          [ "$table" != default ] || table=$(seq -s ' ' 0 $((channels - 1)))
          echo "RX flow hash indirection table for rss0 with $channels RX ring(s):"
          printf '    0: %s\nRSS hash key:\nOperation not supported\n' "$table"
          ;;
      -X)
          case $3 in
          default) table=default ;;
          equal) table=$(seq -s ' ' 0 $(($4 - 1))) ;;
          weight) shift 3; table=$(echo "$@" | awk '{ for (q = 1; q <= NF; q++) while ($q--) print q - 1 }' | xargs) ;;
          esac
          [ "$table" = default ] || [ "${table##* }" -lt "$channels" ] || refuse
          echo "$table" >table
          ;;
      -n)
          printf '%s flows use these fields for computing Hash flow key:\nIP SA\nIP DA\n' "$4"
          ! grep -q fn "$4" || printf 'L4 bytes 0 & 1 [TCP/UDP src port]\nL4 bytes 2 & 3 [TCP/UDP dst port]\n'
          ;;
      -N) case $5 in sd | sdfn) echo "$5" >"$4" ;; *) refuse ;; esac ;;
      esac
      END
      chmod 755 /usr/local/sbin/ethtool
    read: cat /dev/shm/rss/table
    expected: 0 1
    drift: ethtool -X rss0 default
    diff: rss queues

  - name: hash
    tuning: {ethtool: [{match: {name: rss0}, rss: {hash: {udp4: fnsd}}}]}
    stored_as: rss
    repeats_a_step: true
    furnish: *stand_in
    read: cat /dev/shm/rss/udp4
    expected: sdfn
    drift: ethtool -N rss0 rx-flow-hash udp4 sd
    diff: rss udp4
