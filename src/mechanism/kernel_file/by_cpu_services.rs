//! The distributions' services that choose a governor or an energy preference at boot. Nothing orders them before
//! kerntune's unit.

use super::paths::{beside, file_name};
use crate::base::glob;
use crate::mechanism::HostState;
use crate::mechanism::shared::boot_setters::applies::Applies;
use crate::mechanism::shared::boot_setters::config_lines::{CONFIG_LINES, ConfigLines};
use crate::mechanism::shared::boot_setters::{ACTIVE, BootSetters, Setter};
use crate::script::probe::Query;
use crate::script::shell::Library;

static SERVICES_PROBE: Library =
    Library { source: include_str!("by_cpu_services.sh"), needs: &[&ACTIVE, &CONFIG_LINES] };

const GOVERNOR: &str = "scaling_governor";
const GOVERNORS: &str = "scaling_available_governors";
const PREFERENCE: &str = "energy_performance_preference";
const BIAS: &str = "energy_perf_bias";

/// A file, and the options of `cpupower` and the variables of its service that set it. cpupower-frequency-set(1),
/// cpupower-set(1), tools/power/cpupower/cpupower-service.conf
const CPUPOWER: &[(&str, [&str; 2], &str)] = &[
    (GOVERNOR, ["-g", "--governor"], "GOVERNOR"),
    (BIAS, ["-b", "--perf-bias"], "PERF_BIAS"),
    (PREFERENCE, ["-e", "--epp"], "EPP"),
];
const CPUPOWER_FILES: [&str; 3] =
    ["/etc/sysconfig/cpupower", "/etc/default/cpupower", "/etc/cpupower-service.conf"];

struct CpuServices(ConfigLines);

pub fn query() -> Query {
    Query::Call(SERVICES_PROBE.call_bare("kt_probe_cpu_services"))
}

/// What `add_to` reads for the files of a pattern.
pub fn queries(pattern: &str) -> Vec<Query> {
    match file_name(pattern) {
        PREFERENCE | BIAS => vec![query()],
        name if glob::matches(name, GOVERNOR) => {
            let siblings = [PREFERENCE, GOVERNORS].map(|name| Query::Read(beside(pattern, name)));
            [&[query()], &siblings[..]].concat()
        }
        _ => vec![],
    }
}

pub fn add_to(setters: &mut BootSetters, path: &str, host: &HostState) {
    let file = file_name(path);
    if ![GOVERNOR, PREFERENCE, BIAS].contains(&file) {
        return;
    }
    let services = host.parsed(|| {
        CpuServices(ConfigLines::parse(
            host.snapshot.output("CPU services").map_or("", |output| &output.text),
        ))
    });
    let governors = host.snapshot.value(&beside(path, GOVERNORS)).unwrap_or_default();
    let is_offered = |governor: &str| file == GOVERNOR && governors.split(' ').any(|it| it == governor);
    let has_preference = host.snapshot.exists(&beside(path, PREFERENCE));
    // Asking for a governor that is not listed loads its module, unless the CPU picks its own frequency.
    let if_possible = |(applies, setter): (Applies, Setter)| match file {
        GOVERNOR if applies == Applies::Surely && !is_offered(&setter.value) => {
            (!has_preference).then_some((Applies::Perhaps, setter))
        }
        _ => Some((applies, setter)),
    };
    let found = [
        services.cpupower(file).and_then(if_possible),
        services.cpufrequtils().filter(|_| file == GOVERNOR).and_then(if_possible),
        services.ondemand(is_offered).map(|setter| (Applies::Surely, setter)),
        services.power_profiles(file).filter(|_| has_preference),
    ];
    for (applies, setter) in found.into_iter().flatten() {
        setters.add_contender(applies, setter);
    }
}

/// The value, unless the shell would work it out.
fn literal(value: &str) -> Option<&str> {
    Some(value).filter(|value| !value.is_empty() && !value.contains(['$', '`']))
}

impl CpuServices {
    fn has(&self, service_or_file: &str) -> bool {
        self.0.files.contains_key(service_or_file)
    }

    /// A variable's last value in a file, without its quotes. Its name may be in either case.
    fn variable(&self, file: &str, name: &str) -> Option<&str> {
        let assignments = self.0.files.get(file)?.lines().filter_map(|line| line.split_once('='));
        let is_it =
            |key: &str| key.rsplit([' ', '\t', ';']).next().is_some_and(|it| it.eq_ignore_ascii_case(name));
        let (_, value) = assignments.rev().find(|(key, _)| is_it(key))?;
        Some(value.trim_matches([' ', '"', '\'']))
    }

    fn cpupower(&self, file: &str) -> Option<(Applies, Setter)> {
        let (_, options, variable) = CPUPOWER.iter().find(|(own, ..)| *own == file)?;
        CPUPOWER_FILES.iter().find_map(|config| {
            let command = self.variable(config, "CPUPOWER_START_OPTS").unwrap_or_default();
            let words: Vec<_> = command.split([' ', '\t', '=']).filter(|word| !word.is_empty()).collect();
            let after =
                |options: &[&str]| words.windows(2).find(|it| options.contains(&it[0])).map(|it| it[1]);
            let value =
                after(options).or_else(|| self.variable(config, variable)).filter(|it| !it.is_empty())?;
            let is_for_all = after(&["-c", "--cpu"]).is_none_or(|cpus| cpus == "all");
            let applies = if is_for_all { Applies::Surely } else { Applies::Perhaps };
            Some(Setter::computed(applies, literal(value), &format!("cpupower.service with {config}")))
        })
    }

    /// Debian's /etc/init.d/cpufrequtils, which chooses ondemand unless it is told otherwise.
    fn cpufrequtils(&self) -> Option<(Applies, Setter)> {
        const CONFIG: &str = "/etc/default/cpufrequtils";
        let runs = self.has("cpufrequtils") && self.variable(CONFIG, "ENABLE").is_none_or(|it| it == "true");
        runs.then(|| match self.variable(CONFIG, "GOVERNOR") {
            Some(governor) => {
                Setter::computed(Applies::Surely, literal(governor), &format!("cpufrequtils with {CONFIG}"))
            }
            None => (Applies::Surely, Setter::new("ondemand", "/etc/init.d/cpufrequtils")),
        })
    }

    /// Ubuntu's /lib/systemd/set-cpufreq, until 20.04.
    fn ondemand(&self, is_offered: impl Fn(&str) -> bool) -> Option<Setter> {
        let governor = ["interactive", "ondemand", "powersave"].into_iter().find(|it| is_offered(it))?;
        self.has("ondemand").then(|| Setter::new(governor, "ondemand.service"))
    }

    /// ppd-driver-intel-pstate.c and ppd-driver-amd-pstate.c. Only some versions handle AMD's CPUs.
    fn power_profiles(&self, file: &str) -> Option<(Applies, Setter)> {
        let profile =
            self.variable("/var/lib/power-profiles-daemon/state.ini", "Profile").unwrap_or("balanced");
        let is_intel = self.has("/sys/devices/system/cpu/intel_pstate/status");
        let value = match (file, profile) {
            (GOVERNOR, "performance") if !is_intel => "performance",
            (GOVERNOR, _) => "powersave",
            (PREFERENCE, "performance") => "performance",
            (PREFERENCE, "power-saver") => "power",
            (PREFERENCE, _) => "balance_performance",
            _ => return None,
        };
        let applies = if is_intel { Applies::Surely } else { Applies::Perhaps };
        self.has("power-profiles-daemon")
            .then(|| (applies, Setter::new(value, "power-profiles-daemon.service")))
    }
}
