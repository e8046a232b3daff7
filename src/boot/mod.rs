//! The kernel command line, and the bootloaders that hand it over.

mod bls;
mod cmdline;
mod detect;
mod edit;
mod grub;
mod host;
mod keep;
mod kexec;
mod line;
mod original_lines;
mod reach;
mod read_only;
mod release;
mod repeats;
mod script;
mod sealed;
mod spelling;
mod systemd_boot;
#[cfg(test)]
mod tests;
mod trial;
mod unasked;
mod zipl;

use std::time::Duration;

pub use cmdline::{Cmdline, TRIAL_KEY, Token};
pub use detect::{CONTAINER_SIGNS, queries};
pub use edit::Edit;
pub use grub::{DROP_IN, drop_in_edits, drop_in_of_format_1};
pub use original_lines::OriginalLines;
pub use reach::Fallback;
pub use repeats::page_size;
pub use spelling::{is_known_name, near_miss};
pub use trial::{RESCUE_GRACE, Trial};

use crate::script::probe::Snapshot;
use crate::script::step::{BootRefresh, FileEdit};
use detect::DetectedLoader;
use host::HostFiles;
use unasked::Asked;

/// The word in GRUB's entries that stands for the parameters of TuneD's profile. An `Edit::Absent` of it takes it out.
pub const TUNED_VARIABLE: &str = "$tuned_params";

/// COMMAND_LINE_SIZE, from each architecture's asm/setup.h, by the start of its `uname -m`.
const LINE_SIZES: &[(&str, usize)] = &[("s390", 4096), ("loongarch", 4096), ("arm", 1024), ("riscv", 1024)];
/// COMMAND_LINE_SIZE on x86, arm64 and powerpc.
const USUAL_LINE_SIZE: usize = 2048;

/// A command line that the host's files produce, and the file that says so.
#[derive(Clone, Debug)]
pub struct Stored {
    pub cmdline: Cmdline,
    pub file: String,
}

/// The file edits and the refresh that put a set of edits on the next boot's command line. Empty if they are
/// there already.
#[derive(Clone, Debug, Default)]
pub struct Update {
    pub files: Vec<FileEdit>,
    pub refresh: Option<BootRefresh>,
    pub originals: OriginalLines,
    /// What the next boot will get once this is done.
    pub result: Cmdline,
}

/// One bootloader, on one host. To add another, implement this and make `detect` recognise it.
trait Loader {
    /// Why no edit may be added on this host, with the way out. Edits may still be taken back.
    fn obstacle(&self) -> Result<Option<String>, String>;

    fn next_boot(&self) -> Result<Stored, String>;

    /// The release of the kernel that the default entry boots, if its image shows that.
    fn next_kernel(&self) -> Option<String>;

    fn later_kernels(&self) -> Result<Option<Stored>, String>;

    /// The file edits that make `edits` hold, and the record to undo them by. `Boot::update` checks the
    /// result.
    fn rewrite(
        &self,
        edits: &[&Edit],
        originals: &OriginalLines,
    ) -> Result<(Vec<FileEdit>, OriginalLines), String>;

    fn tuned_parameters(&self) -> (Cmdline, bool) {
        Default::default()
    }

    /// The command that must run before edited files take effect, such as grub-mkconfig.
    fn refresh(&self) -> Option<BootRefresh> {
        None
    }

    /// `refresh`, with the checks that the host is to make of its result. It is asked of the loader as it will be
    /// after the file edits, and fails if the refresh is known to go wrong.
    fn checked_refresh(&self, _asked: &Asked) -> Result<Option<BootRefresh>, String> {
        Ok(self.refresh())
    }

    /// Refuses a refresh that would also change parameters that nobody asked for.
    fn check_unasked(&self, _asked: &Asked) -> Result<(), String> {
        Ok(())
    }

    /// The next boot's command line after the refresh, if it can be known beforehand.
    fn refreshed(&self) -> Result<Option<Stored>, String> {
        self.next_boot().map(Some)
    }

    /// How many bytes of the kernel's limit are left for parameters.
    fn room(&self, kernel_limit: usize) -> usize;

    /// What the default entry loads, for a trial by kexec.
    fn entry_files(&self) -> Option<trial::EntryFiles<'_>>;

    fn fallback(&self) -> Fallback;

    fn unattended_fallback(&self) -> Fallback {
        match self.fallback() {
            Fallback::Partial(why) => Fallback::None(why),
            other => other,
        }
    }

    fn is_trial_armed(&self) -> bool {
        false
    }

    fn trial(&self, request: &trial::TrialRequest) -> Result<Trial, String>;
}

fn load<'a>(host: HostFiles<'a>, found: DetectedLoader<'a>) -> Result<Box<dyn Loader + 'a>, String> {
    Ok(match found {
        DetectedLoader::Grub(config) => Box::new(grub::Grub::load(host, config)?),
        DetectedLoader::Zipl(config) => Box::new(zipl::Zipl::load(host, config)?),
        DetectedLoader::SystemdBoot => Box::new(systemd_boot::SystemdBoot::load(host)?),
    })
}

/// The loader that really boots a host.
pub struct Boot<'a> {
    host: HostFiles<'a>,
    found: DetectedLoader<'a>,
    loader: Box<dyn Loader + 'a>,
}

impl<'a> Boot<'a> {
    /// Finds the host's bootloader. Fails if there is none, or it is ambiguous, unreadable or not supported.
    pub fn detect(snapshot: &'a Snapshot) -> Result<Self, String> {
        let host = HostFiles::new(snapshot);
        let found = detect::detect(host).map_err(|refusal| refusal.why)?;
        Ok(Self { host, found, loader: load(host, found)? })
    }

    /// The `bootloader` fact. Also names loaders that are recognised and not supported.
    pub fn name_of(snapshot: &Snapshot) -> Option<&'static str> {
        match detect::detect(HostFiles::new(snapshot)) {
            Ok(DetectedLoader::Grub(_)) => Some("grub"),
            Ok(DetectedLoader::Zipl(_)) => Some("zipl"),
            Ok(DetectedLoader::SystemdBoot) => Some("systemd-boot"),
            Err(refusal) => refusal.name,
        }
    }

    /// The command line of the entry that boots by default.
    pub fn next_boot(&self) -> Result<Stored, String> {
        self.loader.next_boot()
    }

    /// The release of the kernel that the default entry boots, if its image shows that.
    pub fn next_kernel(&self) -> Option<String> {
        self.loader.next_kernel()
    }

    /// What a kernel installed later would get, where the loader has such a thing.
    pub fn later_kernels(&self) -> Result<Option<Stored>, String> {
        self.loader.later_kernels()
    }

    /// Works out the changes for `edits`, which are those of every playbook on this host. An edit that
    /// `memory` holds and `edits` lacks is taken back.
    pub fn update(&self, edits: &[&Edit], originals: &OriginalLines) -> Result<Update, String> {
        let update = self.change(edits, originals)?;
        if update.refresh.is_some() {
            let after = load(HostFiles { edits: &update.files, ..self.host }, self.found)?;
            after.check_unasked(&Asked { edits, dropped: originals.dropped(edits) })?;
        }
        Ok(update)
    }

    /// Fails if the loader cannot take these edits, whatever the others are.
    pub fn check_edits(&self, edits: &[&Edit], originals: &OriginalLines) -> Result<(), String> {
        self.change(edits, originals).map(drop)
    }

    /// The parameters in `TUNED_VARIABLE`, and whether the default entry has that word.
    pub fn tuned_parameters(&self) -> (Cmdline, bool) {
        self.loader.tuned_parameters()
    }

    /// Whether a marker on the host names a refresh that is still to be done. Fails if it cannot be done now. GRUB's
    /// never is: `update` reads from grub.cfg whether that is stale.
    pub fn owes(&self, marked: &BootRefresh) -> Result<bool, String> {
        let is_owed = *marked == BootRefresh::Zipl && self.loader.refresh().as_ref() == Some(marked);
        read_only::check(self.host, is_owed.then(|| marked.output()))?;
        Ok(is_owed)
    }

    /// Whether the next boot still has an edit that has left the files, as after a rollback whose refresh failed.
    fn lags(&self, current: &Cmdline, dropped: &[&Edit]) -> Result<bool, String> {
        if dropped.is_empty() {
            return Ok(false);
        }
        let refreshed = self.loader.refreshed()?;
        Ok(dropped.iter().any(|edit| match &refreshed {
            Some(refreshed) => edit.shown_in(&refreshed.cmdline) != edit.shown_in(current),
            None => edit.holds_in(current),
        }))
    }

    fn change(&self, edits: &[&Edit], originals: &OriginalLines) -> Result<Update, String> {
        let current = self.next_boot()?;
        let (files, new_originals) = self.loader.rewrite(edits, originals)?;
        let is_stale = !edits.iter().all(|edit| edit.holds_in(&current.cmdline));
        let (changes, is_taking_back) = (is_stale || !files.is_empty(), originals.is_taking_back(edits));
        if changes && !is_taking_back {
            self.obstacle()?.map_or(Ok(()), Err)?;
        }

        let reloaded = (!files.is_empty())
            .then(|| load(HostFiles { edits: &files, ..self.host }, self.found))
            .transpose()?;
        let after = reloaded.as_deref().unwrap_or(&*self.loader);
        let asked = Asked { edits, dropped: originals.dropped(edits) };
        let needs_refresh = changes || self.lags(&current.cmdline, &asked.dropped)?;
        let refresh = if needs_refresh { after.checked_refresh(&asked)? } else { None };
        let written = files.iter().map(|file| file.path.as_str());
        read_only::check(self.host, written.chain(refresh.iter().map(BootRefresh::output)))?;
        let result = if refresh.is_some() { after.refreshed()? } else { Some(after.next_boot()?) };
        let result = result.unwrap_or_else(|| {
            let mut cmdline = current.cmdline.clone();
            asked.dropped.iter().for_each(|edit| edit.replace(&mut cmdline.tokens, vec![]));
            Stored { cmdline: cmdline.edited(edits), file: current.file.clone() }
        });
        for stored in after.later_kernels()?.iter().chain([&result]) {
            if let Some(edit) = edits.iter().find(|edit| !edit.holds_in(&stored.cmdline)) {
                let value = edit.shown_in(&stored.cmdline).unwrap_or_else(|| "unset".into());
                return Err(format!(
                    "{} has the last word, and would leave {} {value}: change it there",
                    stored.file,
                    edit.key()
                ));
            }
        }
        if let Some(reloaded) = &reloaded
            && let Some(file) = reloaded.rewrite(edits, &new_originals)?.0.first()
        {
            return Err(format!(
                "an edit to {} would not take effect: look there for an open quote, or a last line with no line break",
                file.path
            ));
        }
        drop(reloaded);
        // A sealed disk was last opened with the running line, so going back to that is safe.
        if changes && Cmdline::running(self.host.snapshot).ok().as_ref() != Some(&result.cmdline) {
            sealed::obstacle(self.host).map_or(Ok(()), Err)?;
        }
        if result.cmdline.to_string().len() > current.cmdline.to_string().len() {
            self.check_length(&result.cmdline, 0)?;
        }
        Ok(Update { files, refresh, originals: new_originals, result: result.cmdline })
    }

    /// Refuses a command line that is too long, because GRUB and the kernel would cut it short silently.
    pub fn check_length(&self, cmdline: &Cmdline, reserve: usize) -> Result<(), String> {
        let size = LINE_SIZES.iter().find(|(arch, _)| self.host.arch().starts_with(arch));
        let room = self.loader.room(size.map_or(USUAL_LINE_SIZE, |(_, size)| *size) - 1);
        match cmdline.to_string().len() + reserve {
            length if length <= room => Ok(()),
            length => Err(format!(
                "the command line would be {length} bytes long, and this host's loader and kernel take {room}"
            )),
        }
    }

    /// Why this host's boot files take no new edit and no trial.
    fn obstacle(&self) -> Result<Option<String>, String> {
        let of_host = sealed::obstacle(self.host).or_else(|| detect::obstacle(self.host, self.found));
        Ok(of_host.or(self.loader.obstacle()?))
    }

    /// The fall-back of a trial that a controller starts: by the loader, or else by kexec.
    pub fn fallback(&self) -> Fallback {
        if let Some(why) = self.obstacle().unwrap_or_else(Some) {
            return Fallback::None(why);
        }
        match self.loader.fallback() {
            Fallback::None(why) => kexec::fallback(self.host, &*self.loader, why),
            by_loader => by_loader,
        }
    }

    /// The fall-back of a trial that no controller watches. `None` unless the host gets back with no help.
    pub fn unattended_fallback(&self) -> Fallback {
        self.loader.unattended_fallback()
    }

    /// Whether everything is in place for the next boot to take a trial.
    pub fn is_trial_armed(&self) -> bool {
        self.loader.is_trial_armed()
    }

    /// Prepares one boot with `cmdline`, and leaves the default entry alone. The line gains `marker`, whose
    /// key is `TRIAL_KEY`, and the parameters that turn a failure into a reboot. Fails if the host has no
    /// fall-back.
    pub fn trial(&self, cmdline: &Cmdline, marker: &str, limit: Duration) -> Result<Trial, String> {
        if let Fallback::None(why) = self.fallback() {
            return Err(why);
        }
        let request = trial::TrialRequest::new(cmdline, marker, limit)?;
        let longest = request.rebooting_on_failure(self.host).0;
        self.check_length(&longest, "initrd=/ ".len() + trial::RESCUE_IMAGE.len())
            .map_err(|why| format!("in a trial boot, {why}"))?;
        match self.loader.fallback() {
            Fallback::None(_) => kexec::trial(self.host, &*self.loader, &request),
            _ => self.loader.trial(&request),
        }
    }
}
