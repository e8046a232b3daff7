//! `cmdline`: boot parameters.

use super::shape::{List, Shape, Text, items, mapping, schema};
use super::{Lowering, Section};
use crate::base::diagnostic::Diagnostic;
use crate::base::yaml::Node;
use crate::boot::{self, Edit};
use crate::mechanism::Setting;

mapping! {
    /// Boot parameters. They take effect at the next boot. A string or a list is short for `present`.
    struct Edits {
        /// Parameters to have, as `key` or `key=value`. Each replaces other values of its key, unless the
        /// kernel takes that key more than once, like `console`.
        present: List<Text>,
        /// Parameters not to have. A `key` drops every value of it; `key=value` drops that one.
        absent: List<Text>,
    }
}

/// The `cmdline` section, in its long form or its short one.
pub struct CmdlineSection(Edits);

schema!(CmdlineSection, |generator| {
    let mut schema = Edits::json_schema(generator);
    schema.remove("pattern");
    schema.insert("type".into(), vec!["object", "array", "string", "null"].into());
    schema.insert("items".into(), Text::json_schema(generator).into());
    schema.insert("errorMessage".into(), "expected parameters, or a mapping".into());
    schema
});

impl Shape for CmdlineSection {
    fn read(node: &Node) -> Option<Self> {
        Some(Self(Edits::read(node).unwrap_or_else(|| Edits { present: List::read(node), absent: None })))
    }
}

/// The most parameters in one list. Each is compared with all others, and few command lines have room for more.
const MOST_PARAMETERS: usize = 256;

impl Section for CmdlineSection {
    fn lower(self, lowering: &mut Lowering) {
        let (present, absent) = (items(self.0.present), items(self.0.absent));
        let mut pairs = present.windows(2).chain(absent.windows(2));
        if let Some(pair) = pairs.find(|pair| is_split_value(&pair[0], &pair[1])) {
            let error = pair[0].error("inside `[...]` a comma ends a parameter, so this value is cut off");
            let help = "put a parameter that holds commas in quotes, or a space after a comma between two";
            return lowering.diagnostics.push(error.help(help));
        }
        let mut groups = [(pair_huge_pages(present), Edit::present as fn(&str) -> _), (absent, Edit::absent)];
        groups.sort_by_key(|(texts, _)| texts.first().map(|text| (text.origin.line, text.origin.column)));
        for (texts, parse) in groups {
            let mut words = texts.iter().flat_map(|text| text.text.split_whitespace().map(move |_| text));
            if let Some(text) = words.nth(MOST_PARAMETERS) {
                let message = format!("there are more boot parameters than the limit of {MOST_PARAMETERS}");
                return lowering.diagnostics.push(text.error(message));
            }
            for mut text in texts {
                // A block of one parameter a line is a natural way to write many.
                text.text = text.text.replace('\n', " ");
                let edits = text.line().and_then(|line| match line {
                    "" => Ok(vec![]),
                    line => parse(line).map_err(|reason| text.error(reason)),
                });
                for edit in lowering.check(edits).unwrap_or_default() {
                    let key = edit.key();
                    if let Some(known) = boot::near_miss(&key) {
                        let message =
                            format!("the kernel would ignore `{key}` silently if it does not know it");
                        let warning = Diagnostic::warning(message).help(format!("did you mean `{known}`?"));
                        lowering.diagnostics.push(warning.at(&text.origin));
                    }
                    lowering.require(key, &text.origin, Setting::Boot(edit));
                }
            }
        }
    }
}

/// YAML reads `[isolcpus=1,2]` as two items.
fn is_split_value(first: &Text, second: &Text) -> bool {
    let (start, next) = (&first.origin, &second.origin);
    let is_adjacent = start.line == next.line && start.column + first.text.chars().count() + 1 == next.column;
    is_adjacent && first.text.contains('=') && !second.text.contains('=')
}

/// `hugepages=` counts pages of the size before it, also when the two are separate items of a list.
fn pair_huge_pages(texts: Vec<Text>) -> Vec<Text> {
    let ends_in_size =
        |text: &Text| text.text.split_whitespace().last().is_some_and(|last| last.starts_with("hugepagesz="));
    let mut paired: Vec<Text> = vec![];
    for text in texts {
        match paired.last_mut() {
            Some(size) if ends_in_size(size) && text.text.starts_with("hugepages=") => {
                size.text = format!("{} {}", size.text, text.text);
            }
            _ => paired.push(text),
        }
    }
    paired
}
