//! Input for a kernel build: a fragment for merge_config.sh, or lines for Ubuntu's annotations.

use std::collections::BTreeMap;

use indexmap::IndexMap;

use crate::base::diagnostic::{Diagnostic, Diagnostics, printable};
use crate::mechanism::Setting;
use crate::mechanism::kconfig::KconfigRule;
use crate::mechanism::kconfig::implied;
use crate::mechanism::kconfig::number;
use crate::playbook::desired::{Desired, Requirement, Tuning};

/// The architectures of Ubuntu's kernel: uname's name, and Debian's.
pub const UBUNTU_ARCHES: [(&str, &str); 6] = [
    ("x86_64", "amd64"),
    ("aarch64", "arm64"),
    ("armv7l", "armhf"),
    ("ppc64le", "ppc64el"),
    ("riscv64", "riscv64"),
    ("s390x", "s390x"),
];

/// Options that take text although their value may look like a number.
const TEXT_OPTIONS: [&str; 4] =
    ["LOCALVERSION", "BUILD_SALT", "DEFAULT_HOSTNAME", "ZSWAP_COMPRESSOR_DEFAULT"];

/// One line of a playbook, with all the options that it decides.
struct RequestedOption<'a> {
    tuning: &'a Tuning,
    requirement: &'a Requirement,
    options: Vec<(String, String)>,
}

impl RequestedOption<'_> {
    /// An option to which the two give different values.
    fn clash(&self, other: &Self) -> Option<&str> {
        let differs = |(option, value): &&(String, String)| {
            other.options.iter().any(|(same, its)| same == option && its != value)
        };
        self.options.iter().find(differs).map(|(option, _)| option.as_str())
    }
}

/// The options of one kernel, in the playbook's order, each with its value and the tuning that first asks for it.
pub struct Build<'a>(IndexMap<String, (String, &'a Tuning)>);

impl<'a> Build<'a> {
    pub fn of(desired: &'a Desired, diagnostics: &mut Diagnostics) -> Self {
        let mut standing: Vec<RequestedOption> = vec![];
        for tuning in &desired.tunings {
            for requirement in &tuning.requirements {
                let Setting::Kconfig(KconfigRule { option, value }) = &requirement.setting else { continue };
                let options = [(option.clone(), value.clone())].into_iter().chain(implied(option, value));
                let request = RequestedOption { tuning, requirement, options: options.collect() };
                if tuning.overrides {
                    standing
                        .retain(|old| std::ptr::eq(old.tuning, &**tuning) || request.clash(old).is_none());
                }
                if let Some((old, option)) = standing.iter().find_map(|old| Some((old, request.clash(old)?)))
                {
                    diagnostics.push(conflict(option, old.requirement, requirement));
                }
                standing.push(request);
            }
        }
        let mut options = IndexMap::new();
        for request in standing {
            for (option, value) in request.options {
                options.entry(option).or_insert((value, request.tuning));
            }
        }
        Self(options)
    }

    pub fn fragment(&self) -> String {
        let mut text = String::new();
        let mut last: Option<&Tuning> = None;
        for (option, (value, tuning)) in &self.0 {
            if last.replace(tuning).is_none_or(|last| !std::ptr::eq(last, *tuning)) {
                // Lower-case `CONFIG_`, because merge_config.sh reads a comment that names an option as data.
                text += &format!("# {}\n", reason(tuning).replace("CONFIG_", "config_"));
            }
            text += &match value.as_str() {
                "n" => format!("# CONFIG_{option} is not set\n"),
                _ => format!("CONFIG_{option}={}\n", as_in_config(option, value)),
            };
        }
        text
    }
}

fn conflict(option: &str, earlier: &Requirement, later: &Requirement) -> Diagnostic {
    let message = match earlier.label == later.label {
        true => format!("one kernel cannot have two values of `{option}`"),
        false => format!("`{}` and `{}` exclude each other in one kernel", earlier.label, later.label),
    };
    Diagnostic::error(message).at(&later.origin).also(&earlier.origin, "the other").help(
        "remove one, put `override: true` on the later tuning, or tell them apart with `when` and --arch or -e",
    )
}

/// Lines of debian.master/config/annotations, for kernels named by their Debian architectures.
pub fn ubuntu_annotations(builds: &[(&str, Build)]) -> String {
    let mut options: IndexMap<&str, (BTreeMap<&str, &str>, &Tuning)> = IndexMap::new();
    for (arch, build) in builds {
        for (option, (value, tuning)) in &build.0 {
            options.entry(option).or_insert((BTreeMap::new(), tuning)).0.insert(arch, value);
        }
    }
    let lines = options.iter().map(|(option, (values, tuning))| {
        let policy =
            values.iter().map(|(arch, value)| format!("'{arch}': {}", python(&as_in_config(option, value))));
        let (name, policy) = (format!("CONFIG_{option}"), policy.collect::<Vec<_>>().join(", "));
        let note = reason(tuning).replace(['\'', '<', '>'], "");
        format!("{name:<47} policy<{{{policy}}}>\n{name:<47} note<'{note}'>\n")
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// A tuning's name and `why`, on one line.
fn reason(tuning: &Tuning) -> String {
    let parts = [Some(&tuning.name), tuning.why.as_ref()].into_iter().flatten();
    let parts = parts.map(|part| part.split_whitespace().collect::<Vec<_>>().join(" "));
    printable(&parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": "))
}

fn as_in_config(option: &str, value: &str) -> String {
    if matches!(value, "y" | "m" | "n") || (number(value).is_some() && !TEXT_OPTIONS.contains(&option)) {
        value.into()
    } else {
        format!("\"{}\"", value.replace('\\', r"\\").replace('"', "\\\""))
    }
}

/// A Python string that survives the annotations' parser, which ends a field at `>` and squeezes white space.
fn python(text: &str) -> String {
    let escapes =
        [("\\", r"\\"), ("'", r"\'"), ("<", r"\x3c"), (">", r"\x3e"), ("\t", r"\t"), ("  ", r" \x20")];
    let text = escapes.iter().fold(text.to_owned(), |text, (raw, escaped)| text.replace(raw, escaped));
    format!("'{text}'")
}
