//! A host as the planner sees it.

use std::any::{Any, TypeId};
use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use crate::base::refusal::{ReasonCode, Refusal};
use crate::boot::{Boot, Cmdline, Stored};
use crate::facts::{self, Facts, FactsUsed, Nic};
use crate::mechanism::Setting;
use crate::script::probe::{PROBE, Query, Snapshot};
use crate::script::step::Daemon;

const BOOT_ID: &str = "/proc/sys/kernel/random/boot_id";
const RELEASE: &str = "/proc/sys/kernel/osrelease";
const IS_ROOT: &str = "is root";
const SYSTEMD: &str = "/run/systemd/system";

/// A snapshot, with what is worked out from it. Each part is worked out once, and only when it is needed.
pub struct HostState<'a> {
    pub snapshot: &'a Snapshot,
    parsed: RefCell<BTreeMap<TypeId, Rc<dyn Any>>>,
    groundwork: OnceCell<Vec<Setting>>,
    nics: OnceCell<Vec<Nic>>,
    facts: OnceCell<Facts>,
    next_facts: OnceCell<Option<Facts>>,
    boot: OnceCell<Result<Boot<'a>, Refusal>>,
    running: OnceCell<Result<Cmdline, Refusal>>,
    next_boot: OnceCell<Result<Stored, Refusal>>,
}

impl<'a> HostState<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        Self {
            snapshot,
            parsed: RefCell::default(),
            groundwork: OnceCell::new(),
            nics: OnceCell::new(),
            facts: OnceCell::new(),
            next_facts: OnceCell::new(),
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

    pub fn require_root(&self) -> Result<(), Refusal> {
        let refusal = || ReasonCode::NeedsRoot.because("changing it takes root: add -b, or log in as root");
        if self.was_read_as_root() { Ok(()) } else { Err(refusal()) }
    }

    /// A mechanism's own reading of the snapshot, such as the parsed sysctl.d. It is kept by its type.
    pub fn parsed<T: 'static>(&self, parse: impl FnOnce() -> T) -> Rc<T> {
        let known = self.parsed.borrow().get(&TypeId::of::<T>()).cloned();
        known.and_then(|known| known.downcast().ok()).unwrap_or_else(|| {
            let parsed = Rc::new(parse());
            self.parsed.borrow_mut().insert(TypeId::of::<T>(), parsed.clone());
            parsed
        })
    }

    /// Tells the host's other readers which of a run's settings come first, and change how the rest are judged.
    pub fn lay_groundwork<'s>(&self, requested: impl Iterator<Item = &'s Setting>) {
        let comes_first = |setting: &&Setting| matches!(setting, Setting::TakeOver(_) | Setting::Load(_));
        self.groundwork.get_or_init(|| requested.filter(comes_first).cloned().collect());
    }

    /// The daemons that the run stops, and the modules that it loads.
    pub fn groundwork(&self) -> &[Setting] {
        self.groundwork.get().map_or(&[], Vec::as_slice)
    }

    /// Whether the run stops and masks the daemon, so that nothing it would set counts.
    pub fn takes_over(&self, daemon: Daemon) -> bool {
        self.groundwork().iter().any(|setting| matches!(setting, Setting::TakeOver(rule) if rule.0 == daemon))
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

    /// The release that the next boot starts, if that is known to be another than the running one.
    pub fn other_next_kernel(&self) -> Option<String> {
        let running = self.snapshot.value(RELEASE)?;
        self.boot().ok()?.next_kernel().filter(|next| next != running)
    }

    /// What `next_facts` reads, once `boot_queries` are answered. Empty unless the next boot changes the kernel.
    pub fn next_kernel_queries(&self) -> Vec<Query> {
        self.other_next_kernel().iter().map(|release| facts::installed_kconfig_query(release)).collect()
    }

    /// `facts`, with the release and the config of the kernel that will boot.
    pub fn next_facts(&self) -> &Facts {
        let other = || Some(self.facts().under_kernel(&self.other_next_kernel()?, self.snapshot));
        self.next_facts.get_or_init(other).as_ref().unwrap_or_else(|| self.facts())
    }

    pub fn boot(&self) -> Result<&Boot<'a>, Refusal> {
        self.boot
            .get_or_init(|| Boot::detect(self.snapshot).map_err(bootloader_refusal))
            .as_ref()
            .map_err(Clone::clone)
    }

    pub fn running_cmdline(&self) -> Result<&Cmdline, Refusal> {
        let read = || Cmdline::running(self.snapshot).map_err(|why| ReasonCode::Unreadable.because(why));
        self.running.get_or_init(read).as_ref().map_err(Clone::clone)
    }

    pub fn next_cmdline(&self) -> Result<&Stored, Refusal> {
        self.next_boot
            .get_or_init(|| self.boot()?.next_boot().map_err(bootloader_refusal))
            .as_ref()
            .map_err(Clone::clone)
    }
}

pub fn bootloader_refusal(why: String) -> Refusal {
    ReasonCode::Bootloader.because(why)
}
