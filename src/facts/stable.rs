//! Which of Linux's stable fixes the running kernel has. A distribution's release, such as `6.8.0-31`, hides that.

use schemars::JsonSchema;
use serde::Serialize;

use crate::script::probe::{Query, Snapshot};

/// `Ubuntu 6.8.0-31.31-generic 6.8.1`
const UBUNTU_SIGNATURE: &str = "/proc/version_signature";
/// As `uname -v` prints it: `#1 SMP PREEMPT_DYNAMIC Debian 6.1.176-1 (2026-07-02)`.
const BUILD: &str = "/proc/sys/kernel/version";

/// The last releases of series that Ubuntu or SUSE went on maintaining. Their later fixes do not move the number.
const LAST_RELEASES: &[&str] = &[
    "4.12.14", "4.15.18", "5.0.21", "5.3.18", "5.8.18", "5.11.22", "5.13.19", "5.14.21", "5.19.17", "6.2.16",
    "6.5.13", "6.8.12", "6.11.11", "6.14.11", "6.17.13",
];

/// What a kernel may have besides the stable release that it shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Backports {
    /// It follows upstream, as Debian's kernels do.
    None,
    /// Its stable fixes are those that it shows, and it may have other changes of later kernels.
    Features,
    /// It may have any later fix.
    Unknown,
}

pub fn queries() -> Vec<Query> {
    [UBUNTU_SIGNATURE, BUILD].map(Query::read).into()
}

/// The newest upstream release whose fixes the kernel is known to have, and what else it may have.
pub fn level(release: &str, snapshot: &Snapshot) -> Option<(String, Backports)> {
    let (own, suffix) = split_version(release)?;
    let series = own.rsplit_once('.').map(|(series, _)| series);
    let in_series = |word: &str| {
        let (version, _) = split_version(word)?;
        (version.rsplit_once('.').map(|(series, _)| series) == series).then(|| version.to_owned())
    };
    let ubuntu = snapshot.value(UBUNTU_SIGNATURE).and_then(|text| in_series(text.rsplit(' ').next()?));
    if let Some(level) = ubuntu {
        let has_ended = LAST_RELEASES.contains(&level.as_str());
        return Some((level, if has_ended { Backports::Unknown } else { Backports::Features }));
    }
    if let Some(level) = snapshot.value(BUILD).and_then(|text| in_series(text.split_once(" Debian ")?.1)) {
        return Some((level, Backports::None));
    }
    let has_build_number =
        suffix.strip_prefix('-').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    let is_frozen = has_build_number && (own.ends_with(".0") || LAST_RELEASES.contains(&own));
    Some((own.into(), if is_frozen { Backports::Unknown } else { Backports::None }))
}

/// `6.8.0` and `-31-generic`
fn split_version(text: &str) -> Option<(&str, &str)> {
    let (version, suffix) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    version.starts_with(|c: char| c.is_ascii_digit()).then(|| (version.trim_end_matches('.'), suffix))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_distribution_shows_its_level_in_its_own_way() {
        use Backports::{Features, None, Unknown};
        for (release, signature, build, expected) in [
            ("6.8.0-31-generic", "Ubuntu 6.8.0-31.31-generic 6.8.1", "#31-Ubuntu SMP", ("6.8.1", Features)),
            ("5.15.0-91-generic", "Ubuntu 5.15.0-91.101-generic 5.15.131", "", ("5.15.131", Features)),
            ("6.8.0-90-generic", "Ubuntu 6.8.0-90.91-generic 6.8.12", "", ("6.8.12", Unknown)),
            ("6.8.0-31-generic", "", "#31-Ubuntu SMP", ("6.8.0", Unknown)),
            ("5.10.0-13-amd64", "", "#1 SMP Debian 5.10.106-1 (2022-03-17)", ("5.10.106", None)),
            ("6.12.95+deb12-s390x", "", "#1 SMP Debian 6.12.95-1~bpo12+1 (2026-07-05)", ("6.12.95", None)),
            ("6.1.0-9-amd64", "", "#1 SMP Debian 6.12.1-1", ("6.1.0", Unknown)),
            ("5.14.0-427.13.1.el9_4.x86_64", "", "#1 SMP PREEMPT_DYNAMIC", ("5.14.0", Unknown)),
            ("5.14.21-150500.55.19-default", "", "", ("5.14.21", Unknown)),
            ("6.8.12-4-pve", "", "", ("6.8.12", Unknown)),
            ("6.1.55-75.123.amzn2023.x86_64", "", "", ("6.1.55", None)),
            ("6.7.0-arch3-1", "", "", ("6.7.0", None)),
            ("6.6.32", "", "", ("6.6.32", None)),
        ] {
            let snapshot = Snapshot::of_files([(UBUNTU_SIGNATURE, signature), (BUILD, build)]);
            assert_eq!(level(release, &snapshot), Some((expected.0.into(), expected.1)), "{release}");
        }
        assert_eq!(level("garbled", &Snapshot::default()), Option::None);
    }
}
