//! Works out a profile's functions for an import, whose result must hold on every host.

use std::cell::OnceCell;

use super::functions;
use super::host_cpus::{CpuForm, CpuSource, HostCpus};
use super::machine::{TunedMachine, is_per_processor, python_regex};

/// Something that a profile asks, and a playbook's `when` can ask too.
#[derive(Clone, PartialEq, Eq)]
pub enum HostQuestion {
    IsGuest,
    CpuinfoMatches(String),
}

pub type HostAnswer = (HostQuestion, bool);

impl HostQuestion {
    /// `None` for a pattern that `facts.cpuinfo` may answer differently.
    pub fn cpuinfo_matches(pattern: &str) -> Option<Self> {
        (python_regex(pattern).is_some() && !is_per_processor(pattern))
            .then(|| Self::CpuinfoMatches(pattern.into()))
    }
}

/// The hosts that give some answers.
pub struct AnyHost {
    /// `f:CALL=RESULT` for each call that the user worked out.
    results: Vec<String>,
    answers: Vec<HostAnswer>,
    open_question: OnceCell<HostQuestion>,
    failed_call: OnceCell<String>,
}

impl AnyHost {
    pub fn new(given: &[(String, String)], answers: &[HostAnswer]) -> Self {
        Self {
            results: given.iter().map(|(name, value)| format!("{name}={value}")).collect(),
            answers: answers.into(),
            open_question: OnceCell::new(),
            failed_call: OnceCell::new(),
        }
    }

    pub fn open_question(&self) -> Option<HostQuestion> {
        self.open_question.get().cloned()
    }

    pub fn failed_call(&self) -> Option<String> {
        self.failed_call.get().cloned()
    }

    /// `isolated` is the profile's `isolated_cores`, if that is known.
    pub fn call(
        &self,
        call: &str,
        name: &str,
        arguments: &[&str],
        isolated: Option<&str>,
    ) -> Result<String, String> {
        let given = |call: &str| {
            let start = format!("f:{call}=");
            self.results.iter().rev().find_map(|result| result.strip_prefix(&start)).map(String::from)
        };
        let result = given(call).or_else(|| given(name)).or_else(|| self.work_out(name, arguments, isolated));
        let result = match result {
            Some(result) => Ok(result),
            None if arguments.iter().any(|text| HostCpus::are_in(text)) => {
                Err(format!("`${{f:{name}}}` of a host's CPUs can only be worked out on a host"))
            }
            None => functions::call(name, arguments, &TunedMachine::default()),
        };
        result.inspect_err(|_| {
            self.failed_call
                .get_or_init(|| format!("f:{}", if HostCpus::are_in(call) { name } else { call }));
        })
    }

    fn ask(&self, question: HostQuestion) -> bool {
        let answer = self.answers.iter().find(|(asked, _)| *asked == question).map(|(_, answer)| *answer);
        answer.unwrap_or_else(|| {
            self.open_question.get_or_init(|| question);
            false
        })
    }

    /// `None` for a call that needs no host, or more of one than a playbook knows.
    fn work_out(&self, name: &str, arguments: &[&str], isolated: Option<&str>) -> Option<String> {
        let list = arguments.join(",,");
        let cpus = || HostCpus::from_list(&list);
        let on_host = || cpus().filter(|_| HostCpus::are_in(&list));
        Some(match (name, arguments) {
            // An assertion only stops a profile from loading on some host.
            ("assertion" | "assertion_non_equal", _) => String::new(),
            ("virt_check", [in_guest, on_metal]) => {
                (*if self.ask(HostQuestion::IsGuest) { in_guest } else { on_metal }).into()
            }
            ("cpuinfo_check", _) => functions::first_match(arguments, |pattern| {
                Some(self.ask(HostQuestion::cpuinfo_matches(pattern)?))
            })?,
            ("regex_search_ternary", [text, pattern, yes, no]) if !HostCpus::are_in(text) => {
                (*if regex::Regex::new(pattern).ok()?.is_match(text) { yes } else { no }).into()
            }
            ("strip", _) => arguments.concat().trim().into(),
            ("calc_isolated_cores", _) => {
                let kept =
                    arguments.first().map_or(Some(1), |count| count.parse().ok().filter(|kept| *kept > 0))?;
                HostCpus { source: CpuSource::RestOfSockets(kept), is_inverted: false }.word(CpuForm::List)
            }
            ("cpulist_online" | "cpulist_present", _) => cpus()?.word(CpuForm::List),
            ("cpulist_invert", _) => cpus()?.inverted().word(CpuForm::List),
            ("cpulist2hex_invert", _) => cpus()?.inverted().word(CpuForm::Mask),
            ("cpulist_unpack" | "cpulist_pack", _) => on_host()?.word(CpuForm::List),
            ("cpulist2hex", _) => on_host()?.word(CpuForm::Mask),
            ("hex2cpulist", [mask]) if HostCpus::are_in(mask) => {
                HostCpus::from_mask(mask)?.word(CpuForm::List)
            }
            // Without a number, TuneD counts the CPUs that it may run on.
            ("check_net_queue_count", [count]) if count.parse::<u32>().is_err() => {
                HostCpus::from_list(isolated?)?.inverted().word(CpuForm::Count)
            }
            _ => return None,
        })
    }
}
