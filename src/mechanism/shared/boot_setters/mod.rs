//! Who sets a knob at the next boot, and in which order: the host's own files, kerntune's, and daemons.

pub mod applies;
pub mod config_lines;
pub mod drop_ins;
pub mod nic_command;
pub mod suspects;
pub mod sysfs;
pub mod tuned;
pub mod udev;

use applies::Applies;

use crate::script::probe::PROBE;
use crate::script::shell::Library;

/// The functions that tell which files are in force at boot.
pub static ACTIVE: Library = Library { source: include_str!("active.sh"), needs: &[&PROBE] };

/// `kt_outline`, which takes the text out of other people's scripts.
pub static OUTLINE: Library = Library { source: include_str!("outline.sh"), needs: &[&ACTIVE] };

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

    /// For a file that may work out its value only when it runs, in which case nothing about it is sure.
    pub fn computed(applies: Applies, value: Option<&str>, by: &str) -> (Applies, Self) {
        match value {
            Some(value) => (applies, Self::new(value, by)),
            None => (Applies::Perhaps, Self::new("a value of its own", by)),
        }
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
    /// Later setters that undo another value, but cannot be relied on to keep their own: they set only a part of the
    /// knob, or nothing orders them.
    pub contenders: Vec<Setter>,
    /// Setters that may come later, or may not apply at all.
    pub possible: Vec<Setter>,
    /// Setters that look as if they win, and that kerntune's files always follow.
    pub outrun: Vec<Setter>,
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

    /// A setter that kerntune's files do not follow, with a value that will not do.
    pub fn defeater(&self, accepts: impl Fn(&str) -> bool) -> Option<&Setter> {
        self.after.iter().chain(&self.contenders).find(|setter| !accepts(&setter.value))
    }

    /// Who decides the next boot's value. An earlier file's right value does not last while a setter that only
    /// kerntune's files would follow has a wrong one.
    pub fn decider(&self, accepts: impl Fn(&str) -> bool) -> Option<&Setter> {
        let lasts = |it: &&Setter| !accepts(&it.value) || self.outrun.iter().all(|it| accepts(&it.value));
        let unopposed = self.after.as_ref().or(self.ours.as_ref()).or(self.before.as_ref().filter(lasts));
        self.defeater(&accepts).or(unopposed)
    }

    /// Takes the next of the setters that run after kerntune's files.
    pub fn add_later(&mut self, applies: Applies, setter: Setter) {
        let uncertain = match applies {
            // Nothing orders two programs, so the one that is replaced may still have the last word.
            Applies::Surely => self.after.replace(setter.clone()).filter(|earlier| earlier.by != setter.by),
            Applies::Perhaps => Some(setter),
        };
        self.possible.extend(uncertain);
    }

    /// Takes a setter that can undo kerntune's value, but not keep its own.
    pub fn add_contender(&mut self, applies: Applies, setter: Setter) {
        match applies {
            Applies::Surely => self.contenders.push(setter),
            Applies::Perhaps => self.possible.push(setter),
        }
    }

    /// Whether a setter comes from this file.
    pub fn names(&self, file: &str) -> bool {
        let single = [&self.before, &self.after, &self.on_reload].into_iter().flatten();
        let mut all = single.chain(&self.contenders).chain(&self.possible).chain(&self.outrun);
        all.any(|setter| setter.by.split(' ').any(|word| word == file))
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
