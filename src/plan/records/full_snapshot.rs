//! The file that holds a full snapshot of a host. Its kernel's config, which would be most of it, is a file of its own
//! that all hosts with that kernel share.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::snapshot_layout::{self, LaidOutState};
use super::versioned;
use crate::base::glob::matches_any;
use crate::base::secret;
use crate::facts::is_kconfig_output;
use crate::script::probe::{Output, Snapshot};
use crate::script::step::Step;

const FORMAT: u32 = 2;
/// What stands between a file's label and its state.
const STATE_KEY: &str = ",\n  \"state\": ";

/// The head of a snapshot's file, which says what host it is of.
#[derive(Clone, Serialize, Deserialize)]
pub struct Label {
    pub host: String,
    pub groups: Vec<String>,
    /// Every group of the inventory, so that a pattern can name one that has no snapshot.
    #[serde(default)]
    pub known_groups: Vec<String>,
    /// RFC 3339
    #[serde(default)]
    pub taken: String,
    /// Says how, if the snapshot was edited after it was taken.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub edited: Option<String>,
    /// The file of each output that is a kernel's config. `texts` fills it in.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub kernel_configs: BTreeMap<String, KernelConfigFile>,
}

/// Where a kernel's config is, from the snapshot's directory. The name is a digest of the text.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct KernelConfigFile(String);

impl KernelConfigFile {
    pub fn of(text: &str) -> Self {
        Self(format!("kconfig/{:.32}.config", hex::encode(Sha256::digest(text))))
    }

    pub fn path(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for KernelConfigFile {
    type Error = String;

    fn try_from(path: String) -> Result<Self, String> {
        let digest = path.strip_prefix("kconfig/").and_then(|name| name.strip_suffix(".config"));
        match digest.is_some_and(|digest| digest.bytes().all(|byte| byte.is_ascii_hexdigit())) {
            true => Ok(Self(path)),
            false => Err(format!("`{path}` is not like kconfig/DIGEST.config")),
        }
    }
}

/// The text of a host's file, and those of the kernel configs that it names.
pub struct SnapshotTexts {
    pub own: String,
    pub kernel_configs: Vec<(KernelConfigFile, String)>,
}

#[derive(Deserialize)]
struct SnapshotBody<S> {
    #[serde(default)]
    kernel_configs: BTreeMap<String, KernelConfigFile>,
    state: S,
}

/// The lines that the planner reads of a file, by how they start. Of any other file, it reads all but comments.
const NEEDED_LINES: [(&str, &[&str]); 3] = [
    ("*/modprobe.d/*", &["options"]),
    ("*/tmpfiles.d/*", &["w"]),
    (
        "*/loader/entries/*",
        &[
            "options",
            "linux",
            "initrd",
            "efi",
            "uki",
            "title",
            "version",
            "id",
            "sort-key",
            "machine-id",
            "devicetree",
            "architecture",
            "grub_",
        ],
    ),
];

pub fn texts(mut label: Label, mut state: Snapshot) -> SnapshotTexts {
    leave_secrets_out(&mut state);
    let mut kernel_configs = vec![];
    state.outputs.retain(|key, output| {
        let is_shared = is_kconfig_output(key) && output.status == 0;
        if is_shared {
            let file = KernelConfigFile::of(&output.text);
            label.kernel_configs.insert(key.clone(), file.clone());
            kernel_configs.push((file, std::mem::take(&mut output.text)));
        }
        !is_shared
    });
    let head = versioned::pretty(&label, FORMAT);
    let head = head.strip_suffix("\n}\n").unwrap_or(&head);
    SnapshotTexts {
        own: format!("{head}{STATE_KEY}{}\n}}\n", snapshot_layout::write(&state)),
        kernel_configs,
    }
}

fn leave_secrets_out(state: &mut Snapshot) {
    let is_kernel_file = |path: &str| path.starts_with("/proc/sys/") || path.starts_with("/sys/");
    let is_secret = |path: &str| is_kernel_file(path) && secret::is_secret_key(path);
    for path in state.files.keys().filter(|path| is_secret(path)) {
        state.unreadable.insert(path.into(), "it may be a secret, so snapshots leave it out".into());
    }
    state.files.retain(|path| !is_secret(path));
    let masked = |(path, text): (&str, &str)| match state.private.contains(path) && !path.contains("kerntune")
    {
        true => (path.to_owned(), secret::mask(&needed_lines(path, text)).into_owned()),
        false => (path.to_owned(), secret::mask(text).into_owned()),
    };
    let masked = Vec::from_iter(state.files.iter().filter(|(path, _)| !is_kernel_file(path)).map(masked));
    state.files.extend(masked);
    if let Some(copies) = state.outputs.get_mut("ledger copies") {
        copies.text = String::from_iter(copies.text.lines().map(mask_ledger_copy));
    }
    state.outputs.values_mut().for_each(|output| output.text = secret::mask(&output.text).into());
}

/// A journal's step ends in the bracket of its phase, without which it is JSON. Other lines are messages.
fn mask_ledger_copy(line: &str) -> String {
    match line.strip_suffix(']').filter(|step| serde_json::from_str::<Step>(step).is_ok()) {
        Some(step) => format!("{}\n", secret::mask(step)),
        None if line.starts_with('{') => "damaged\n".into(),
        None => secret::mask_recorded(line) + "\n",
    }
}

/// What a snapshot keeps of a file that only root can read.
pub(super) fn needed_lines(path: &str, text: &str) -> String {
    let starts = NEEDED_LINES.iter().find(|(paths, _)| matches_any(paths, path)).map_or(&[""][..], |it| it.1);
    let (mut kept, mut is_continued) = (String::new(), false);
    for line in text.split_inclusive('\n') {
        let words = line.trim_start();
        let is_read = !words.starts_with(['#', ';']) && starts.iter().any(|start| words.starts_with(start));
        if is_read || is_continued {
            kept += line;
            is_continued = line.trim_end().ends_with('\\');
        }
    }
    kept
}

/// A config that `read_config` cannot give counts as one that the host could not.
pub fn parse(
    file: &str,
    text: &str,
    read_config: impl Fn(&KernelConfigFile) -> Result<String, String>,
) -> Result<Snapshot, String> {
    if versioned::format_of(file, text, FORMAT)? == 1 {
        return versioned::parse(file, text, FORMAT).map(|SnapshotBody { state, .. }| state);
    }
    let SnapshotBody { kernel_configs, state: LaidOutState(mut state) } =
        versioned::parse(file, text, FORMAT)?;
    for (key, config) in kernel_configs {
        let (status, text) = read_config(&config).map_or_else(|why| (1, why), |text| (0, text));
        state.outputs.insert(key, Output { status, text });
    }
    Ok(state)
}

impl Label {
    pub fn parse(file: &str, text: &str) -> Result<Self, String> {
        versioned::parse(file, text, FORMAT)
    }

    /// Parses only the start of a file, so that choosing among thousands of hosts reads little.
    pub fn parse_start(file: &str, start: &str) -> Option<Self> {
        let (label, _) = start.split_once(STATE_KEY)?;
        Self::parse(file, &format!("{label}}}")).ok()
    }
}
