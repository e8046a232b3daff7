//! How TuneD's plugins read the values of their options.

/// arch/x86/kernel/cpu/intel_epb.c. The file reads back as the number.
const BIASES: [(&str, &str); 6] = [
    ("performance", "0"),
    ("balance-performance", "4"),
    ("normal", "6"),
    ("balance-power", "8"),
    ("power", "15"),
    ("powersave", "15"),
];

/// The number that `energy_perf_bias` comes to: the first of its choices that is a bias.
pub fn energy_bias(value: &str) -> Option<String> {
    choices(value).find_map(|choice| match BIASES.iter().find(|(name, _)| *name == choice) {
        Some((_, number)) => Some((*number).to_owned()),
        None => choice.parse::<u8>().ok().filter(|bias| *bias <= 15).map(|bias| bias.to_string()),
    })
}

/// The choices of `a | b`, the preferred one first.
pub fn choices(value: &str) -> impl Iterator<Item = &str> {
    value.split('|').map(str::trim)
}

/// tuned/utils/commands.py, get_bool
pub fn switch(value: &str) -> Option<bool> {
    match value.trim().to_ascii_lowercase().as_str() {
        "1" | "y" | "yes" | "t" | "true" => Some(true),
        "0" | "n" | "no" | "f" | "false" => Some(false),
        _ => None,
    }
}

pub fn unquoted(text: &str) -> &str {
    text.strip_prefix('"').and_then(|text| text.strip_suffix('"')).unwrap_or(text)
}

/// A `[sysfs]` key without its doubled slashes and `.` components.
pub fn normal_path(path: &str) -> String {
    let parts: Vec<_> = path.split('/').filter(|part| !["", "."].contains(part)).collect();
    if path.starts_with('/') { format!("/{}", parts.join("/")) } else { path.into() }
}

/// The sysctl behind one of `[vm]`'s `dirty_*` options, which take a percentage for the bytes.
pub fn vm_sysctl(key: &str, value: &str) -> Option<String> {
    let known = ["dirty_bytes", "dirty_background_bytes", "dirty_ratio", "dirty_background_ratio"];
    let key = known.contains(&key).then(|| format!("vm.{key}"))?;
    Some(if value.ends_with('%') { key.replace("bytes", "ratio") } else { key })
}

/// The words of a `[net]` option: `rx 1024 tx 512`, `rx: 1024, tx: 512`. tuned/plugins/plugin_net.py
pub fn net_words(value: &str) -> Vec<&str> {
    value.split(|c: char| c.is_whitespace() || ":;,".contains(c)).filter(|word| !word.is_empty()).collect()
}
