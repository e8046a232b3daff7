//! A profile with all that it includes merged in. tuned/profiles/{loader,locator,merger,unit}.py

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;

use super::ReadProfile;
use super::variables::TunedVariables;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Origin};
use crate::mechanism::shared::boot_setters::tuned::DIRECTORIES;
use crate::mechanism::shared::boot_setters::tuned_conf::Conf;
use crate::playbook::Contents;

const MAX_DEPTH: usize = 16;
const MAX_LINES: usize = 10_000;

/// The options that say how a section is used, whatever its plugin.
const CONTROLS: [&str; 10] = [
    "type",
    "enabled",
    "replace",
    "drop",
    "prepend",
    "priority",
    "devices",
    "devices_udev_regex",
    "cpuinfo_regex",
    "uname_regex",
];

/// The value of one option in a profile, and its place in the file.
pub struct TunedOption {
    pub text: String,
    pub origin: Origin,
}

/// A section: one use of a plugin.
pub struct Unit {
    pub name: String,
    pub origin: Origin,
    pub options: IndexMap<String, TunedOption>,
    controls: IndexMap<String, TunedOption>,
}

impl Unit {
    pub fn control(&self, key: &str) -> Option<&TunedOption> {
        self.controls.get(key)
    }

    pub fn plugin(&self) -> &str {
        self.control("type").map_or(&self.name, |plugin| &plugin.text)
    }

    pub fn is_conditional(&self) -> bool {
        self.control("cpuinfo_regex").or(self.control("uname_regex")).is_some()
    }

    fn flag(&self, key: &str) -> Option<bool> {
        self.control(key).map(|flag| ["True", "true", "1"].contains(&flag.text.as_str()))
    }

    fn merge(&mut self, mut newer: Self) {
        if newer.flag("replace") == Some(true) {
            *self = newer;
            return;
        }
        for key in newer.control("drop").iter().flat_map(|keys| keys.text.split([',', ';'])) {
            self.options.shift_remove(key.trim());
        }
        // These go back to their defaults if the newer section does not repeat them.
        self.controls.retain(|key, _| !["type", "enabled", "devices"].contains(&key.as_str()));
        // New variables go first. One that is defined again keeps its place.
        if newer.flag("prepend") == Some(true) && newer.plugin() == "variables" {
            let (known, new) = newer.options.into_iter().partition(|(key, _)| self.options.contains_key(key));
            let older = std::mem::replace(&mut self.options, new);
            self.options.extend(older);
            newer.options = known;
        }
        // TuneD runs the script of every included profile, so keep the older one under another key.
        if let Some(script) = self.options.get("script").filter(|_| newer.options.contains_key("script")) {
            let key = format!("script of {}", script.origin.file);
            let script = self.options.shift_remove("script");
            self.options.extend(script.map(|script| (key, script)));
        }
        self.controls.extend(newer.controls);
        self.options.extend(newer.options);
    }
}

/// A TuneD profile with the profiles that it includes merged in.
#[derive(Default)]
pub struct TunedProfile {
    pub name: String,
    pub summary: Option<String>,
    units: IndexMap<String, Unit>,
}

impl TunedProfile {
    /// Loads a profile and what it includes, and defines its variables in `variables`.
    pub fn load(
        file: &Path,
        variables: &mut TunedVariables,
        read: ReadProfile,
        notes: &mut Diagnostics,
    ) -> Result<Self, Diagnostic> {
        let contents = read(file)?.ok_or_else(|| {
            Diagnostic::error(format!("there is no {}", file.display()))
                .help("name the directory of one profile, like /usr/lib/tuned/throughput-performance")
        })?;
        let places = Places::around(file, &contents.identity);
        let name = places.profile.file_name().unwrap_or_default().to_string_lossy().into();
        let profile = Self { name, ..Self::default() };
        let mut loader = ProfileLoader { profile, places, read, variables, notes, loaded: vec![], lines: 0 };
        loader.load(file, contents, 0)?;
        loader.define_variables()?;
        Ok(loader.profile)
    }

    /// The enabled sections, in the order in which TuneD applies them. Source: tuned/units/manager.py.
    pub fn enabled_units(&self) -> Vec<&Unit> {
        let mut units: Vec<_> =
            self.units.values().filter(|unit| unit.flag("enabled") != Some(false)).collect();
        units.sort_by_key(|unit| {
            unit.control("priority").and_then(|number| number.text.parse().ok()).unwrap_or(0_i64)
        });
        units
    }
}

/// Where to look for what a profile includes.
struct Places {
    profile: PathBuf,
    /// `/`, or the top of the copied or unpacked tree that the profile is in.
    root: PathBuf,
    directories: Vec<PathBuf>,
}

impl Places {
    fn around(file: &Path, identity: &Path) -> Self {
        // A profile is named after its directory. For `.` and `..`, take the name from the real path.
        let named = file.parent().filter(|directory| directory.file_name().is_some());
        let profile = named.or(identity.parent()).unwrap_or(file).to_owned();
        let beside = profile.parent().unwrap_or(&profile).to_owned();
        let standard = DIRECTORIES.map(|directory| Path::new(&directory[1..]));
        let inside = standard.iter().find(|directory| beside.ends_with(directory));
        let root =
            inside.and_then(|inside| beside.ancestors().nth(inside.iter().count())).map(Path::to_owned);
        let mut directories = match &root {
            Some(root) => standard.map(|directory| root.join(directory)).into(),
            None => vec![beside],
        };
        directories.extend(DIRECTORIES.map(PathBuf::from));
        Self { profile, root: root.unwrap_or_else(|| "/".into()), directories }
    }
}

struct ProfileLoader<'a> {
    profile: TunedProfile,
    places: Places,
    read: ReadProfile<'a>,
    variables: &'a mut TunedVariables,
    notes: &'a mut Diagnostics,
    loaded: Vec<PathBuf>,
    lines: usize,
}

impl ProfileLoader<'_> {
    fn load(&mut self, file: &Path, contents: Contents, depth: usize) -> Result<(), Diagnostic> {
        self.loaded.push(contents.identity);
        let (mut units, stray) = self.parse(file, &contents.text)?;
        let headless = units.get("").map(|unit| &unit.origin);
        if let Some(origin) = stray.first().or(headless) {
            return Err(Diagnostic::error("expected `[section]`, or `key = value` below one").at(origin));
        }
        let mut main = units.shift_remove("main").map(|main| main.options).unwrap_or_default();
        if let Some(TunedOption { text, origin }) = main.shift_remove("include") {
            let names = self.variables.expand(&text).map_err(|why| {
                Diagnostic::error(format!("cannot tell which profile to include: {why}")).at(&origin)
            })?;
            for name in names.split([',', ';']).map(str::trim).filter(|name| !name.is_empty()) {
                self.include(name, &origin, depth + 1)?;
            }
        }
        self.profile.summary = main.shift_remove("summary").map(|summary| summary.text);
        for (name, unit) in units {
            match self.profile.units.get_mut(&name) {
                Some(older) => older.merge(unit),
                None => drop(self.profile.units.insert(name, unit)),
            }
        }
        Ok(())
    }

    /// Loads an included profile, skipping files that are loaded already. That ends a cycle, and lets a
    /// profile include the one of the same name that it masks.
    fn include(&mut self, name: &str, origin: &Origin, depth: usize) -> Result<(), Diagnostic> {
        if depth > MAX_DEPTH {
            return Err(Diagnostic::error(format!(
                "includes are nested deeper than the limit of {MAX_DEPTH}"
            ))
            .at(origin));
        }
        let (name, is_optional) = name.strip_prefix('-').map_or((name, false), |name| (name, true));
        let name = name.rsplit('/').next().unwrap_or(name);
        let mut is_loaded = false;
        for directory in self.places.directories.clone() {
            let file = directory.join(name).join("tuned.conf");
            match (self.read)(&file)? {
                // A profile that includes its own name means another one, which must be found.
                Some(contents) if self.loaded.contains(&contents.identity) => {
                    is_loaded |=
                        file != Path::new(&*origin.file) || self.loaded.last() != Some(&contents.identity);
                }
                Some(contents) => return self.load(&file, contents, depth),
                None => {}
            }
        }
        if is_loaded {
            Ok(())
        } else if is_optional {
            self.notes.push(
                Diagnostic::warning(format!("left out the optional profile `{name}`: it is not here"))
                    .at(origin),
            );
            Ok(())
        } else {
            Err(Diagnostic::error(format!("there is no profile `{name}` to include"))
                .at(origin)
                .help("copy it beside this one, from /usr/lib/tuned on a host that has TuneD"))
        }
    }

    /// A file's sections, and its lines that are not INI.
    fn parse(
        &mut self,
        file: &Path,
        text: &str,
    ) -> Result<(IndexMap<String, Unit>, Vec<Origin>), Diagnostic> {
        let lines: Vec<_> = text.lines().collect();
        self.lines += lines.len() + 1;
        if self.lines > MAX_LINES {
            let message =
                format!("with {}, the profile is longer than the limit of {MAX_LINES} lines", file.display());
            return Err(Diagnostic::error(message));
        }
        let name: Arc<str> = file.to_string_lossy().into();
        let origin = |line: usize| {
            let text = lines.get(line - 1).copied().unwrap_or_default();
            Origin { file: name.clone(), line, column: 1, width: text.chars().count(), text: text.into() }
        };
        let directory = file.parent().unwrap_or(file).to_string_lossy();
        let conf = Conf::parse(text);
        let mut units = IndexMap::new();
        for (name, section) in conf.sections {
            let settings = section.options.into_iter().map(|(key, (text, line))| {
                (
                    key,
                    TunedOption { text: text.replace("${i:PROFILE_DIR}", &directory), origin: origin(line) },
                )
            });
            let (controls, options) = settings.partition(|(key, _)| CONTROLS.contains(&key.as_str()));
            units.insert(name.clone(), Unit { name, origin: origin(section.line), options, controls });
        }
        Ok((units, conf.stray.into_iter().map(origin).collect()))
    }

    /// tuned/profiles/variables.py
    fn define_variables(&mut self) -> Result<(), Diagnostic> {
        let Some(unit) = self.profile.units.shift_remove("variables") else { return Ok(()) };
        for (name, setting) in unit.options {
            if name == "include" {
                self.include_variables(&setting)?;
            } else {
                self.variables.define(&name, &setting.text);
            }
        }
        Ok(())
    }

    fn include_variables(&mut self, setting: &TunedOption) -> Result<(), Diagnostic> {
        let path = Path::new(&setting.text);
        let in_tree = self.places.root.join(path.strip_prefix("/").unwrap_or(path));
        let beside = self.places.profile.join(path.file_name().unwrap_or_default());
        for file in [in_tree, path.into(), beside] {
            let Some(contents) = (self.read)(&file)? else { continue };
            for (name, setting) in
                self.parse(&file, &contents.text)?.0.values().flat_map(|unit| &unit.options)
            {
                self.variables.define(name, &setting.text);
            }
            return Ok(());
        }
        let note = Diagnostic::warning(format!("left out the variables of {}: it is not here", setting.text));
        self.notes.push(note.at(&setting.origin).help("copy it into the profile's directory"));
        Ok(())
    }
}
