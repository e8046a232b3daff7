//! The functions that a profile can call. tuned/profiles/functions/

use super::machine::{TunedMachine, search};
use crate::base::cpu_set::CpuSet;
use crate::base::glob;

pub fn call(name: &str, arguments: &[&str], machine: &TunedMachine) -> Result<String, String> {
    let unfit = || format!("`${{f:{name}}}` cannot take `{}`", arguments.join(":"));
    let needs_host = || format!("`${{f:{name}}}` can only be worked out on a host");
    let given = || cpu_list(&arguments.join(",,")).ok_or_else(unfit);
    let present = || machine.present.as_ref().ok_or_else(needs_host);
    let online = || machine.online.as_ref().ok_or_else(needs_host);
    let inverted = || Ok::<_, String>(CpuSet(&online()?.0 - &given()?.0));
    let among = |all: &CpuSet| Ok(each_cpu("", &CpuSet(&given()?.0 & &all.0)));
    let packages = || machine.packages.as_ref().ok_or_else(needs_host);
    let number = |text: &str| text.trim().parse::<u32>().map(u64::from).map_err(|_| unfit());
    match (name, arguments) {
        ("exec", _) => Err("`${f:exec}` runs a command, and kerntune runs none".into()),
        ("log", _) => Ok(arguments.concat()),
        ("strip", _) => Ok(arguments.concat().trim().into()),
        ("kb2s", [kb]) => Ok((number(kb)? * 2).to_string()),
        ("s2kb", [sectors]) => Ok((number(sectors)? / 2).to_string()),
        ("check_net_queue_count", [count]) if number(count).is_ok() => Ok((*count).into()),
        ("regex_search_ternary", [text, pattern, yes, no]) => {
            let is_found = regex::Regex::new(pattern).map_err(|_| unfit())?.is_match(text);
            Ok((*if is_found { yes } else { no }).into())
        }
        ("cpulist_unpack", _) => Ok(each_cpu("", &given()?)),
        ("cpulist2devs", _) => Ok(each_cpu("cpu", &given()?)),
        ("cpulist_pack", _) => Ok(packed(&given()?)),
        ("cpulist2hex", _) => Ok(given()?.mask()),
        ("hex2cpulist", [mask]) => Ok(each_cpu("", &CpuSet::from_mask(mask).ok_or_else(unfit)?)),
        ("cpulist_invert", _) => Ok(each_cpu("", &inverted()?)),
        ("cpulist2hex_invert", _) => Ok(inverted()?.mask()),
        ("cpulist_present", _) => among(present()?),
        ("cpulist_online", _) => among(online()?),
        ("calc_isolated_cores", _) => {
            let kept = arguments.first().map_or(Ok(1), |count| count.parse().map_err(|_| unfit()))?;
            let isolated = packages()?.values().flat_map(|cpus| cpus.0.iter().skip(kept));
            Ok(packed(&CpuSet(isolated.copied().collect())))
        }
        ("package2cpus", _) => {
            let is_named = |id: u32| arguments.iter().any(|pattern| glob::matches(pattern, &id.to_string()));
            let named = packages()?.iter().filter(|(id, _)| is_named(**id)).flat_map(|(_, cpus)| &cpus.0);
            // With no CPU, TuneD leaves the call in the text, where it names no device.
            Ok(Some(each_cpu("cpu", &CpuSet(named.copied().collect())))
                .filter(|devices| !devices.is_empty())
                .unwrap_or_else(|| name.into()))
        }
        ("cpuinfo_check", _) => {
            first_match(arguments, |pattern| machine.cpuinfo_matches(pattern)).ok_or_else(needs_host)
        }
        ("lscpu_check", _) => first_match(arguments, |pattern| search(pattern, machine.lscpu.as_deref()?))
            .ok_or_else(needs_host),
        _ => Err(needs_host()),
    }
}

fn each_cpu(prefix: &str, cpus: &CpuSet) -> String {
    cpus.0.iter().map(|cpu| format!("{prefix}{cpu}")).collect::<Vec<_>>().join(",")
}

fn packed(cpus: &CpuSet) -> String {
    cpus.to_string().replace("none", "")
}

/// Of pairs of a pattern and a text, the text of the first that matches. An argument left over is the fall-back.
pub(super) fn first_match(arguments: &[&str], matches: impl Fn(&str) -> Option<bool>) -> Option<String> {
    for pair in arguments.chunks(2) {
        match pair {
            [pattern, _] if !matches(pattern)? => {}
            _ => return pair.last().map(|text| (*text).into()),
        }
    }
    Some(String::new())
}

/// `0-7,^3`, or a mask such as `0xf0,00000000`, which two commas end. tuned/utils/commands.py, cpulist_unpack
pub fn cpu_list(text: &str) -> Option<CpuSet> {
    let (mut cpus, mut excluded) = (CpuSet::default(), CpuSet::default());
    for part in text.split(",,").map(|part| part.trim_matches(['"', '\''])) {
        let (list, mask) = part.split_once("0x").map_or((part, None), |(list, mask)| (list, Some(mask)));
        if let Some(mask) = mask {
            cpus.0.extend(CpuSet::from_mask(mask)?.0);
        }
        for range in list.split(',').filter(|range| !range.is_empty()) {
            match range.strip_prefix(['^', '!']) {
                Some(range) => excluded.0.extend(CpuSet::from_list(range)?.0),
                None => cpus.0.extend(CpuSet::from_list(range)?.0),
            }
        }
    }
    Some(CpuSet(&cpus.0 - &excluded.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn functions_answer_for_the_machine_and_fail_without_one() {
        let cpus = |list| CpuSet::from_list(list).unwrap();
        let machine = TunedMachine {
            cpuinfo: Some("processor\t: 0\nvendor_id\t: AuthenticAMD\napicid\t: 0\n".into()),
            lscpu: Some("Architecture: x86_64\nModel name: EPYC\n".into()),
            present: Some(cpus("0-7")),
            online: Some(cpus("0-5")),
            packages: Some([(0, cpus("0-2")), (1, cpus("3-5"))].into()),
            ..TunedMachine::default()
        };
        for (text, expected) in [
            ("cpulist_invert:1-6,^3", Some("0,3")),
            ("cpulist2hex_invert:0x0c,,7", Some("00000033")),
            ("cpulist_online:4-9", Some("4,5")),
            ("cpulist_present:6-9", Some("6,7")),
            ("calc_isolated_cores:1", Some("1-2,4-5")),
            ("package2cpus:1", Some("cpu3,cpu4,cpu5")),
            ("cpuinfo_check:Intel:a:^vendor.*AMD$:b:c", Some("b")),
            ("cpuinfo_check:Intel:a:c", Some("c")),
            ("cpuinfo_check:Intel:a", Some("")),
            ("cpuinfo_check:processor.* 5:a:b", None),
            ("cpuinfo_check:(?!x):a:b", None),
            ("lscpu_check:^Model name.*EPYC:a:b", Some("a")),
        ] {
            let words: Vec<_> = text.split(':').collect();
            assert_eq!(call(words[0], &words[1..], &machine).ok().as_deref(), expected, "{text}");
            assert!(call(words[0], &words[1..], &TunedMachine::default()).is_err(), "{text}");
        }
    }
}
