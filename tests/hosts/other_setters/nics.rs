//! Hooks, ifupdown's options and networkd, against ethtool settings and MTUs.

use super::Effect::{Blocks, Decides, MayWin, Suspect, Unnamed};
use super::{bare_fleet, check, effect, enable};
use crate::lab::Shell;

const GRO: &str = "ethtool: [{match: {name: eth0}, features: {gro: on}}]";
const DISPATCHED: &str = "/etc/NetworkManager/dispatcher.d/20-nic";
const ROUTABLE: &str = "/etc/networkd-dispatcher/routable.d/50-nic";
const IF_UP: &str = "/etc/network/if-up.d/nic";
const INTERFACES: &str = "/etc/network/interfaces";
const RC_LOCAL: &str = "/etc/rc.local";
const GRO_OFF: &str = "#!/bin/sh\nethtool -K eth0 gro off\n";

#[test]
#[ignore = "needs root: tests/run"]
fn a_hook_blocks_only_if_it_runs_at_boot() {
    check(
        &bare_fleet(),
        GRO,
        &[
            (DISPATCHED, GRO_OFF, Blocks),
            (ROUTABLE, GRO_OFF, Blocks),
            (IF_UP, GRO_OFF, Blocks),
            (RC_LOCAL, GRO_OFF, Blocks),
            (RC_LOCAL, "#!/bin/sh\nethtool -K eth0 gro on\n", Decides),
            (RC_LOCAL, "ethtool -K eth0 gro off\n", Unnamed),
            (DISPATCHED, "ethtool -K eth0 gro off\n", Unnamed),
            ("/etc/network/if-up.d/nic.bak", GRO_OFF, Unnamed),
            ("/etc/NetworkManager/dispatcher.d/20-nic.rpmsave", GRO_OFF, Unnamed),
            ("/etc/networkd-dispatcher/off.d/nic", GRO_OFF, Unnamed),
            ("/etc/sysconfig/network-scripts/ifcfg-eth0", "ETHTOOL_OPTS=\"-K eth0 gro off\"\n", Blocks),
            ("/etc/sysconfig/network-scripts/ifcfg-eth0.bak", "ETHTOOL_OPTS=\"-K eth0 gro off\"\n", Unnamed),
        ],
    );
}

#[test]
#[ignore = "needs root: tests/run"]
fn the_conditions_of_a_hook_are_followed() {
    let on_action = |action| {
        format!(
            "#!/bin/bash\nIF=$1\nif [[ \"$IF\" == eth* && \"$2\" = \"{action}\" ]]; then\n  /sbin/ethtool -K \"${{IF}}\" \\\n gro off >/dev/null 2>&1\nfi\n"
        )
    };
    let on_nic =
        |nic| format!("#!/bin/sh\n[ \"$IFACE\" = {nic} ] || exit 0\nethtool --offload $IFACE gro off\n");
    check(
        &bare_fleet(),
        GRO,
        &[
            (DISPATCHED, &on_action("up"), Blocks),
            (DISPATCHED, &on_action("down"), Unnamed),
            (IF_UP, &on_nic("eth0"), Blocks),
            (IF_UP, &on_nic("eth1"), Unnamed),
            (ROUTABLE, "#!/bin/sh\ncase $IFACE in\nlo) ;;\n*) ethtool -K $IFACE gro off ;;\nesac\n", Blocks),
            (
                RC_LOCAL,
                "#!/bin/sh\n# ethtool -K eth0 gro off\nethtool -k eth0\nethtool -K eth0 lro off\n",
                Unnamed,
            ),
            (RC_LOCAL, "#!/bin/sh\nexit 0\nethtool -K eth0 gro off\n", Unnamed),
            (RC_LOCAL, "#!/bin/sh\nif [ -e /etc/slow ]; then ethtool -K eth0 gro off; fi\n", MayWin),
            (RC_LOCAL, "#!/bin/sh\nethtool -K eth0 gro $(cat /etc/gro)\n", MayWin),
            (RC_LOCAL, "#!/bin/sh\nSTATE=off\nethtool -K eth0 gro $STATE\n", MayWin),
            (RC_LOCAL, "#!/bin/sh\nfor f in gro tso; do ethtool -K eth0 $f off; done\n", Suspect),
        ],
    );
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_hook_counts_as_far_as_its_manager_runs_it() {
    let fleet = bare_fleet();
    let hook = "#!/bin/sh\nethtool -K $1 gro off\n";
    fleet.sh(1, "mkdir -p /run/systemd/system");
    check(&fleet, GRO, &[(DISPATCHED, hook, Unnamed)]);
    enable(&fleet, "NetworkManager.service");
    fleet.sh(1, "mkdir -p /run/NetworkManager/devices");
    check(&fleet, GRO, &[(DISPATCHED, hook, MayWin)]);
    fleet.sh(1, "echo managed=true >/run/NetworkManager/devices/$(cat /sys/class/net/eth0/ifindex)");
    check(&fleet, GRO, &[(DISPATCHED, hook, Blocks)]);

    fleet.host(1).write(DISPATCHED, hook);
    fleet.sh(1, &format!("chmod 777 {DISPATCHED}"));
    assert_eq!(effect(&fleet, "site.yaml", DISPATCHED).0, Suspect);
}

#[test]
#[ignore = "needs root: tests/run"]
fn the_options_of_ifupdown_are_read() {
    let fleet = bare_fleet();
    check(
        &fleet,
        GRO,
        &[
            (INTERFACES, "auto eth0\niface eth0 inet dhcp\n    offload-gro off\n", Blocks),
            (
                INTERFACES,
                "iface eth0 inet dhcp\n  # offload-gro off\n  down ethtool -K eth0 gro off\n",
                Unnamed,
            ),
            (
                INTERFACES,
                "iface eth1 inet dhcp\n  offload-gro off\n  up ethtool -K $IFACE gro off\n",
                Unnamed,
            ),
        ],
    );
    let host = fleet.host(1);
    host.write(INTERFACES, "source /etc/network/interfaces.d/*.cfg\n");
    host.stand_in(
        "ethtool",
        r"printf 'Pre-set maximums:\nRX:\t4096\nCurrent hardware settings:\nRX:\t256\n'",
    );
    let stanza = "iface eth0 inet dhcp\n\thardware-dma-ring-rx 512\n";
    let cases = [
        ("/etc/network/interfaces.d/a.cfg", stanza, Blocks),
        ("/etc/network/interfaces.d/a.old", stanza, Unnamed),
    ];
    check(&fleet, "ethtool: [{match: {name: eth0}, rings: {rx: 1024}}]", &cases);
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_file_is_read_however_it_is_spaced() {
    let fleet = bare_fleet();
    let profile = "/etc/NetworkManager/system-connections/lan.nmconnection";
    let cases = [
        (RC_LOCAL, "#!/bin/sh\nethtool\t-K\teth0\tgro\toff\n", Blocks),
        (RC_LOCAL, "#!/bin/sh\nethtool \\\n  -K eth0 gro off\n", Blocks),
        (RC_LOCAL, "#!/bin/sh\n\"${ETHTOOL_BIN}\" -K eth0 gro off\n", Blocks),
        (INTERFACES, "auto eth0\r\niface\teth0 inet dhcp \r\n\tup ethtool\t-K $IFACE\tgro off \r\n", Blocks),
        (profile, "[connection]\ninterface-name = eth0\n[ethtool]\n feature-gro\t= false\n", Blocks),
        (profile, "[connection]\ninterface-name = eth1\n[ethtool]\nfeature-gro=false\n", Unnamed),
    ];
    check(&fleet, GRO, &cases);
    let network = "/etc/systemd/network/10-lan.network";
    let cases = [
        (network, "\u{feff}[Match]\r\nName=eth0\r\n[Link]\r\nMTUBytes\t= 1500 \r\n", Blocks),
        (network, "[Match]\nName=eth1 \\\n  eth0\n[Link]\nMTUBytes=1500\n", MayWin),
        (network, "[Match]\nName=eth0\nName=\nName=eth1\n[Link]\nMTUBytes=1500\n", Unnamed),
        (RC_LOCAL, "#!/bin/sh\nip link set eth0 \\\n  mtu 1500\n", Blocks),
        (INTERFACES, "auto eth0\niface eth0 inet dhcp\n\tup ip\tlink set eth0\tmtu\t1500\n", Blocks),
    ];
    check(&fleet, "link: {match: {name: eth0}, mtu: 9000}", &cases);
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_group_of_features_meets_its_members() {
    let fleet = bare_fleet();
    let wanting = |feature| format!("ethtool: [{{match: {{name: eth0}}, features: {{{feature}}}}}]");
    let running = |arguments| format!("#!/bin/sh\nethtool -K eth0 {arguments}\n");
    let profile = "/etc/NetworkManager/system-connections/lan.nmconnection";
    check(
        &fleet,
        &wanting("tx-tcp-segmentation: on"),
        &[
            (profile, "[connection]\ninterface-name=eth0\n[ethtool]\nfeature-tso=false\n", Blocks),
            (RC_LOCAL, &running("tso off"), Blocks),
            (RC_LOCAL, &running("sg off"), Blocks),
            (RC_LOCAL, &running("sg on tx-tcp6-segmentation off"), Unnamed),
        ],
    );
    check(
        &fleet,
        &wanting("tso: on"),
        &[
            (RC_LOCAL, &running("tx-tcp-segmentation off"), Blocks),
            (RC_LOCAL, &running("tx-tcp-segmentation on"), Unnamed),
            (RC_LOCAL, &running("tx-tcp-segmentation off; ethtool -K eth0 tso on"), Decides),
        ],
    );
}

#[test]
#[ignore = "needs root: tests/run"]
fn an_mtu_is_guarded_however_it_is_stated() {
    let fleet = bare_fleet();
    fleet.host(1).furnish("add_veth data0 1");
    let network =
        ("/etc/systemd/network/10-data.network", "[Match]\nName=data0\n[Link]\nMTUBytes=1500\n", Blocks);
    for sections in [
        "sysfs: {/sys/class/net/data0/mtu: 9000}",
        "sysfs: {/sys/class/net/data*/mtu: 9000}",
        "sysfs: {/sys/devices/virtual/net/data0/mtu: {at_least: 9000}}",
        "optional: true, link: {match: {name: data0}, mtu: 9000}",
    ] {
        check(&fleet, sections, &[network]);
    }
    enable(&fleet, "mtu.service");
    check(
        &fleet,
        "link: {match: {name: data0}, mtu: 9000}",
        &[
            network,
            (
                "/etc/systemd/network/10-data.link",
                "[Match]\nOriginalName=data0\n[Link]\nMTUBytes=1500\n",
                Decides,
            ),
            (RC_LOCAL, "#!/bin/sh\nip link set mtu 1500 dev data0 && true\n", Blocks),
            (IF_UP, "#!/bin/sh\n/sbin/ifconfig $IFACE mtu 1500\n", Blocks),
            (IF_UP, "#!/bin/sh\nip route add default dev data0 mtu 1500\n", Unnamed),
            ("/etc/systemd/system/mtu.service", "ExecStart=/sbin/ip link set data0 mtu 1500\n", Suspect),
        ],
    );
}
