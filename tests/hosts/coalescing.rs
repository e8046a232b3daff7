//! Coalescing on drivers that care about its order. Neither can be emulated, so a stand-in ethtool has their rules.

use crate::lab::{Fleet, Host, Shell};

const MLX5: &str = "mlx5_core on on 8";
const I40E: &str = "i40e on off 50";
const APPLY: &[&str] = &["apply", "site.yaml", "--yes"];

/// A host whose one NIC, ens1, starts in `state`.
fn fleet_with(state: &str) -> Fleet {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    let driver = state.split(' ').next().unwrap();
    host.stand_in("ethtool", include_str!("stand_ins/coalescing-ethtool.sh"));
    host.replace_directory("/sys/class/net", &[]);
    host.sh(&format!(
        "nic=/sys/class/net/ens1; mkdir -p $nic/device /run/{driver}; ln -s /run/{driver} $nic/device/driver
        echo 02:00:00:00:00:01 >$nic/address; echo INTERFACE=ens1 >$nic/uevent"
    ));
    set(host, state);
    fleet
}

fn set(host: Host, state: &str) {
    host.write("/run/coalescing/ens1", format!("{state}\n"));
}

fn state(host: Host) -> String {
    host.read("/run/coalescing/ens1")
}

fn want(fleet: &Fleet, coalesce: &str, rollout: &str) {
    let tuning = format!("{{name: NIC, ethtool: [{{match: {{name: ens1}}, coalesce: {{{coalesce}}}}}]}}");
    fleet.files.write("site.yaml", format!("name: site\ntunings: [{tuning}]\nrollout: {{{rollout}}}\n"));
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_mode_and_a_delay_are_undone_set_replayed_and_rolled_back() {
    for (stock, coalesce, tuned) in [
        (MLX5, "rx-usecs: 32, adaptive-rx: off", "mlx5_core off on 32"),
        // The delay is right already, until the mode changes.
        (MLX5, "adaptive-rx: off, rx-usecs: 8", "mlx5_core off on 8"),
        ("mlx5_core off on 20", "rx-usecs: 32, cqe-mode-rx: off", "mlx5_core off off 32"),
        (I40E, "rx-usecs: 8, adaptive-rx: off", "i40e off off 8"),
        ("i40e off off 50", "adaptive-rx: on, rx-usecs: 8", "i40e on off 8"),
    ] {
        let fleet = fleet_with(stock);
        let host = fleet.host(1);
        let has_tuned = format!("health: {{remote: grep -vx '{tuned}' /run/coalescing/ens1}}");
        want(&fleet, coalesce, &has_tuned);
        fleet.kerntune(APPLY).exits(1).stdout_has("rolled back").stdout_has("health");
        assert_eq!(state(host), stock, "undoing {coalesce}");

        want(&fleet, coalesce, "");
        fleet.kerntune(APPLY).succeeds();
        assert_eq!(state(host), tuned);

        set(host, stock);
        host.sh("sh /etc/kerntune-replay.sh");
        assert_eq!(state(host), tuned, "at boot");

        fleet.kerntune(&["rollback", "--all", "--yes"]).succeeds();
        assert_eq!(state(host), stock, "rolling back {coalesce}");
    }
}
