//! Every other writable kernel file in a snapshot, by its path. A playbook may name any, and the host's ledger then
//! has it read.

use super::FileObserver;
use crate::mechanism::kernel_file::{actions, left_out};
use crate::mechanism::shared::observation::{Area, SettingKey};

fn is_kernel_file(path: &str) -> bool {
    path.starts_with("/sys/") || path.starts_with("/proc/sys/")
}

impl FileObserver<'_, '_, '_> {
    /// Comes last, as it takes what no other part has listed.
    pub(super) fn other_files(&mut self) {
        let (snapshot, host) = (self.snapshot, self.observer.host);
        // An unreadable path may also be one in a closed directory, which need not exist.
        let failed = snapshot.unreadable.keys().filter(|path| snapshot.refused.contains(path));
        for path in snapshot.files.keys().chain(failed.map(String::as_str)) {
            let is_setting = is_kernel_file(path)
                && !self.listed.contains(path)
                && !snapshot.read_only.contains(path)
                && !left_out::is_left_out(path)
                && !left_out::is_compared_elsewhere(path)
                && actions::at(path, host).is_none();
            if is_setting {
                self.file(Area::Sysfs, SettingKey::new("", path), path);
            }
        }
        let is_open =
            |pattern: &&String| is_kernel_file(pattern) && !snapshot.unreadable.contains_key(*pattern);
        let asked = snapshot.read.iter().filter(is_open).cloned().collect();
        self.observer.areas.entry(Area::Sysfs).or_default().asked = Some(asked);
    }
}
