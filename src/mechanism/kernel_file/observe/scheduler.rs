//! The scheduler's files in debugfs, which only root can read and which a host need not mount.

use super::FileObserver;
use crate::mechanism::kernel_file::sched_features;
use crate::mechanism::shared::observation::{Area, Observed, Place, SettingKey};

const SCHED: &str = "/sys/kernel/debug/sched/";
/// Every snapshot has asked for these.
const TIMES: &str = "*_ns";
const OTHERS: [&str; 4] = ["nr_migrate", "preempt", "tunable_scaling", "numa_balancing/*"];
const FAIR_SERVER: [&str; 2] = ["period", "runtime"];

impl FileObserver<'_, '_, '_> {
    pub(super) fn scheduler(&mut self) {
        if let Some(why) = self.why_debugfs_is_closed() {
            self.listed.extend(self.snapshot.seen(&format!("{SCHED}*")));
            self.listed.extend(sched_features::FILES);
            return self.observer.add_unknown(Area::Scheduler, SettingKey::default(), why);
        }
        for pattern in [TIMES].into_iter().chain(OTHERS) {
            let scope = pattern.trim_end_matches('*');
            for path in self.list_within(Area::Scheduler, scope, &format!("{SCHED}{pattern}")) {
                self.file(Area::Scheduler, SettingKey::new("", path.trim_start_matches(SCHED)), path);
            }
        }
        for file in FAIR_SERVER {
            let pattern = format!("{SCHED}fair_server/cpu*/{file}");
            let paths = self.list_within(Area::Scheduler, "fair_server", &pattern);
            let key = SettingKey::new("", &format!("fair_server/{file}"));
            self.files(Area::Scheduler, key, &pattern, &paths, Some(5));
        }
        self.features();
    }

    /// An empty mount point reads like a kernel that has none of the files, so the mounts have to tell.
    fn why_debugfs_is_closed(&self) -> Option<String> {
        let mounted = self.snapshot.success("file systems").map(|all| all.lines().any(|it| it == "debugfs"));
        match (self.snapshot.paths(&format!("{SCHED}{TIMES}")), mounted) {
            (Ok(paths), _) if !paths.is_empty() => None,
            (_, Some(false)) => Some("debugfs is not mounted".into()),
            (Err(_), _) if !self.observer.host.was_read_as_root() => {
                Some("debugfs takes root: add -b".into())
            }
            (Err(why), _) => Some(why.into()),
            (Ok(_), Some(true)) => None,
            (Ok(_), None) => Some("the snapshot does not say whether debugfs is mounted".into()),
        }
    }

    /// Each feature is a setting, as it is in a plan.
    fn features(&mut self) {
        for file in sched_features::FILES.into_iter().rev() {
            self.listed.insert(file);
            let text = match self.snapshot.file(file).known() {
                Ok(Some(text)) => text,
                Ok(None) => continue,
                Err(why) => {
                    return self.observer.add_unknown(Area::Scheduler, SettingKey::new("", "feature"), why);
                }
            };
            for word in text.split_whitespace() {
                let name = sched_features::name(word);
                let state = Observed::Value(if name == word { "on" } else { "off" }.into());
                let place = Place::Word { path: file, word: word.into() };
                self.observer.add(
                    Area::Scheduler,
                    SettingKey::new("", &format!("feature {name}")),
                    state,
                    place,
                );
            }
            return;
        }
    }
}
