//! Who sets a knob at the next boot, and in which order: the host's own files, kerntune's, and daemons.

pub mod config_lines;
pub mod drop_ins;
pub mod sysfs;
pub mod tuned;

/// A value, and the file or daemon that sets it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setter {
    pub value: String,
    pub by: String,
}

impl Setter {
    pub fn new(value: &str, by: &str) -> Self {
        Self { value: value.into(), by: by.into() }
    }
}

/// Everyone who sets one knob at boot.
#[derive(Debug, Default)]
pub struct BootSetters {
    /// The last setter that runs before kerntune's files do, or would.
    pub before: Option<Setter>,
    pub ours: Option<Setter>,
    /// The last setter that runs after kerntune's files.
    pub after: Option<Setter>,
    /// A setter that wins only when someone reloads it by hand.
    pub on_reload: Option<Setter>,
    /// Notes on others that touch the knob, with an effect that cannot be worked out.
    pub warnings: Vec<String>,
    /// What TuneD does after all of these. That can depend on the value that it finds: see `after_tuned`.
    pub tuned: Vec<tuned::TunedWrite>,
}

impl BootSetters {
    /// For a knob that the replay script restores. `value` is what the script will give it.
    pub fn replaying(value: Option<&str>) -> Self {
        Self { ours: value.map(|value| Setter::new(value, super::persist::REPLAY_SCRIPT)), ..Self::default() }
    }

    pub fn winner(&self) -> Option<&Setter> {
        self.after.as_ref().or(self.ours.as_ref()).or(self.before.as_ref())
    }

    /// Takes the next assignment from a directory of drop-ins, in which `our_file` is or would be.
    pub fn add_drop_in(&mut self, setter: Setter, our_file: &str) {
        let slot = match drop_ins::name(&setter.by).cmp(drop_ins::name(our_file)) {
            std::cmp::Ordering::Less => &mut self.before,
            std::cmp::Ordering::Equal => &mut self.ours,
            std::cmp::Ordering::Greater => &mut self.after,
        };
        *slot = Some(setter);
    }
}
