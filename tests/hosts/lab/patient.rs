//! A host on which symptoms are provoked. The load runs between the two readings of a sample, however slow the machine.

use serde_json::{Value, json};

use super::Shell;
use crate::support::{Outcome, Sandbox};

/// The files are the last thing that the first reading takes. This grep runs /root/load once it has read them.
const GREP: &str = r#"/bin/grep "$@"
status=$?
case $* in *softnet_stat*)
    if [ -e /root/load ]; then mv /root/load /root/ran; sh -e /root/ran >/root/holder 2>/root/errors || echo failed >>/root/errors; fi
esac
exit $status"#;

/// A link whose far end, 198.51.100.2, takes every packet and answers none.
const DEAD_END: &str = "ip link add near type veth peer name far; ip addr add 198.51.100.1/24 dev near
    ip link set far up; ip link set near up; ip neigh add 198.51.100.2 lladdr 02:00:00:00:00:02 dev near";

pub struct Patient<'a, H> {
    host: &'a H,
    pub files: &'a Sandbox,
    kerntune: &'a dyn Fn(&[&str]) -> Outcome,
}

impl<'a, H: Shell> Patient<'a, H> {
    pub fn new(host: &'a H, files: &'a Sandbox, kerntune: &'a dyn Fn(&[&str]) -> Outcome) -> Self {
        host.stand_in("grep", GREP);
        host.write("/root/provoke.pl", include_str!("provoke.pl"));
        host.sh(DEAD_END);
        Self { host, files, kerntune }
    }

    /// Runs kerntune with `load` inside its sample. `load` is a script, in which `provoke` is provoke.pl.
    #[track_caller]
    pub fn during_sample(&self, load: &str, args: &[&str]) -> Outcome {
        self.host.write("/root/load", format!("provoke() {{ perl /root/provoke.pl \"$@\"; }}\n{load}\n"));
        let outcome = (self.kerntune)(args);
        let errors = self.host.sh(
            r#"[ ! -e /root/load ]; cat /root/errors
            for pid in $(cat /root/holder); do kill "$pid"; while [ -e "/proc/$pid/fd/3" ]; do sleep 0.1; done; done"#,
        );
        assert_eq!(errors, "", "{load}");
        outcome
    }

    #[track_caller]
    pub fn audit(&self, load: &str) -> Value {
        self.during_sample(load, &["audit", "--sample", "1s", "--format", "json"]).succeeds().json()
    }

    /// The symptom, which `load` must provoke.
    #[track_caller]
    pub fn shows(&self, name: &str, load: &str) -> Value {
        let report = self.audit(load);
        let symptom = symptom_in(&report, name);
        let symptom =
            symptom.unwrap_or_else(|| panic!("no {name} in {} {}", report["symptoms"], report["sample"]));
        eprintln!("{name}: {}", symptom["seen"][0]);
        symptom.clone()
    }

    #[track_caller]
    pub fn is_free_of(&self, name: &str, load: &str) {
        let report = self.audit(load);
        assert_eq!(symptom_in(&report, name), None);
        assert!(report["sample"]["hosts"][0]["load"].is_object(), "{}", report["sample"]);
        assert!(!report["sample"]["unread"].to_string().contains(name), "{}", report["sample"]);
    }

    /// The symptom must have no fix, and advice with these words.
    #[track_caller]
    pub fn gets_advice(&self, name: &str, load: &str, words: &str) -> Value {
        let symptom = self.shows(name, load);
        assert!(symptom["has_fix"] == false && symptom["advice"].to_string().contains(words), "{symptom}");
        symptom
    }

    #[track_caller]
    pub fn takes_fix(&self, symptom: &Value, more: &[&str]) {
        assert!(symptom["has_fix"] == true, "{symptom}");
        let name = format!("fix-{}", fastrand::u32(..));
        self.files
            .write("fix.yaml", json!({"name": name, "tunings": [symptom["seen"][0]["fix"]]}).to_string());
        (self.kerntune)(&[&["apply", "fix.yaml", "--yes"], more].concat()).succeeds();
    }

    /// Sees the symptom under `load`, applies its fix, which must name `setting`, and sees it go under the same load.
    #[track_caller]
    pub fn is_cured_of(&self, name: &str, load: &str, setting: &str) {
        let symptom = self.shows(name, load);
        assert!(symptom["seen"][0]["fix"].to_string().contains(setting), "{symptom}");
        self.takes_fix(&symptom, &[]);
        self.is_free_of(name, load);
    }
}

pub fn symptom_in<'r>(report: &'r Value, name: &str) -> Option<&'r Value> {
    report["symptoms"].as_array().unwrap().iter().find(|symptom| symptom["name"] == name)
}
