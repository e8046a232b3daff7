//! Questions about a kernel's build.

use std::collections::BTreeMap;

use crate::boot::Cmdline;
use crate::facts::Facts;

/// A kernel's release, architecture and build options.
#[derive(Clone, Copy)]
pub struct Kernel<'a>(&'a Facts);

impl<'a> Kernel<'a> {
    pub fn of(facts: &'a Facts) -> Self {
        Self(facts)
    }

    pub fn arch(self) -> &'a str {
        self.0.arch.as_deref().unwrap_or_default()
    }

    pub fn release(self) -> &'a str {
        self.0.kernel.as_deref().unwrap_or_default()
    }

    pub fn config(self) -> Option<&'a BTreeMap<String, String>> {
        self.0.kconfig.as_deref()
    }

    /// An option's value: `n` if the config leaves it out, and `None` if the config is unknown.
    pub fn value(self, option: &str) -> Option<&'a str> {
        Some(self.config()?.get(option).map_or("n", String::as_str))
    }

    pub fn has(self, option: &str, wanted: &str) -> bool {
        self.value(option).is_some_and(|value| same_value(value, wanted))
    }

    /// True only if the config is known, and has the option neither built in nor as a module.
    pub fn lacks(self, option: &str) -> bool {
        self.value(option) == Some("n")
    }

    /// Whether the kernel is older than `version`. False if its release is unknown.
    pub fn is_before(self, version: (u32, u32)) -> bool {
        let mut numbers =
            self.release().split(|c: char| !c.is_ascii_digit()).map(|number| number.parse().ok());
        numbers.next().flatten().zip(numbers.next().flatten()).is_some_and(|running| running < version)
    }

    /// Whether the release number says little about features, because the vendor backports them wholesale.
    pub fn has_backports(self) -> bool {
        [".el", ".amzn", "-default"].iter().any(|mark| self.release().contains(mark))
    }

    /// Whether the kernel is known to be `version` or newer.
    pub fn is_at_least(self, version: (u32, u32)) -> bool {
        self.is_before((u32::MAX, 0)) && !self.is_before(version)
    }

    /// The kernel whose config this is, as the subject of a sentence.
    pub fn name(self) -> String {
        let next = self.0.kconfig_of.as_ref();
        next.map_or_else(|| "the running kernel".into(), |release| format!("the next kernel ({release})"))
    }

    /// Why `preempt=` cannot choose this model. Source: `sched_dynamic_mode` in kernel/sched/core.c, which commit
    /// 7dadeaa6e851 narrowed for Linux 7.0.
    pub fn why_no_preemption(self, model: &str) -> Option<&'static str> {
        let may_be_lazy = !self.lacks("ARCH_HAS_PREEMPT_LAZY");
        match model {
            "none" | "voluntary" if self.has("PREEMPT_RT", "y") => {
                Some("a real-time kernel takes only preempt=full or preempt=lazy")
            }
            "none" | "voluntary" if may_be_lazy && self.is_at_least((7, 0)) => {
                Some("since Linux 7.0 this architecture takes only preempt=full or preempt=lazy")
            }
            "lazy" if !may_be_lazy || (self.config().is_none() && self.is_before((6, 13))) => {
                Some("preempt=lazy needs CONFIG_ARCH_HAS_PREEMPT_LAZY, which came with Linux 6.13")
            }
            _ => None,
        }
    }

    /// The option that makes the kernel discard the loader's command line, and the one that it uses instead.
    pub fn forced_cmdline(self) -> Option<(&'static str, Cmdline)> {
        let switch = ["CMDLINE_FORCE", "CMDLINE_OVERRIDE"].into_iter().find(|name| self.has(name, "y"))?;
        Some((switch, self.built_in_cmdline()))
    }

    pub fn built_in_cmdline(self) -> Cmdline {
        Cmdline::parse(self.config().and_then(|config| config.get("CMDLINE")).map_or("", String::as_str))
    }

    /// What is known of an option, to start a sentence with.
    pub fn describe(self, option: &str) -> String {
        let name = self.name();
        match self.config().map(|config| config.get(option).map(String::as_str)) {
            None => self.0.kconfig_problem.clone().unwrap_or_else(|| "the kernel's config is unknown".into()),
            Some(None) if self.0.kconfig_of.is_some() => format!("{name} has no CONFIG_{option}"),
            Some(None) => format!("{name}'s config does not mention CONFIG_{option}"),
            Some(Some("n")) => format!("{name} is built without CONFIG_{option}"),
            Some(Some(value)) => format!("{name} is built with CONFIG_{option}={value}"),
        }
    }
}

/// A decimal or hexadecimal value of an option.
pub fn number(value: &str) -> Option<i128> {
    match value.strip_prefix("0x").or_else(|| value.strip_prefix("0X")) {
        Some(digits) => i128::from_str_radix(digits, 16).ok(),
        None => value.parse().ok(),
    }
}

fn same_value(left: &str, right: &str) -> bool {
    left == right || number(left).is_some_and(|left| Some(left) == number(right))
}
