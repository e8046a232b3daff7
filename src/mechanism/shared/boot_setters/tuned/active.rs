//! The profile that TuneD will apply at a host's next boot. tuned/daemon/daemon.py

use std::path::Path;

use super::devices::DeviceChoice;
use super::section::ActiveSection;
use super::writes::{TunedEffect, TunedWrite};
use super::{devices, machine};
use crate::base::diagnostic::{Diagnostic, Diagnostics, printable};
use crate::base::glob;
use crate::script::probe::Snapshot;
use crate::tuned::values::switch;
use crate::tuned::{
    Conf, DIRECTORIES, LoadFailure, Places, ProfileFile, ProfileLoader, TunedMachine, TunedProfile,
    TunedVariables, Unit, search,
};

const ACTIVE: &str = "/etc/tuned/active_profile";
const POST_LOADED: &str = "/etc/tuned/post_loaded_profile";
const MODE: &str = "/etc/tuned/profile_mode";
const MAIN: &str = "/etc/tuned/tuned-main.conf";

/// The active and the post-loaded profile with all that they include, evaluated against the host.
#[derive(Default)]
pub struct ActiveProfile {
    /// In the order in which TuneD applies them.
    pub sections: Vec<ActiveSection>,
    pub machine: TunedMachine,
    /// Warnings about parts of the profile that cannot be seen, and so may set anything.
    blind_spots: Vec<String>,
    main: Conf,
}

impl ActiveProfile {
    pub(super) fn read(snapshot: &Snapshot) -> Option<Self> {
        if !snapshot.exists(ACTIVE) && !snapshot.exists(MAIN) {
            return None;
        }
        let mut active =
            Self { main: Conf::parse(snapshot.value(MAIN).unwrap_or_default()), ..Self::default() };
        if let Some(path) =
            [ACTIVE, POST_LOADED, MAIN].iter().find(|it| snapshot.unreadable.contains_key(**it))
        {
            active.blind_spots.push(format!("TuneD may set it at boot: cannot read {path}."));
            return Some(active);
        }
        let names_in = |file| snapshot.value(file).unwrap_or_default().split_whitespace();
        if names_in(ACTIVE).next().is_none() && snapshot.value(MODE) != Some("manual") {
            active.blind_spots.push("TuneD may set it at boot: it has yet to choose a profile.".into());
        }
        let names: Vec<_> = names_in(ACTIVE).chain(names_in(POST_LOADED)).collect();
        let title = format!("TuneD's profile {}", printable(&names.join(" ")));
        let mut variables = TunedVariables::new(&[], machine::read(snapshot));
        match active.load(&names, &mut variables, snapshot) {
            Ok(profile) => active.evaluate(profile, &title, &variables, snapshot),
            Err(LoadFailure::Invalid(_)) => return None,
            Err(LoadFailure::Unknown(why)) => {
                active.blind_spots.push(format!("{title} may set it at boot: {}.", why.message));
            }
        }
        Some(Self { machine: variables.machine, ..active })
    }

    /// A list in tuned-main.conf. tuned/utils/global_config.py, get_list
    fn list(&self, key: &str) -> Option<Vec<&str>> {
        Some(self.main.get("", key)?.split([',', ';']).map(str::trim).filter(|it| !it.is_empty()).collect())
    }

    fn load(
        &self,
        names: &[&str],
        variables: &mut TunedVariables,
        snapshot: &Snapshot,
    ) -> Result<TunedProfile, LoadFailure> {
        let places = match self.list("profile_dirs") {
            Some(directories) => Places::on_host(directories.into_iter().rev()),
            None => Places::on_host(DIRECTORIES),
        };
        let (read, mut notes) = (|path: &Path| read_file(path, snapshot), Diagnostics::default());
        let mut loader = ProfileLoader::new(places, &read, variables, &mut notes);
        names.iter().try_for_each(|name| loader.add_named(name))?;
        loader.finish()
    }

    fn evaluate(
        &mut self,
        profile: TunedProfile,
        title: &str,
        variables: &TunedVariables,
        snapshot: &Snapshot,
    ) {
        self.blind_spots.extend(profile.unknown_includes.iter().map(|(origin, _)| {
            let (file, line) = (&origin.file, origin.line);
            format!("{title} may set it at boot: cannot tell which profile {file}:{line} includes.")
        }));
        let priority = self.main.get("", "default_instance_priority").and_then(|number| number.parse().ok());
        for unit in profile.enabled_units(priority.unwrap_or(0)) {
            match self.is_for_this_machine(&unit, variables, snapshot) {
                Some(false) => {}
                known => {
                    self.sections.push(ActiveSection::of(&unit, known.is_some(), title, variables, snapshot))
                }
            }
        }
    }

    /// tuned/units/manager.py, create
    fn is_for_this_machine(
        &self,
        unit: &Unit,
        variables: &TunedVariables,
        snapshot: &Snapshot,
    ) -> Option<bool> {
        let holds = |what: &str, on_host: &dyn Fn(&str) -> Option<bool>| {
            let Some(regex) = unit.control(&format!("{what}_regex")) else { return Some(true) };
            let regex = variables.expand_defined(&regex.text).ok()?;
            self.main
                .get("", &format!("{what}_string"))
                .map_or_else(|| on_host(&regex), |it| search(&regex, it))
        };
        match holds("uname", &|regex| search(regex, &machine::uname(snapshot)?)) {
            Some(false) => Some(false),
            uname => both(uname, holds("cpuinfo", &|regex| variables.machine.cpuinfo_matches(regex))),
        }
    }

    /// Whether a `[sysctl]` section ends by applying this key from sysctl.d again. tuned/plugins/plugin_sysctl.py
    pub fn reapplies(&self, key: &str) -> bool {
        let is_on = |value: &str| switch(value).unwrap_or(value.eq_ignore_ascii_case("on"));
        self.main.get("", "reapply_sysctl").is_none_or(is_on)
            && !self
                .list("reapply_sysctl_exclude")
                .unwrap_or_default()
                .iter()
                .any(|it| glob::matches(it, key))
    }

    fn rivals_before<'p>(&'p self, section: &'p ActiveSection) -> impl Iterator<Item = &'p ActiveSection> {
        let earlier = self.sections.iter().take_while(move |other| !std::ptr::eq(*other, section));
        earlier.filter(|other| other.plugin == section.plugin)
    }

    /// Whether a device goes to this section, if that is known. It goes to the first of the plugin's sections that
    /// asks for it, and to no other. tuned/plugins/base.py, assign_free_devices
    pub fn gets(&self, section: &ActiveSection, device: &str, snapshot: &Snapshot) -> Option<bool> {
        let is_supported = Some(devices::is_supported(&section.plugin, device, snapshot));
        both(is_supported, self.is_first_to_ask(section, |section| section.devices.has(device)))
    }

    fn is_first_to_ask(
        &self,
        section: &ActiveSection,
        asks: impl Fn(&ActiveSection) -> Option<bool>,
    ) -> Option<bool> {
        self.rivals_before(section).fold(asks(section), |gets, earlier| {
            let takes = both(asks(earlier), earlier.is_certain.then_some(true));
            both(gets, takes.map(|takes| !takes))
        })
    }

    /// Whether a `[cpu]` or `[net]` section gets any device. With none, even its options for the whole host are
    /// passed over. tuned/plugins/base.py, instance_apply_tuning
    pub fn gets_any(&self, section: &ActiveSection, snapshot: &Snapshot) -> Option<bool> {
        let devices = match &self.machine.present {
            _ if section.plugin == "net" => devices::nics(snapshot),
            Some(cpus) => cpus.0.iter().map(|cpu| format!("cpu{cpu}")).collect(),
            None => vec!["cpu0".into()],
        };
        let mut answer = Some(false);
        for device in devices {
            match self.gets(section, &device, snapshot) {
                Some(true) => return Some(true),
                Some(false) => {}
                None => answer = None,
            }
        }
        answer
    }

    /// Whether it is the `[cpu]` section whose options for the whole host count: the first, if that gets a CPU.
    /// tuned/plugins/plugin_cpu.py, _instance_apply_static
    pub fn leads_cpus(&self, section: &ActiveSection, snapshot: &Snapshot) -> Option<bool> {
        let is_absent = |earlier: &ActiveSection| earlier.is_certain.then_some(false);
        self.rivals_before(section).map(is_absent).fold(self.gets_any(section, snapshot), both)
    }

    /// Whether an `[irq]` section gets every interrupt or none. Their numbers are not the same at each boot, so a
    /// section that names some gives `None`. tuned/plugins/plugin_irq.py
    pub fn gets_every_interrupt(&self, section: &ActiveSection) -> Option<bool> {
        let asks = |section: &ActiveSection| match &section.devices {
            DeviceChoice::Named(named) if named.names == ["DEFAULT"] => Some(false),
            DeviceChoice::Named(named) => {
                let is_every = |name: &String| ["*", "irq*"].contains(&name.as_str());
                (named.names.iter().any(is_every) && named.except.iter().all(|it| it == "DEFAULT"))
                    .then_some(true)
            }
            _ => None,
        };
        self.is_first_to_ask(section, asks)
    }

    /// All that TuneD does to one knob, in order.
    pub fn writes(&self, of_section: impl Fn(&ActiveSection) -> Vec<TunedWrite>) -> Vec<TunedWrite> {
        let unseen = |warning| TunedWrite {
            effect: TunedEffect::Unseen { warning },
            by: String::new(),
            is_certain: false,
        };
        let mut writes: Vec<_> = self.blind_spots.iter().cloned().map(unseen).collect();
        for section in &self.sections {
            writes.extend(of_section(section));
            for script in &section.scripts {
                writes.push(unseen(format!("{} runs {script}, which may set it at boot.", section.title)));
            }
        }
        writes
    }
}

/// `and`, where `None` is unknown.
fn both(a: Option<bool>, b: Option<bool>) -> Option<bool> {
    if a == Some(false) || b == Some(false) { Some(false) } else { a.and(b) }
}

/// The probe reads every profile, and of any other file the variables that are referred to.
fn read_file(path: &Path, snapshot: &Snapshot) -> Result<Option<ProfileFile>, Diagnostic> {
    let name = path.to_string_lossy();
    let is_denied = || snapshot.unreadable.keys().any(|denied| glob::matches_path(denied, &name));
    let variables = || snapshot.output(&format!("TuneD variables {name}")).filter(|it| it.status == 0);
    match snapshot.files.get(&name).or_else(|| Some(&*variables()?.text)) {
        Some(text) => Ok(Some(ProfileFile { identity: path.into(), text: text.into() })),
        None if name.ends_with("/tuned.conf") && !is_denied() => Ok(None),
        None => Err(Diagnostic::error(format!("cannot read {name}"))),
    }
}
