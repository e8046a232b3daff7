//! Reads profiles, follows their includes and defines their variables. tuned/profiles/loader.py

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;

use super::conf::Conf;
use super::places::Places;
use super::profile::TunedProfile;
use super::unit::{TunedOption, Unit};
use super::variables::TunedVariables;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Origin};

const MAX_DEPTH: usize = 16;
const MAX_LINES: usize = 10_000;
const VARIABLES: &str = "variables";

/// A file's text, and a path that is the same however the file was reached.
#[derive(Clone)]
pub struct ProfileFile {
    pub identity: PathBuf,
    pub text: String,
}

/// Reads a profile's file. Gives `None` if it does not exist.
type ReadProfile<'a> = &'a dyn Fn(&Path) -> Result<Option<ProfileFile>, Diagnostic>;

/// Why a profile did not load.
pub enum LoadFailure {
    /// TuneD refuses it too, and then applies none of it.
    Invalid(Diagnostic),
    /// It is unreadable, or past one of kerntune's limits.
    Unknown(Diagnostic),
}

impl From<LoadFailure> for Diagnostic {
    fn from(failure: LoadFailure) -> Self {
        let (LoadFailure::Invalid(why) | LoadFailure::Unknown(why)) = failure;
        why
    }
}

/// Merges one profile after another into one.
pub struct ProfileLoader<'a> {
    profile: TunedProfile,
    places: Places,
    read: ReadProfile<'a>,
    variables: &'a mut TunedVariables,
    notes: &'a mut Diagnostics,
    loaded: Vec<PathBuf>,
    lines: usize,
}

impl<'a> ProfileLoader<'a> {
    pub fn new(
        places: Places,
        read: ReadProfile<'a>,
        variables: &'a mut TunedVariables,
        notes: &'a mut Diagnostics,
    ) -> Self {
        Self { profile: TunedProfile::default(), places, read, variables, notes, loaded: vec![], lines: 0 }
    }

    pub fn add_file(&mut self, file: &Path, contents: ProfileFile) -> Result<(), LoadFailure> {
        self.load(file, contents, 0)
    }

    pub fn add_named(&mut self, name: &str) -> Result<(), LoadFailure> {
        if self.load_named(name, None, 0)? {
            return Ok(());
        }
        Err(LoadFailure::Invalid(Diagnostic::error(format!("there is no profile `{name}`"))))
    }

    /// Defines the profile's variables, as TuneD does once all is merged. tuned/profiles/variables.py
    pub fn finish(mut self) -> Result<TunedProfile, LoadFailure> {
        let unit = self.profile.units.shift_remove(VARIABLES);
        for (name, setting) in unit.into_iter().flat_map(|unit| unit.options) {
            if name == "include" {
                self.include_variables(&setting)?;
            } else if setting.may_be_overridden {
                self.variables.forget(&name);
            } else {
                self.variables.define(&name, &setting.text);
            }
            if self.variables.has_failed_an_assertion() {
                return Err(LoadFailure::Invalid(
                    Diagnostic::error("an assertion fails").at(&setting.origin),
                ));
            }
        }
        Ok(self.profile)
    }

    fn load(&mut self, file: &Path, contents: ProfileFile, depth: usize) -> Result<(), LoadFailure> {
        self.loaded.push(contents.identity);
        let mut units = self.parse(file, &contents.text)?;
        let mut main = units.shift_remove("main").map(|main| main.options).unwrap_or_default();
        if let Some(TunedOption { text, origin, .. }) = main.shift_remove("include") {
            match self.variables.expand(&text) {
                Ok(names) => {
                    for name in names.split([',', ';']).map(str::trim).filter(|name| !name.is_empty()) {
                        self.include(name, &origin, depth + 1)?;
                    }
                }
                Err(why) => self.skip_include(origin, why),
            }
        }
        self.profile.summary = main.shift_remove("summary").map(|summary| summary.text);
        for (name, unit) in units {
            let name = if unit.plugin() == VARIABLES { VARIABLES.into() } else { name };
            match self.profile.units.get_mut(&name) {
                Some(older) => older.merge(unit),
                None => drop(self.profile.units.insert(name, unit)),
            }
        }
        Ok(())
    }

    fn skip_include(&mut self, origin: Origin, why: String) {
        let earlier = self.profile.units.values_mut().flat_map(|unit| unit.options.values_mut());
        earlier.for_each(|option| option.may_be_overridden = true);
        self.variables.forget_all();
        self.profile.unknown_includes.push((origin, why));
    }

    fn include(&mut self, name: &str, origin: &Origin, depth: usize) -> Result<(), LoadFailure> {
        if depth > MAX_DEPTH {
            let message = format!("includes are nested deeper than the limit of {MAX_DEPTH}");
            return Err(LoadFailure::Unknown(Diagnostic::error(message).at(origin)));
        }
        let (name, is_optional) = name.strip_prefix('-').map_or((name, false), |name| (name, true));
        let name = name.rsplit('/').next().unwrap_or(name);
        if self.load_named(name, Some(origin), depth)? {
            Ok(())
        } else if is_optional {
            self.notes.push(
                Diagnostic::warning(format!("left out the optional profile `{name}`: it is not here"))
                    .at(origin),
            );
            Ok(())
        } else {
            Err(LoadFailure::Invalid(
                Diagnostic::error(format!("there is no profile `{name}` to include"))
                    .at(origin)
                    .help("copy it beside this one, from /usr/lib/tuned on a host that has TuneD"),
            ))
        }
    }

    /// Loads a profile and tells whether there is one, skipping files that are loaded already. That ends a cycle,
    /// and lets a profile include the one of the same name that it masks.
    fn load_named(&mut self, name: &str, from: Option<&Origin>, depth: usize) -> Result<bool, LoadFailure> {
        let mut is_loaded = false;
        for directory in self.places.directories.clone() {
            let file = directory.join(name).join("tuned.conf");
            match (self.read)(&file).map_err(LoadFailure::Unknown)? {
                // A copied profile that includes its own name means another one, which must be copied too.
                Some(contents) if self.loaded.contains(&contents.identity) => {
                    is_loaded |= self.places.are_complete()
                        || from.is_none_or(|from| file != Path::new(&*from.file))
                        || self.loaded.last() != Some(&contents.identity);
                }
                Some(contents) => return self.load(&file, contents, depth).map(|()| true),
                None => {}
            }
        }
        Ok(is_loaded)
    }

    fn read_conf(&mut self, file: &Path, text: &str) -> Result<Conf, LoadFailure> {
        self.lines += text.lines().count() + 1;
        if self.lines > MAX_LINES {
            let message =
                format!("with {}, the profile is longer than the limit of {MAX_LINES} lines", file.display());
            return Err(LoadFailure::Unknown(Diagnostic::error(message)));
        }
        Ok(Conf::parse(text))
    }

    fn parse(&mut self, file: &Path, text: &str) -> Result<IndexMap<String, Unit>, LoadFailure> {
        let conf = self.read_conf(file, text)?;
        let lines: Vec<_> = text.lines().collect();
        let name: Arc<str> = file.to_string_lossy().into();
        let origin = |line: usize| {
            let text = lines.get(line - 1).copied().unwrap_or_default();
            Origin { file: name.clone(), line, column: 1, width: text.chars().count(), text: text.into() }
        };
        if let Some(&line) = conf.stray.first().or(conf.sections.get("").map(|headless| &headless.line)) {
            let error = Diagnostic::error("expected `[section]`, or `key = value` below one");
            return Err(LoadFailure::Invalid(error.at(&origin(line))));
        }
        let directory = file.parent().unwrap_or(file).to_string_lossy();
        let option = |(key, (text, line)): (String, (String, usize))| {
            let text = text.replace("${i:PROFILE_DIR}", &directory);
            (key, TunedOption { text, origin: origin(line), may_be_overridden: false })
        };
        let units = conf.sections.into_iter().map(|(name, section)| {
            (name.clone(), Unit::new(name, origin(section.line), section.options.into_iter().map(option)))
        });
        Ok(units.collect())
    }

    fn include_variables(&mut self, setting: &TunedOption) -> Result<(), LoadFailure> {
        for file in self.places.of_variables(Path::new(&setting.text)) {
            let contents = match (self.read)(&file) {
                Ok(Some(contents)) => contents,
                Ok(None) => continue,
                // The options that use no variable can still be worked out.
                Err(_) if self.places.are_complete() => {
                    self.variables.forget_all();
                    return Ok(());
                }
                Err(why) => return Err(LoadFailure::Unknown(why)),
            };
            let conf = self.read_conf(&file, &contents.text)?;
            for (name, (text, _)) in conf.sections.values().flat_map(|section| &section.options) {
                self.variables.define(name, text);
            }
            return Ok(());
        }
        let note = Diagnostic::warning(format!("left out the variables of {}: it is not here", setting.text));
        self.notes.push(note.at(&setting.origin).help("copy it into the profile's directory"));
        Ok(())
    }
}
