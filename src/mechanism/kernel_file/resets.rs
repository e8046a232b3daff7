//! What a write to a kernel file is known to do to other files, and which files it could reach at all. Paths are
//! canonical. Sources are in Linux 6.12.

use super::left_out::is_left_out;
use super::paths::{beside, file_name};
use super::table::{self, Cost};
use crate::base::glob::{self, matches_any};
use crate::base::secret::is_secret_key;

pub const IP_FORWARD: &str = "/proc/sys/net/ipv4/ip_forward";
const CPUS: &str = "/sys/devices/system/cpu";

/// The IPv6 keys that a write to `all` copies to every interface. net/ipv6/addrconf.c
const COPIED_FROM_ALL: [&str; 5] =
    ["forwarding", "force_forwarding", "disable_ipv6", "ignore_routes_with_linkdown", "addr_gen_mode"];

/// Files that a write sets along with its own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reset {
    pub pattern: String,
    /// `None` if that depends on more than the write.
    pub value: Option<String>,
}

/// A key of one interface, or of `all` or `default`: /proc/sys/net/FAMILY/TABLE/SCOPE/KEY.
#[derive(Clone, Copy)]
pub struct InterfaceKey<'p> {
    pub family: &'p str,
    pub table: &'p str,
    pub scope: &'p str,
    pub key: &'p str,
}

impl<'p> InterfaceKey<'p> {
    pub fn of(path: &'p str) -> Option<Self> {
        let (family, rest) = path.strip_prefix("/proc/sys/net/")?.split_once('/')?;
        let (table @ ("conf" | "neigh"), rest) = rest.split_once('/')? else { return None };
        let (scope, key) = rest.split_once('/').filter(|(_, key)| !key.contains('/'))?;
        Some(Self { family, table, scope, key })
    }

    pub fn path(self) -> String {
        format!("/proc/sys/net/{}/{}/{}/{}", self.family, self.table, self.scope, self.key)
    }

    /// `None` for `all` and `default`.
    pub fn interface(self) -> Option<&'p str> {
        Some(self.scope).filter(|scope| !["all", "default"].contains(scope))
    }
}

/// What changing the file to `value` resets. A pattern may also match the file itself.
pub fn of(path: &str, value: &str) -> Vec<Reset> {
    let reset =
        |pattern: &str, value: Option<&str>| Reset { pattern: pattern.into(), value: value.map(Into::into) };
    let unknown = |names: &[&str]| Vec::from_iter(names.iter().map(|name| reset(&beside(path, name), None)));
    if let Some(key) = InterfaceKey::of(path) {
        let everywhere = InterfaceKey { scope: "*", ..key }.path();
        return match (key.family, key.scope) {
            ("ipv6", "all") if COPIED_FROM_ALL.contains(&key.key) => vec![reset(&everywhere, Some(value))],
            // An interface follows until its own key is written. devinet_copy_dflt_conf, neigh_copy_dflt_parms
            (_, "default") if key.family == "ipv4" || key.table == "neigh" => vec![reset(&everywhere, None)],
            _ => vec![],
        };
    }
    match (path, file_name(path)) {
        // net/ipv4/devinet.c, inet_forward_change
        (IP_FORWARD, _) => vec![
            reset("/proc/sys/net/ipv4/conf/*/forwarding", Some(value)),
            reset("/proc/sys/net/ipv4/conf/all/accept_redirects", Some(if value == "0" { "1" } else { "0" })),
        ],
        // kernel/watchdog.c, proc_watchdog_common
        ("/proc/sys/kernel/watchdog", _) => {
            vec![reset("/proc/sys/kernel/[ns][mo]*_watchdog", Some(value).filter(|value| *value == "0"))]
        }
        // drivers/cpufreq/amd-pstate.c, amd_pstate_epp_update_limit, and intel_pstate.c, intel_pstate_hwp_set
        (_, "scaling_governor") => {
            let preference = beside(path, "energy_performance_preference");
            vec![reset(&preference, Some(value).filter(|value| *value == "performance"))]
        }
        // block/blk-mq-sched.c, blk_mq_init_sched
        (_, "scheduler") if path.starts_with("/sys/block/") => {
            unknown(&["nr_requests", "wbt_lat_usec", "iosched/*"])
        }
        _ => Vec::from_iter(table::row(path).zeroes.map(|other| reset(other, Some("0")))),
    }
}

/// The resets with a known value that a line of sysctl.d makes. IPv4 forwarding starts off, and a write that does
/// not change it does nothing. Of two files that zero each other, the one that is 0 is not in force.
pub fn at_boot(path: &str, value: &str) -> impl Iterator<Item = (String, String)> + use<> {
    let path = table::canonical(path);
    let is_idle = value == "0" && (path == IP_FORWARD || table::row(&path).zeroes.is_some());
    let resets = if is_idle { vec![] } else { of(&path, value) };
    resets.into_iter().filter_map(|reset| Some((reset.pattern, reset.value?)))
}

/// Whether a file is a setting of IP itself, which may act on interfaces, addresses and routes. TCP's and UDP's do not.
pub fn is_of_ip(path: &str) -> bool {
    matches_any("/proc/sys/net/ipv[46]/*", path) && !matches_any("*/ipv4/tcp_* */ipv4/udp_*", path)
}

/// The patterns of the files that a write to this one might move.
pub fn neighbours(path: &str) -> Vec<String> {
    // Reading stat_refresh runs work on every CPU, and opening binfmt_misc mounts it.
    const VM: &[&str] = &["[!s]*", "s[!t]*", "stat_interval"];
    const FS: &[&str] = &["[!b]*", "[!b]*/*"];
    let below =
        |root: &str, patterns: &[&str]| Vec::from_iter(patterns.iter().map(|it| format!("{root}/{it}")));
    match Vec::from_iter(path.split('/').skip(1))[..] {
        ["proc", "sys", "net", family, _, ..] => {
            let is_shallow = family == "ipv4" && !is_of_ip(path);
            below(
                &format!("/proc/sys/net/{family}"),
                if is_shallow { &["*"] } else { &["*", "*/*", "*/*/*"] },
            )
        }
        ["proc", "sys", "net", _] => below("/proc/sys/net/netfilter", &["*"]),
        ["proc", "sys", "fs", ..] => below("/proc/sys/fs", FS),
        ["proc", "sys", "vm", ..] => below("/proc/sys/vm", VM),
        ["proc", "sys", family, ..] => below(&format!("/proc/sys/{family}"), &["*", "*/*"]),
        // mm/khugepaged.c, set_recommended_min_free_kbytes
        ["sys", "kernel", "mm", "transparent_hugepage", ..] => below("/proc/sys/vm", VM),
        ["sys", "block", disk, "queue", ..] => {
            below(&format!("/sys/block/{disk}/queue"), &["*", "iosched/*"])
        }
        ["sys", "devices", "system", "cpu", _, "cpufreq", ..]
        | ["sys", "devices", "system", "cpu", "cpufreq" | "intel_pstate" | "amd_pstate", ..] => {
            frequency_settings()
        }
        _ => vec![],
    }
}

pub fn frequency_settings() -> Vec<String> {
    let files = ["scaling_governor", "energy_performance_preference", "scaling_m??_freq", "boost"];
    let each = files.map(|file| format!("{CPUS}/cpu*/cpufreq/{file}"));
    let shared = ["cpufreq/boost", "intel_pstate/no_turbo", "intel_pstate/m??_perf_pct"];
    each.into_iter().chain(shared.map(|file| format!("{CPUS}/{file}"))).collect()
}

/// Whether a file keeps its value unless something is changed, and takes an earlier value back.
pub fn can_be_put_back(path: &str) -> bool {
    // `diff` leaves these two out because other settings decide them, which is the reason to watch them.
    let is_derived = matches_any("/proc/sys/net/ipv6/conf/*/mtu */tcp_allowed_congestion_control", path);
    // The kernel counts surplus pages into a pool's size, and those come and go.
    let is_pool = glob::matches("*/nr_hugepages*", path);
    let is_setting = !is_secret_key(path) && (is_derived || !is_left_out(path));
    is_setting && !is_pool && !matches!(table::row(path).cost, Cost::OneWayAt(_))
}
