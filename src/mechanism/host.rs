//! A snapshot, with what is worked out from it once and only when needed.

use std::cell::OnceCell;

use super::next_boot::BootFiles;
use crate::boot::{Boot, Cmdline, Stored};
use crate::facts::{self, Facts, FactsUsed, Nic};
use crate::script::probe::{PROBE, Query, Snapshot};

const BOOT_ID: &str = "/proc/sys/kernel/random/boot_id";
const IS_ROOT: &str = "is root";
const SYSTEMD: &str = "/run/systemd/system";

pub struct HostState<'a> {
    pub snapshot: &'a Snapshot,
    pub(super) boot_files: BootFiles,
    nics: OnceCell<Vec<Nic>>,
    facts: OnceCell<Facts>,
    boot: OnceCell<Result<Boot<'a>, String>>,
    running: OnceCell<Result<Cmdline, String>>,
    next_boot: OnceCell<Result<Stored, String>>,
}

impl<'a> HostState<'a> {
    /// What to say unless it `was_read_as_root`.
    pub const TAKES_ROOT: &'static str = "changing it takes root: add -b, or log in as root";

    pub fn new(snapshot: &'a Snapshot) -> Self {
        Self {
            snapshot,
            boot_files: BootFiles::default(),
            nics: OnceCell::new(),
            facts: OnceCell::new(),
            boot: OnceCell::new(),
            running: OnceCell::new(),
            next_boot: OnceCell::new(),
        }
    }

    /// What is read from every host.
    pub fn queries() -> Vec<Query> {
        let is_root = Query::Call(PROBE.call("kt_record", [IS_ROOT, "kt_is_root"]));
        vec![Query::read("/proc/cmdline"), Query::read(BOOT_ID), Query::list(SYSTEMD), is_root]
    }

    /// What `facts`, `boot` and `next_cmdline` read.
    pub fn boot_queries() -> Vec<Query> {
        [crate::boot::queries(), facts::queries(&Self::facts_used())].concat()
    }

    fn facts_used() -> FactsUsed {
        FactsUsed { all: false, names: ["kconfig".into()].into() }
    }

    pub fn boot_id(&self) -> Option<&'a str> {
        self.snapshot.value(BOOT_ID)
    }

    pub fn was_read_as_root(&self) -> bool {
        self.snapshot.success(IS_ROOT).is_some()
    }

    pub fn runs_systemd(&self) -> bool {
        self.snapshot.exists(SYSTEMD)
    }

    pub fn nics(&self) -> &[Nic] {
        self.nics.get_or_init(|| facts::nics(self.snapshot))
    }

    pub fn nic(&self, name: &str) -> Option<&Nic> {
        self.nics()
            .binary_search_by(|nic| nic.name.as_str().cmp(name))
            .ok()
            .and_then(|at| self.nics().get(at))
    }

    /// The facts that judging a boot parameter takes, the kernel's config among them.
    pub fn facts(&self) -> &Facts {
        self.facts.get_or_init(|| Facts::of(self.snapshot, &Self::facts_used()))
    }

    pub fn boot(&self) -> Result<&Boot<'a>, String> {
        self.boot.get_or_init(|| Boot::detect(self.snapshot)).as_ref().map_err(Clone::clone)
    }

    pub fn running_cmdline(&self) -> Result<&Cmdline, String> {
        self.running.get_or_init(|| Cmdline::running(self.snapshot)).as_ref().map_err(Clone::clone)
    }

    pub fn next_cmdline(&self) -> Result<&Stored, String> {
        self.next_boot.get_or_init(|| self.boot()?.next_boot()).as_ref().map_err(Clone::clone)
    }
}
