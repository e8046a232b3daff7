//! The keys under `rollout`.

use std::time::Duration;

use crate::base::diagnostic::{Diagnostic, Origin};
use crate::base::yaml::Node;
use crate::playbook::desired::Amount;
use crate::playbook::sections::shape::{
    COUNT, Count, List, Map, Shape, Switch, Text, mapping, schema, spelled,
};

mapping! {
    /// The keys under `rollout`.
    pub struct RolloutKeys {
        /// This many hosts, or this percentage, go first, alone. The default is 1.
        canary: HostCount,
        /// At most this many hosts, or this percentage, change at once, and never less than one. A list, such as
        /// `[1, 10%, 50%]`, gives each wave's size, and its last item repeats. Without it, 10% have a link reset or a
        /// reboot at once, and live changes widen in steps.
        batch: List<HostCount>,
        /// Inventory variables, each with how many hosts with one value of it may change at once:
        /// `{rack: 1}`.
        per: Map<Count>,
        /// How many hosts, or what percentage, may fail before the run stops. A host that is lost after a
        /// change counts. The default is 0.
        max_failures: HostCount,
        /// How long to wait after each wave. Each of its hosts must then take a new login and pass `health` again,
        /// or the wave is taken back and the run stops.
        soak: Time,
        /// With no new connection this long after the last live step, a host reverts itself. The default is
        /// 60s.
        confirm_within: Time,
        /// How long a reboot may take, and a trial boot with its fall-back. The default is 10m.
        reboot_timeout: Time,
        /// `off` stores a new command line with no trial boot, and so with no fall-back, as for building an image.
        /// The default is `on`.
        trial: Switch,
        /// A command to run before a disruptive change, a link reset or a reboot.
        drain: HookKeys,
        /// A command that must succeed after a change.
        health: HookKeys,
        /// A command that undoes `drain`.
        undrain: HookKeys,
    }
}

mapping! {
    /// A hook: one command, for this machine or for the host.
    #[schemars(transform = one_key)]
    pub struct HookKeys {
        /// A shell command for the machine that runs kerntune. Values in its templates are quoted for you.
        local: CommandText,
        /// A shell command for the host. Values in its templates are quoted for you.
        remote: CommandText,
    }
}

fn one_key(schema: &mut schemars::Schema) {
    schema.remove("patternProperties");
    schema.remove("pattern");
    schema.insert("type".into(), vec!["object", "null"].into());
    schema.insert("maxProperties".into(), 1.into());
    schema.insert("errorMessage".into(), "expected either `local: COMMAND` or `remote: COMMAND`".into());
}

/// A shell command as it was written, to be rendered for each host.
pub struct CommandText(pub Node);

schema!(CommandText, |generator| Text::json_schema(generator));

impl Shape for CommandText {
    fn read(node: &Node) -> Option<Self> {
        Some(Self(node.clone()))
    }
}

/// A number or a percentage of hosts, and its place in the file.
pub struct HostCount(pub Amount, pub Origin);

schema!(HostCount, |_| spelled(
    &format!("{COUNT}|(100|[1-9]?[0-9]) ?%"),
    "a number of hosts or a percentage"
));

impl Shape for HostCount {
    fn read(node: &Node) -> Option<Self> {
        let amount = match node.text()?.strip_suffix('%') {
            Some(percent) => Amount::Percent(percent.trim().parse().ok()?),
            None => Amount::Hosts(node.text()?.parse().ok()?),
        };
        Some(Self(amount, node.origin.clone()))
    }
}

/// A length of time as it was written: `90s`.
pub struct Time(Text);

schema!(Time, |_| spelled("[0-9][0-9a-z. ]*", "a time like `90s` or `10m`"));

impl Shape for Time {
    fn read(node: &Node) -> Option<Self> {
        Text::read(node).filter(|time| time.text.starts_with(|c: char| c.is_ascii_digit())).map(Self)
    }
}

impl Time {
    pub fn duration(&self) -> Result<Duration, Diagnostic> {
        let Self(time) = self;
        match crate::base::duration::parse(&time.text) {
            Some(duration) if (1..=24 * 3600).contains(&duration.as_secs()) => Ok(duration),
            Some(_) => Err(time.error("a time must be between 1s and 24h")),
            None => Err(time.error(format!("`{}` is not a time like `90s` or `10m`", time.text))),
        }
    }
}
