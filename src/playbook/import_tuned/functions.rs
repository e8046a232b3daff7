//! TuneD's functions that need no host. tuned/profiles/functions/

use crate::base::cpu_set::CpuSet;

pub fn call(name: &str, arguments: &[&str]) -> Result<String, String> {
    let unfit = || format!("`${{f:{name}}}` cannot take `{}`", arguments.join(":"));
    let each_cpu = |prefix: &str| {
        let cpus = cpus(arguments).ok_or_else(unfit)?;
        Ok(cpus.0.iter().map(|cpu| format!("{prefix}{cpu}")).collect::<Vec<_>>().join(","))
    };
    let number = |text: &str| text.trim().parse::<u32>().map(u64::from).map_err(|_| unfit());
    match (name, arguments) {
        ("exec", _) => Err("`${f:exec}` runs a command, and kerntune runs none".into()),
        // Assertions have no value: they only stop a profile from loading.
        ("assertion" | "assertion_non_equal", _) => Ok(String::new()),
        ("strip", _) => Ok(arguments.concat().trim().into()),
        ("kb2s", [kb]) => Ok((number(kb)? * 2).to_string()),
        ("s2kb", [sectors]) => Ok((number(sectors)? / 2).to_string()),
        ("check_net_queue_count", [count]) if number(count).is_ok() => Ok((*count).into()),
        ("regex_search_ternary", [text, pattern, yes, no]) => {
            let is_found = regex::Regex::new(pattern).map_err(|_| unfit())?.is_match(text);
            Ok((*if is_found { yes } else { no }).into())
        }
        ("cpulist_unpack", _) => each_cpu(""),
        ("cpulist2devs", _) => each_cpu("cpu"),
        ("cpulist_pack", _) => Ok(cpus(arguments).ok_or_else(unfit)?.to_string().replace("none", "")),
        ("cpulist2hex", _) => Ok(cpus(arguments).ok_or_else(unfit)?.mask()),
        ("hex2cpulist", [mask]) => {
            let cpus = CpuSet::from_mask(mask.trim_start_matches("0x")).ok_or_else(unfit)?;
            call("cpulist_unpack", &[&cpus.to_string()])
        }
        _ => Err(format!("`${{f:{name}}}` can only be worked out on a host")),
    }
}

/// `0-7,^3`. tuned/utils/commands.py, cpulist_unpack
fn cpus(arguments: &[&str]) -> Option<CpuSet> {
    let (mut cpus, mut excluded) = (CpuSet::default(), CpuSet::default());
    for range in arguments.iter().flat_map(|list| list.trim_matches(['"', '\'']).split(',')) {
        match range.strip_prefix(['^', '!']) {
            Some(range) => excluded.0.extend(CpuSet::from_list(range)?.0),
            None if range.is_empty() => {}
            None => cpus.0.extend(CpuSet::from_list(range)?.0),
        }
    }
    Some(CpuSet(&cpus.0 - &excluded.0))
}
