//! GRUB 2, in the three ways that distributions configure it.

mod broken_defaults;
mod defaults;
mod drop_in;
mod entries;
mod files;
mod flag;
mod generator;
mod grubenv;
mod menu;
mod one_shot;
mod refresh;
mod syntax;
mod trial;
mod trial_menu;

pub use defaults::{DEFAULTS, DROP_INS};
pub use drop_in::{PATH as DROP_IN, of_format_1 as drop_in_of_format_1, stored_edits as drop_in_edits};
pub use trial::queries as trial_queries;

use super::bls;
use super::host::{HostFiles, SUSE_SETTINGS, directory};
use super::trial::{EntryFiles, TrialRequest};
use super::unasked::Asked;
use super::{Cmdline, Edit, Fallback, Loader, OriginalLines, Stored, TUNED_VARIABLE, Trial};
use crate::script::step::{BootRefresh, FileEdit};
use defaults::ShellVariables;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Layout<'a> {
    /// Debian and Ubuntu: grub.cfg is generated from /etc/default/grub and its drop-ins.
    DropIns,
    /// SUSE, RHEL 7 and upstream's GRUB: it is generated from /etc/default/grub alone.
    Defaults,
    /// RHEL 8 and later, and Fedora: each kernel has a BLS entry. Holds the default entry.
    Bls(bls::BlsEntry<'a>),
}

/// A host's GRUB: its grub.cfg, where that comes from, and its default entry.
pub struct Grub<'a> {
    host: HostFiles<'a>,
    config: &'a str,
    text: &'a str,
    layout: Layout<'a>,
    entry: menu::DefaultEntry<'a>,
}

/// A grub.cfg, without its password lines.
fn read_config<'a>(host: HostFiles<'a>, path: &str) -> Result<&'a str, String> {
    match host.snapshot.output(path) {
        Some(output) if output.status <= 1 => Ok(&output.text),
        Some(output) => {
            Err(format!("cannot read {path}: {}", output.text.trim().rsplit(": ").next().unwrap_or_default()))
        }
        None => host.read(path)?.ok_or_else(|| format!("{path} is missing")),
    }
}

/// Whether a grub.cfg has a menu. The stub on an EFI partition, which only loads the real file, has none.
pub fn has_menu(host: HostFiles, path: &str) -> Result<bool, String> {
    let text = read_config(host, path)?;
    Ok(text.contains("menuentry") || text.contains("blscfg"))
}

pub fn reads_bls(host: HostFiles, path: &str) -> bool {
    read_config(host, path).is_ok_and(|text| text.lines().any(|line| line.trim() == "blscfg"))
}

impl<'a> Grub<'a> {
    pub fn load(host: HostFiles<'a>, config: &'a str) -> Result<Self, String> {
        let text = read_config(host, config)?;
        let mut variables = grubenv::loaded(host, config)?;
        variables.0.remove(one_shot::VARIABLE);
        let entry = menu::default_entry(host, text, variables)
            .map_err(|why| format!("cannot follow {config}: {why}"))?;
        let layout = match entry.bls.or(entry.copy_of) {
            Some(default) => Layout::Bls(default),
            None if config == "/boot/grub/grub.cfg" && generator::reads_drop_ins(host) => Layout::DropIns,
            None => Layout::Defaults,
        };
        Ok(Self { host, config, text, layout, entry })
    }

    fn grubenv(&self) -> String {
        format!("{}/grubenv", directory(self.config))
    }

    /// The files that grub-mkconfig reads, in its order.
    fn defaults_files(&self, host: HostFiles<'a>) -> Result<Vec<(&'a str, &'a str)>, String> {
        let drop_ins = if self.layout == Layout::DropIns { host.read_all(DROP_INS)? } else { vec![] };
        Ok(host.read(DEFAULTS)?.map(|text| (DEFAULTS, text)).into_iter().chain(drop_ins).collect())
    }

    /// The variables after each of those files, and whether it sets a command line.
    fn settings_by_file(&self) -> Result<Vec<(&'a str, ShellVariables, bool)>, String> {
        let (mut settings, mut found) = (ShellVariables::default(), vec![]);
        for (path, text) in self.defaults_files(self.host)? {
            let sets_line = match path {
                drop_in::PATH => drop_in::source(text, &mut settings).map(|()| true)?,
                _ => settings.source(text),
            };
            found.push((path, settings.clone(), sets_line));
        }
        Ok(found)
    }

    /// The variables that grub-mkconfig would end up with, and the last file to set a command line.
    fn settings(&self) -> Result<(ShellVariables, &'a str), String> {
        let mut files = self.settings_by_file()?;
        let last = files.iter().rfind(|(.., sets_line)| *sets_line).map_or(DEFAULTS, |(path, ..)| path);
        Ok((files.pop().map(|(_, settings, _)| settings).unwrap_or_default(), last))
    }

    /// The words that 10_linux puts before and after the two variables, going by what it wrote last time.
    fn additions(&self, settings: &ShellVariables, default_part: &str) -> (Vec<&str>, Vec<&str>) {
        let words = self.entry.arguments();
        let is_added = |(at, word): &(usize, &String)| match at {
            0 => word.starts_with("root="),
            1 if *word == "ro" || *word == "rw" => !settings.cmdline().is_some_and(|values| {
                // SUSE's script adds neither `ro` nor `rw`, so there the word comes from the user.
                self.is_suse() && values.concat().split(' ').any(|own| own == *word)
            }),
            _ => word.starts_with("rootflags=subvol=") || *word == "${extra_cmdline}",
        };
        let before = words.iter().enumerate().take_while(is_added).map(|(_, word)| word.as_str()).collect();
        let has_handoff =
            self.text.contains("set vt_handoff=") && default_part.split(' ').any(|word| word == "splash");
        // Ubuntu's cloud images first try to boot with no initrd, and add panic=-1 to reboot if that fails.
        let tries_first = words.last().is_some_and(|word| word == "panic=-1")
            && self.text.contains("initrdfail")
            && settings.get("GRUB_FORCE_PARTUUID").is_some_and(|id| !id.is_empty());
        (
            before,
            [has_handoff.then_some("$vt_handoff"), tries_first.then_some("panic=-1")]
                .into_iter()
                .flatten()
                .collect(),
        )
    }

    fn is_suse(&self) -> bool {
        self.host.has(SUSE_SETTINGS)
    }

    /// The arguments that grub-mkconfig would write. `None` if only running the defaults files would show them.
    fn generated_arguments(&self, settings: &ShellVariables) -> Option<String> {
        let values = settings.cmdline()?;
        let (before, after) = self.additions(settings, values.last().map_or("", String::as_str));
        let parts = before.into_iter().chain(values.iter().map(|value| value.trim())).chain(after);
        Some(Vec::from_iter(parts.filter(|part| !part.is_empty())).join(" "))
    }

    /// The line that the kernel would get from those arguments.
    fn generated(&self) -> Result<Option<Stored>, String> {
        let (settings, file) = self.settings()?;
        let stored =
            |text: String| Stored { cmdline: self.entry.variables.arguments(&text), file: file.into() };
        Ok(self.generated_arguments(&settings).map(stored))
    }

    /// Refuses edits that no change to /etc/default/grub or its drop-ins could bring about.
    fn check_generator(&self, edits: &[&Edit]) -> Result<(), String> {
        let current = self.entry.cmdline();
        let Some(unmet) = edits.iter().find(|edit| !edit.holds_in(&current)) else { return Ok(()) };
        let config = self.config;
        match self.entry.author {
            Some(author) if !author.contains("/10_linux") => {
                return Err(format!(
                    "the default entry in {config} comes from {author}, which {DEFAULTS} does not reach: set {} there",
                    unmet.key()
                ));
            }
            None if !self.host.has(DEFAULTS) => {
                return Err(format!(
                    "{config} was not generated by grub-mkconfig: set {} in it by hand",
                    unmet.key()
                ));
            }
            _ => {}
        }
        let (before, after) = self.additions(&self.settings()?.0, "");
        let added = self.entry.variables.arguments(&[before, after].concat().join(" "));
        match edits.iter().find(|edit| edit.is_contradicted_by(&added)) {
            Some(edit) => {
                Err(format!("/etc/grub.d/10_linux itself adds {}, and no setting removes it", edit.key()))
            }
            None => Ok(()),
        }
    }

    fn rewrite_drop_in(
        &self,
        edits: &[&Edit],
        originals: &OriginalLines,
    ) -> Result<(Vec<FileEdit>, OriginalLines), String> {
        let known = Vec::from_iter(originals.edits.iter().chain(edits.iter().copied()));
        let foreign = drop_in::foreign_lines(self.host.read(drop_in::PATH)?.unwrap_or_default(), &known);
        let originals = originals.with_edits(edits);
        let gives_all = |later: Stored| edits.iter().all(|edit| edit.holds_in(&later.cmdline));
        let is_needed = !edits.is_empty()
            && (self.host.read(drop_in::PATH)?.is_some()
                || edits.iter().any(|edit| edit.text() == TUNED_VARIABLE)
                || !self.generated()?.is_some_and(gives_all));
        for (path, text) in self.host.read_all(DROP_INS)? {
            let mut settings = ShellVariables::default();
            if is_needed && path > drop_in::PATH && settings.source(text) && settings.cmdline().is_none() {
                return Err(format!(
                    "{path} sets the command line after {}, in a way that cannot be followed: rename it to sort earlier",
                    drop_in::PATH
                ));
            }
        }
        // Leave out of the drop-in what 10_linux adds anyway, so that it is not on the line twice.
        let added =
            self.entry.variables.arguments(&self.additions(&ShellVariables::default(), "").0.join(" "));
        let is_ours = |edit: &&Edit| {
            matches!(edit, Edit::Absent(_)) || edit.key() == super::edit::ROOT || !edit.holds_in(&added)
        };
        let text = is_needed
            .then(|| drop_in::render(&Vec::from_iter(originals.edits.iter().filter(is_ours).cloned())));
        // The drop-in of 0.1.0 gives the default entry the same line, so it stays until a parameter changes.
        let older = text.as_deref().map(drop_in::of_format_1);
        if older.as_deref() == self.host.read(drop_in::PATH)? {
            return Ok((vec![], originals));
        }
        let text = drop_in::with_comments(text, self.host.read(drop_in::PATH)?, &foreign)?;
        Ok((self.host.change(drop_in::PATH, text)?.into_iter().collect(), originals))
    }

    fn rewrite_defaults(
        &self,
        edits: &[&Edit],
        originals: &OriginalLines,
    ) -> Result<(Vec<FileEdit>, OriginalLines), String> {
        let has_recovery = self.text.contains("-recovery-");
        let shared = self.settings()?.0.get(defaults::VARIABLES[0]).filter(|_| has_recovery);
        let shared = self.entry.variables.arguments(&shared.unwrap_or_default());
        let is_new = |edit: &Edit| originals.edits.iter().all(|stored| stored.key() != edit.key());
        if let Some(edit) = edits.iter().find(|edit| is_new(edit) && edit.is_contradicted_by(&shared)) {
            return Err(format!(
                "{} is in GRUB_CMDLINE_LINUX, which the recovery entries use too: move it to GRUB_CMDLINE_LINUX_DEFAULT in {DEFAULTS}",
                edit.key()
            ));
        }
        // Recovery entries do not get GRUB_CMDLINE_LINUX_DEFAULT. It is also the only variable that SUSE's YaST
        // shows and keeps.
        let home = usize::from(has_recovery || self.is_suse());
        let line = defaults::line(self.host.read(DEFAULTS)?.unwrap_or_default(), home);
        originals.rewrite(self.host, &[line], edits)
    }

    fn check_spelling(&self, edits: &[&Edit]) -> Result<(), String> {
        for edit in edits.iter().filter(|edit| matches!(edit, Edit::Present(_))) {
            let text = edit.text();
            if text.contains(['\\', '\'']) {
                return Err(format!("GRUB would hand `{text}` to the kernel with a backslash added"));
            } else if text.contains('$') && matches!(self.layout, Layout::Bls(_)) {
                return Err(format!("in a BLS entry, GRUB takes the `$` of `{text}` for a variable"));
            }
        }
        Ok(())
    }

    /// The default entry's arguments, with their variables.
    fn written(&self) -> String {
        self.entry.bls.map_or_else(|| self.entry.arguments().join(" "), |entry| entry.first_options().into())
    }

    /// Refuses an edit that a GRUB variable, such as TuneD's `$tuned_params`, would undo.
    fn check_variables(&self, edits: &[&Edit]) -> Result<(), String> {
        let mut written = self.written();
        if edits.iter().any(|edit| edit.text() == TUNED_VARIABLE) {
            written = written.replace(TUNED_VARIABLE, "");
        }
        let names = written.split('$').skip(1).map(|rest| rest.trim_start_matches('{'));
        let names = names.filter_map(|rest| rest.split(|c| !super::script::is_name_char(c)).next());
        for name in names.filter(|name| !["kernelopts", "vt_handoff"].contains(name)) {
            let tokens = Cmdline::parse(self.entry.variables.get(name));
            if let Some(edit) = edits.iter().find(|edit| edit.is_contradicted_by(&tokens)) {
                let way_out = match name == &TUNED_VARIABLE[1..] {
                    true => ", which TuneD's profile fills: remove it there, or add `take_over: [tuned]`",
                    false => ": remove it there",
                };
                return Err(format!("{} is also set by the GRUB variable ${name}{way_out}", edit.key()));
            }
        }
        Ok(())
    }
}

impl Loader for Grub<'_> {
    fn obstacle(&self) -> Result<Option<String>, String> {
        match (self.one_shot(), &self.layout) {
            (Some(one_shot), _) => Ok(Some(self.one_shot_obstacle(&one_shot.name))),
            (None, Layout::Bls(default)) => self.entries_obstacle(default),
            (None, _) => Ok(None),
        }
    }

    fn next_boot(&self) -> Result<Stored, String> {
        if let Some(one_shot) = self.one_shot() {
            return self.one_shot_line(one_shot);
        }
        let file = match self.layout {
            Layout::Bls(entry) => self.options_file(&entry),
            _ => self.config.into(),
        };
        Ok(Stored { cmdline: self.entry.cmdline(), file })
    }

    fn next_kernel(&self) -> Option<String> {
        let one_shot = self.one_shot();
        let entry = one_shot.as_ref().map_or(Some(&self.entry), |one_shot| one_shot.entry.as_ref())?;
        let image = entry.variables.arguments(entry.linux.get(1)?.trim_start_matches("($root)"));
        let version = entry.bls.and_then(|entry| entry.value("version"));
        super::release::of_image(image.tokens().last()?.text(), version, self.host.snapshot)
    }

    fn later_kernels(&self) -> Result<Option<Stored>, String> {
        if let Layout::Bls(_) = self.layout {
            return self.inherited().map(Some);
        }
        if let Some(generated) = self.generated()? {
            return Ok(Some(generated));
        }
        // The defaults files cannot be followed, so assume that they give what they gave last time.
        let ours = if self.layout == Layout::DropIns { self.host.read(drop_in::PATH)? } else { None };
        let edits = drop_in::edits_in(ours.unwrap_or_default());
        let cmdline = self.entry.cmdline().edited(&Vec::from_iter(&edits));
        Ok(ours.map(|_| Stored { cmdline, file: drop_in::PATH.into() }))
    }

    fn rewrite(
        &self,
        edits: &[&Edit],
        originals: &OriginalLines,
    ) -> Result<(Vec<FileEdit>, OriginalLines), String> {
        self.check_spelling(edits)?;
        self.check_variables(edits)?;
        if let Layout::Bls(default) = &self.layout {
            return self.rewrite_entries(default, edits, originals);
        }
        self.check_generator(edits)?;
        if self.layout == Layout::DropIns {
            return self.rewrite_drop_in(edits, originals);
        }
        self.rewrite_defaults(edits, originals)
    }

    fn tuned_parameters(&self) -> (Cmdline, bool) {
        let is_used = self.written().split_whitespace().any(|word| word == TUNED_VARIABLE);
        (Cmdline::parse(self.entry.variables.get(&TUNED_VARIABLE[1..])), is_used)
    }

    fn refresh(&self) -> Option<BootRefresh> {
        let is_generated = !matches!(self.layout, Layout::Bls(_)) || self.must_copy_entries();
        is_generated.then(|| BootRefresh::Grub { config: self.config.into(), expected: None })
    }

    fn checked_refresh(&self, asked: &Asked) -> Result<Option<BootRefresh>, String> {
        self.refresh().map(|_| refresh::checked(self, asked)).transpose()
    }

    fn check_unasked(&self, asked: &Asked) -> Result<(), String> {
        refresh::check_unasked(self, asked)
    }

    fn refreshed(&self) -> Result<Option<Stored>, String> {
        if let Layout::Bls(entry) = &self.layout {
            return Ok(Some(Stored { cmdline: self.entry.cmdline_of(entry), file: entry.path.into() }));
        }
        self.generated()
    }

    fn room(&self, kernel_limit: usize) -> usize {
        let kernel_limit = match self.host.arch().starts_with("s390") {
            true => super::zipl::room_before_grub(self.host, kernel_limit),
            false => kernel_limit,
        };
        kernel_limit.saturating_sub("BOOT_IMAGE= ".len() + self.entry.linux.get(1).map_or(0, String::len))
    }

    fn entry_files(&self) -> Option<EntryFiles<'_>> {
        files::of_default_entry(self)
    }

    fn fallback(&self) -> Fallback {
        trial::fallback(self, true)
    }

    fn unattended_fallback(&self) -> Fallback {
        trial::fallback(self, false)
    }

    fn is_trial_armed(&self) -> bool {
        trial::is_armed(self)
    }

    fn trial(&self, request: &TrialRequest) -> Result<Trial, String> {
        trial::trial(self, request)
    }
}
