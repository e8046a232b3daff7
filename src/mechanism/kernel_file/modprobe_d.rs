//! How a module gets its options when it is loaded: from every `options` line in turn, then from the command line.

use super::live_parameters::is_read_at_run_time;
use super::paths::module_parameter;
use crate::base::refusal::Refusal;
use crate::boot::Cmdline;
use crate::mechanism::HostState;
use crate::mechanism::shared::boot_setters::{BootSetters, Setter, drop_ins};
use crate::mechanism::shared::persist;
use crate::script::probe::{PROBE, Query, Snapshot};
use crate::script::shell::Library;
use crate::script::step::Daemon;

static MODULE: Library = Library { source: include_str!("module.sh"), needs: &[&PROBE] };

const DROP_INS: &str = "modprobe.d/*.conf";

pub fn queries() -> Vec<Query> {
    drop_ins::queries(DROP_INS)
}

/// What planning a module's parameter reads. Empty for any other pattern.
pub fn queries_for(pattern: &str) -> Vec<Query> {
    let Some((module, parameter)) = module_parameter(pattern) else { return vec![] };
    let own = vec![
        Query::List(format!("/sys/module/{module}")),
        Query::List(format!("/sys/module/{module}/initstate")),
        Query::Call(MODULE.call("kt_probe_module", [module, parameter])),
    ];
    let times = Vec::from_iter((!is_read_at_run_time(pattern)).then(times_query));
    [queries(), own, times, crate::boot::queries()].concat()
}

pub fn times_query() -> Query {
    Query::Call(MODULE.call_bare("kt_probe_option_times"))
}

/// Whether a file of options was written since the host booted, so that a loaded module may not have read it.
pub fn is_newer_than_boot(file: &str, snapshot: &Snapshot) -> bool {
    let time_of = |name: &str| {
        let mut lines = snapshot.output("times of modprobe.d")?.text.lines();
        lines.find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.parse::<u64>().ok())
    };
    time_of(file).zip(time_of("btime")).is_some_and(|(written, booted)| written > booted)
}

pub fn modinfo<'s>(module: &str, snapshot: &'s Snapshot) -> Option<&'s str> {
    snapshot.output(&format!("modinfo {module}")).map(|output| output.text.as_str())
}

/// Whether the module is built into the kernel, in which case modprobe.d does not reach it.
pub fn is_built_in(module: &str, snapshot: &Snapshot) -> bool {
    let has = |name: &str| snapshot.exists(&format!("/sys/module/{module}{name}"));
    (has("") && !has("/initstate"))
        || modinfo(module, snapshot).is_some_and(|text| text.contains("(builtin)"))
}

/// Whether a write to the running module takes effect.
pub fn is_live(path: &str, snapshot: &Snapshot) -> bool {
    snapshot.exists(path) && !snapshot.read_only.contains(path) && is_read_at_run_time(path)
}

pub fn add_to(
    setters: &mut BootSetters,
    path: &str,
    from_cmdline: Option<Setter>,
    host: &HostState,
) -> Result<(), Refusal> {
    setters.after = from_cmdline;
    let Some((name, parameter)) = module_parameter(path) else { return Ok(()) };
    if is_built_in(name, host.snapshot) {
        return Ok(());
    }
    let from_cmdline = setters.after.take();
    // TuneD empties or removes its files as it stops.
    let is_leaving = |file: &str| file.ends_with("tuned.conf") && host.takes_over(Daemon::Tuned);
    for (file, text) in
        drop_ins::read(DROP_INS, host.snapshot)?.into_iter().filter(|(file, _)| !is_leaving(file))
    {
        for line in drop_ins::lines(&text.replace("\\\n", "").replace("\\\\", "\\")) {
            let mut words = line.splitn(2, char::is_whitespace);
            let options = (words.next() == Some("options"))
                .then(|| words.next()?.trim().split_once(char::is_whitespace));
            if let Some((_, options)) = options.flatten().filter(|(named, _)| named.replace('-', "_") == name)
                && let Some(value) = Cmdline::parse(options).last(parameter)
            {
                setters.add_drop_in(Setter::new(value, file), persist::MODPROBE_FILE);
            }
        }
    }
    setters.after = from_cmdline.or(setters.after.take());
    Ok(())
}
