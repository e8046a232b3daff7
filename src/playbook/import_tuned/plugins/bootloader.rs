//! The bootloader plugin. plugin_bootloader.py, _get_effective_options

use serde_json::json;

use super::{Converter, NO_EQUIVALENT, always, unquoted};
use crate::boot::Edit;
use crate::playbook::import_tuned::host_cpus::with_templates;
use crate::playbook::imported;
use crate::tuned::{TunedOption, TunedVariables, Unit};

/// Converts the `cmdline*` options. Each adds to one command line, or with `-` removes what earlier ones
/// added.
pub fn convert(converter: &mut Converter) {
    let (unit, mut line) = (converter.unit, Vec::<(String, &TunedOption)>::new());
    for (key, setting) in &unit.options {
        if !key.starts_with("cmdline") {
            match key.as_str() {
                // These only say how the directory of `initrd_add_dir` is packed.
                "initrd_remove_dir" | "initrd_dst_img" if unit.options.contains_key("initrd_add_dir") => {}
                "initrd_add_dir" if converter.isolation().is_some() && setting.text == "${tmpdir}" => {
                    let why = "kerntune adds no initrd, so workqueues are moved later in the boot than by TuneD's hook";
                    converter.leave_out(key, setting, why);
                }
                _ => converter.leave_out(key, setting, NO_EQUIVALENT),
            }
            continue;
        }
        let text = unquoted(&setting.text);
        let removes = text.starts_with('-');
        for word in words(text.strip_prefix(['+', '-', '\\']).unwrap_or(text)) {
            let expanded = converter.profile.variables.expand_with_host_cpus(word).unwrap_or_else(|why| {
                converter.leave_out(word, setting, &why);
                String::new()
            });
            for token in words(&expanded) {
                if removes && !line.iter().any(|(earlier, _)| earlier == token) {
                    let why = "TuneD removes only what the profile added, and nothing added this; \
                               to take it off a host's line, list it in `cmdline.absent`";
                    converter.leave_out(&format!("-{token}"), setting, why);
                } else if removes {
                    line.retain(|(earlier, _)| earlier != token);
                } else if let Err(why) = imported::check(&with_templates(json!({ "cmdline": [token] }))) {
                    converter.leave_out(token, setting, &why);
                } else {
                    if let Some(place) = line.iter().position(|(earlier, _)| displaces(token, earlier)) {
                        converter.leave_out(&line.remove(place).0, setting, &format!("{token} comes later"));
                    }
                    line.push((token.into(), setting));
                }
            }
        }
    }
    let mut kept = vec![];
    for (token, setting) in line {
        match converter.isolation().and_then(|isolation| isolation.parameter(&token)) {
            Some(Ok(())) => {}
            Some(Err(why)) => converter.leave_out(&token, setting, &why),
            None => kept.push(token),
        }
    }
    if !kept.is_empty() {
        converter.items.push(always(with_templates(json!({ "cmdline": kept }))));
    }
}

/// Whether the profile puts `transparent_hugepage=` on every host's command line.
pub fn sets_thp(units: &[Unit], variables: &TunedVariables) -> bool {
    line_of_every_host(units, variables).iter().any(|word| word.starts_with("transparent_hugepage="))
}

/// The parameters that the profile adds whatever the host, as far as they can be worked out.
pub fn line_of_every_host(units: &[Unit], variables: &TunedVariables) -> Vec<String> {
    let units = units.iter().filter(|unit| unit.plugin() == "bootloader" && !unit.is_conditional());
    let options = units.flat_map(|unit| &unit.options).filter(|(key, _)| key.starts_with("cmdline"));
    let mut added: Vec<String> = vec![];
    for text in options.map(|(_, setting)| unquoted(&setting.text)) {
        let written = words(text.strip_prefix(['+', '-', '\\']).unwrap_or(text));
        let expanded =
            Vec::from_iter(written.into_iter().filter_map(|it| variables.expand_with_host_cpus(it).ok()));
        for word in expanded.iter().flat_map(|text| words(text)) {
            if text.starts_with('-') {
                added.retain(|earlier| earlier != word)
            } else {
                added.push(word.into())
            }
        }
    }
    added
}

/// Whether `later` replaces `earlier`. Huge page counts never do, because each belongs to the page size
/// before it.
fn displaces(later: &str, earlier: &str) -> bool {
    let (later, earlier) = (Edit::Present(later.into()), Edit::Present(earlier.into()));
    later.key() != "hugepages" && later.conflicts_with(&earlier)
}

/// Splits at white space that is outside quotes and `${...}`.
pub fn words(text: &str) -> Vec<&str> {
    let (mut depth, mut is_quoted, mut previous) = (0_usize, false, ' ');
    let is_gap = |c: char| {
        match c {
            '{' if previous == '$' => depth += 1,
            '}' => depth = depth.saturating_sub(1),
            '"' if depth == 0 => is_quoted = !is_quoted,
            _ => {}
        }
        previous = c;
        c.is_whitespace() && depth == 0 && !is_quoted
    };
    text.split(is_gap).filter(|word| !word.is_empty()).collect()
}
