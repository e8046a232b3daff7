//! The bootloader plugin. plugin_bootloader.py, _get_effective_options

use serde_json::json;

use super::{Converter, NO_EQUIVALENT, always, playbook, unquoted};
use crate::boot::Edit;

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
                if removes {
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
