//! Where profiles and their variables files are looked for. tuned/profiles/locator.py

use std::path::{Path, PathBuf};

/// In order of priority. The `profiles` level came with TuneD 2.23.
pub const DIRECTORIES: [&str; 4] =
    ["/etc/tuned/profiles", "/etc/tuned", "/usr/lib/tuned/profiles", "/usr/lib/tuned"];

/// Where to look for what a profile includes.
pub struct Places {
    pub(super) directories: Vec<PathBuf>,
    /// The directory of a profile that may have been copied from a host, and `/` or the top of the copied tree.
    copy: Option<(PathBuf, PathBuf)>,
}

impl Places {
    /// A host's own directories, in order of priority.
    pub fn on_host<'d>(directories: impl IntoIterator<Item = &'d str>) -> Self {
        Self { directories: directories.into_iter().map(PathBuf::from).collect(), copy: None }
    }

    /// For the profile in this directory of the controller.
    pub fn around(profile: &Path) -> Self {
        let beside = profile.parent().unwrap_or(profile).to_owned();
        let standard = DIRECTORIES.map(|directory| Path::new(&directory[1..]));
        let inside = standard.iter().find(|directory| beside.ends_with(directory));
        let root =
            inside.and_then(|inside| beside.ancestors().nth(inside.iter().count())).map(Path::to_owned);
        let mut directories = match &root {
            Some(root) => standard.map(|directory| root.join(directory)).into(),
            None => vec![beside],
        };
        directories.extend(DIRECTORIES.map(PathBuf::from));
        Self { directories, copy: Some((profile.into(), root.unwrap_or_else(|| "/".into()))) }
    }

    /// Whether a file that is in none of these places is missing for TuneD too.
    pub(super) fn are_complete(&self) -> bool {
        self.copy.is_none()
    }

    /// Where tuned-main.conf is, for a profile in a host's tree or in a copy of one.
    pub fn main_conf(&self) -> Option<PathBuf> {
        Some(self.copy.as_ref()?.1.join("etc/tuned/tuned-main.conf"))
    }

    pub(super) fn of_variables(&self, path: &Path) -> Vec<PathBuf> {
        let Some((profile, root)) = &self.copy else { return vec![path.into()] };
        let in_tree = root.join(path.strip_prefix("/").unwrap_or(path));
        vec![in_tree, path.into(), profile.join(path.file_name().unwrap_or_default())]
    }
}
