//! The bootloader plugin. plugin_bootloader.py, _get_effective_options

use serde_json::json;

use super::{Converter, NO_EQUIVALENT, always, playbook, unquoted};
use crate::boot::Edit;
use crate::tuned::{TunedVariables, Unit};

/// Converts the `cmdline*` options. Each adds to one command line, or with `-` removes what earlier ones
/// added.
pub fn convert(converter: &mut Converter) {
    let (unit, mut line) = (converter.unit, Vec::<String>::new());
    for (key, setting) in &unit.options {
        if !key.starts_with("cmdline") {
            converter.leave_out(key, setting, NO_EQUIVALENT);
            continue;
        }
        let text = unquoted(&setting.text);
        let removes = text.starts_with('-');
        for word in words(text.strip_prefix(['+', '-', '\\']).unwrap_or(text)) {
            let expanded = converter.variables.expand(word).unwrap_or_else(|why| {
                converter.leave_out(word, setting, &why);
                String::new()
            });
            for token in words(&expanded) {
                if removes && !line.iter().any(|earlier| earlier == token) {
                    let why = "TuneD removes only what the profile added, and nothing added this; \
                               to take it off a host's line, list it in `cmdline.absent`";
                    converter.leave_out(&format!("-{token}"), setting, why);
                } else if removes {
                    line.retain(|earlier| earlier != token);
                } else if let Err(why) = playbook::check(&json!({ "cmdline": [token] })) {
                    converter.leave_out(token, setting, &why);
                } else {
                    if let Some(place) = line.iter().position(|earlier| displaces(token, earlier)) {
                        converter.leave_out(&line.remove(place), setting, &format!("{token} comes later"));
                    }
                    line.push(token.into());
                }
            }
        }
    }
    if !line.is_empty() {
        converter.items.push(always(json!({ "cmdline": line })));
    }
}

/// Whether the profile puts `transparent_hugepage=` on every host's command line.
pub fn sets_thp(units: &[Unit], variables: &TunedVariables) -> bool {
    let units = units.iter().filter(|unit| unit.plugin() == "bootloader" && !unit.is_conditional());
    let options = units.flat_map(|unit| &unit.options).filter(|(key, _)| key.starts_with("cmdline"));
    let mut added = vec![];
    for text in options.map(|(_, setting)| unquoted(&setting.text)) {
        let words = words(text.strip_prefix(['+', '-', '\\']).unwrap_or(text));
        let expanded = words.into_iter().filter_map(|word| variables.expand(word).ok());
        for word in expanded.filter(|word| word.contains("transparent_hugepage=")) {
            if text.starts_with('-') { added.retain(|earlier| *earlier != word) } else { added.push(word) }
        }
    }
    !added.is_empty()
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
