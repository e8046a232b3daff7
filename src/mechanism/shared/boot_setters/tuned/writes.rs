//! What TuneD's writes to one knob come to. tuned/plugins/base.py

use crate::base::cpu_set::CpuSet;
use crate::base::kernel_value::integer;
use crate::mechanism::shared::boot_setters::{BootSetters, Setter};

/// What one step of TuneD does to a knob.
#[derive(Clone, Debug)]
pub enum TunedEffect {
    Set(String),
    /// `a|b`, of which the host offers `offered` first. Once kerntune has set one of the choices before that, its
    /// module is loaded and it is offered too.
    FirstOffered {
        passed_over: Vec<String>,
        offered: Option<String>,
    },
    AtLeast(i128),
    AtMost(i128),
    Times(f64),
    /// A list of CPUs keeps those that are among these, and becomes all of these if none is.
    Within(CpuSet),
    /// kerntune's line in sysctl.d is applied again.
    Restore,
    /// It is set to a value that cannot be worked out.
    Unknown {
        place: String,
    },
    /// Something runs that may or may not touch it.
    Unseen {
        warning: String,
    },
}

/// One step, and whether it is certain to reach the knob.
#[derive(Clone, Debug)]
pub struct TunedWrite {
    pub effect: TunedEffect,
    pub by: String,
    pub is_certain: bool,
}

impl TunedEffect {
    /// A value as the kernel will show it.
    pub fn set(value: &str) -> Option<Self> {
        let value = value.split_whitespace().collect::<Vec<_>>().join(" ");
        (!value.is_empty()).then_some(Self::Set(value))
    }

    /// `>N` only raises a value, and `<N` only lowers it. base.py, _process_assignment_modifiers
    pub fn bounded(value: &str) -> Option<Self> {
        match value.split_at_checked(1) {
            Some((">", bound)) => bound.trim().parse().ok().map(Self::AtLeast),
            Some(("<", bound)) => bound.trim().parse().ok().map(Self::AtMost),
            _ => Self::set(value),
        }
    }

    /// What is written to a knob that holds `found`, if anything is.
    fn written(&self, found: &str) -> Option<String> {
        match self {
            Self::Set(value) => Some(value.clone()),
            Self::FirstOffered { passed_over, offered } => {
                passed_over.iter().find(|choice| *choice == found).or(offered.as_ref()).cloned()
            }
            Self::AtLeast(bound) => (integer(found)? < *bound).then(|| bound.to_string()),
            Self::AtMost(bound) => (integer(found)? > *bound).then(|| bound.to_string()),
            Self::Times(factor) => Some(((integer(found)? as f64 * factor) as i128).to_string()),
            Self::Within(allowed) => {
                let kept = CpuSet(&CpuSet::from_list(found)?.0 & &allowed.0);
                Some(if kept.0.is_empty() { allowed } else { &kept }.to_string())
            }
            Self::Restore | Self::Unknown { .. } | Self::Unseen { .. } => None,
        }
    }
}

impl BootSetters {
    /// Follows TuneD's writes through, for a knob that kerntune sets to `target` and whose value is right if
    /// `accepts` says so. What is certain becomes a setter. The rest becomes a warning, unless it is harmless.
    pub fn after_tuned(mut self, target: &str, accepts: impl Fn(&str) -> bool) -> Self {
        let may_set = |Setter { by, value }: Setter| {
            (!accepts(&value)).then(|| format!("{by} may set it to {value} at boot."))
        };
        let (mut last, mut doubts) = (None::<Setter>, vec![]);
        for TunedWrite { effect, by, is_certain } in std::mem::take(&mut self.tuned) {
            let found = last.as_ref().or(self.after.as_ref()).map_or(target, |setter| &setter.value);
            match (effect.written(found).map(|value| Setter::new(&value, &by)), effect) {
                (_, TunedEffect::Unseen { warning }) => doubts.push(warning),
                (_, TunedEffect::Unknown { place }) => {
                    doubts.extend(last.take().and_then(may_set));
                    doubts.push(format!("{by} may set it at boot: cannot work out the value at {place}."));
                }
                (_, TunedEffect::Restore) if is_certain => {
                    let without_ours = last.take().or(self.after.take()).or(self.before.take());
                    (self.before, self.after) = (without_ours.filter(|_| doubts.is_empty()), None);
                    doubts.clear();
                }
                (_, TunedEffect::Restore) => doubts.extend(last.take().and_then(may_set)),
                (Some(setter), effect) if is_certain => {
                    if matches!(effect, TunedEffect::Set(_) | TunedEffect::FirstOffered { .. }) {
                        doubts.clear();
                    }
                    last = Some(setter);
                }
                (Some(setter), _) if accepts(&setter.value) => {
                    doubts.extend(last.take_if(|last| !accepts(&last.value)).and_then(may_set));
                }
                (Some(setter), _) => doubts.extend(may_set(setter)),
                // A bound that spares kerntune's value may still move the one that the host has without it.
                (None, effect) => {
                    if let Some(before) = self.before.as_mut().filter(|_| is_certain)
                        && let Some(value) = effect.written(&before.value)
                    {
                        *before = Setter::new(&value, &by);
                    }
                }
            }
        }
        self.after = last.or(self.after);
        self.warnings.extend(doubts);
        self
    }
}
