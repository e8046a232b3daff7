//! Network managers and scripts, against qdiscs, RSS and the sizes of offloads.

use super::Effect::{Blocks, Decides, MayWin, Suspect, Unnamed};
use super::{bare_fleet, check, enable};
use crate::lab::Conformance;

const IF_UP: &str = "/etc/network/if-up.d/nic";
const INTERFACES: &str = "/etc/network/interfaces";
const NETWORK: &str = "/etc/systemd/network/10-lan.network";
const PROFILE: &str = "/etc/NetworkManager/system-connections/lan.nmconnection";
const RC_LOCAL: &str = "/etc/rc.local";
const CRON: &str = "/etc/cron.d/nic";

#[test]
#[ignore = "needs root: tests/run"]
fn whatever_sets_a_qdisc_later_blocks() {
    let fleet = bare_fleet();
    enable(&fleet, "NetworkManager.service");
    check(
        &fleet,
        "link: {match: {name: eth0}, qdisc: pfifo}",
        &[
            (NETWORK, "[Match]\nName=eth0\n[CAKE]\nBandwidth=1G\n", Blocks),
            (NETWORK, "[Match]\nName=eth1\n[CAKE]\n", Unnamed),
            (NETWORK, "[Match]\nName=eth0\n[QDisc]\nParent=clsact\n", Unnamed),
            (PROFILE, "[connection]\ninterface-name=eth0\n[tc]\n", Blocks),
            (PROFILE, "[connection]\ninterface-name=eth0\n", Unnamed),
            (RC_LOCAL, "#!/bin/sh\n/sbin/tc qdisc replace dev eth0 root fq\n", Blocks),
            (RC_LOCAL, "#!/bin/sh\ntc qdisc add dev eth0 clsact\ntc qdisc show dev eth0 root\n", Unnamed),
            (RC_LOCAL, "#!/bin/sh\ntc qdisc add dev $(nic) root fq\n", MayWin),
            (
                IF_UP,
                "#!/bin/sh\n[ \"$IFACE\" = eth0 ] || exit 0\ntc qdisc add dev \"$IFACE\" root htb\n",
                Blocks,
            ),
            (INTERFACES, "iface eth0 inet dhcp\n  post-up tc qdisc add dev $IFACE root htb\n", Blocks),
            (INTERFACES, "iface eth1 inet dhcp\n  post-up tc qdisc add dev eth1 root htb\n", Unnamed),
            (CRON, "@reboot root tc qdisc add dev eth0 root htb\n", Suspect),
        ],
    );
    check(
        &fleet,
        "link: {match: {name: eth0}, gso_max_size: 185000}",
        &[
            (PROFILE, "[connection]\ninterface-name=eth0\n[link]\ngso-max-size=30000\n", Blocks),
            (RC_LOCAL, "#!/bin/sh\nip link set dev eth0 gro_max_size 9000 gso_max_size 185000\n", Decides),
            (RC_LOCAL, "#!/bin/sh\nip link set dev eth0 gso_max_size 8000\n", Blocks),
            (INTERFACES, "iface eth0 inet dhcp\n  post-up ip link set dev eth0 gso_max_size 8000\n", Blocks),
        ],
    );
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_script_with_another_table_or_other_hash_fields_blocks() {
    let fleet = bare_fleet();
    fleet.host(1).furnish(&Conformance::of("rss").cases[0].furnish);
    check(
        &fleet,
        "ethtool: {match: {name: rss0}, rss: {queues: 2}}",
        &[
            (RC_LOCAL, "#!/bin/sh\nethtool -X rss0 equal 1\n", Blocks),
            (RC_LOCAL, "#!/bin/sh\nethtool -X rss0 equal 2\n", Decides),
            (RC_LOCAL, "#!/bin/sh\nethtool --set-rxfh-indir rss0 weight 1 2\n", Blocks),
            (RC_LOCAL, "#!/bin/sh\nethtool -X rss0 default\n", Blocks),
            (RC_LOCAL, "#!/bin/sh\nethtool -X rss0 hkey 6d:5a:6d:5a\n", Unnamed),
            ("/etc/sysconfig/network-scripts/ifcfg-rss0", "ETHTOOL_OPTS=\"-X ${DEVICE} equal 4\"\n", Blocks),
            (CRON, "@reboot root ethtool -X rss0 equal 1\n", Suspect),
        ],
    );
    check(
        &fleet,
        "ethtool: {match: {name: rss0}, rss: {hash: {udp4: sdfn}}}",
        &[
            (RC_LOCAL, "#!/bin/sh\nethtool -N rss0 rx-flow-hash udp4 sd\n", Blocks),
            (RC_LOCAL, "#!/bin/sh\nethtool -N rss0 rx-flow-hash udp4 fnsd\n", Decides),
            (RC_LOCAL, "#!/bin/sh\nethtool -N rss0 rx-flow-hash udp6 sd\n", Unnamed),
            (RC_LOCAL, "#!/bin/sh\nethtool -N rss0 flow-type udp4 dst-port 53 action 1\n", Unnamed),
        ],
    );
}
