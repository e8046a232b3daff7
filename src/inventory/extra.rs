//! Variables given on the command line. They may be secret, so no error quotes them.

use super::{Variable, Vars, config, parse_vars};
use crate::base::yaml::Var;

/// Reads `a=1 b="x y"`, whose values are all text as in Ansible, or a YAML or JSON mapping.
pub fn parse_extra(text: &str) -> Result<Vars, String> {
    let text = text.trim();
    if text.starts_with(['{', '[']) {
        let without_text = |(name, variable): (String, Variable)| (name, variable.value.unplaced().into());
        return parse_vars("-e", text).map(|vars| vars.into_iter().map(without_text).collect()).map_err(
            |problems| {
                let origin = problems.0.into_iter().find_map(|problem| problem.origin);
                let place = origin.map(|at| format!(" (line {}, column {})", at.line, at.column));
                format!("it is not a valid YAML or JSON mapping{}", place.unwrap_or_default())
            },
        );
    }
    let assignment = |(index, word): (usize, &str)| match word.split_once('=') {
        Some((name, value)) if !name.is_empty() => Ok((name.to_owned(), Var::text(&unescape(value)).into())),
        _ => Err(format!("word {} is not name=value", index + 1)),
    };
    words(text)?.into_iter().enumerate().map(assignment).collect()
}

/// Splits at spaces that are outside quotes and templates.
fn words(text: &str) -> Result<Vec<&str>, String> {
    let mut words = vec![];
    let (mut start, mut templates, mut quote, mut previous) = (0, 0_usize, None, ' ');
    for (index, c) in text.char_indices() {
        match (quote, previous, c) {
            (_, '\\', '\'' | '"') => {}
            (Some(open), _, _) => quote = Some(open).filter(|&open| open != c),
            (None, _, '\'' | '"') => quote = Some(c),
            (None, '{', '{' | '%') => templates += 1,
            (None, '}' | '%', '}') => templates = templates.saturating_sub(1),
            _ if c.is_whitespace() && templates == 0 => {
                words.push(&text[start..index]);
                start = index + c.len_utf8();
            }
            _ => {}
        }
        previous = c;
    }
    if quote.is_some() || templates > 0 {
        return Err("a quote or a template is never closed".into());
    }
    words.push(&text[start..]);
    words.retain(|word| !word.is_empty());
    Ok(words)
}

fn unescape(value: &str) -> String {
    config::unquote(value).replace("\\\"", "\"").replace("\\'", "'")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pairs_are_text_and_mappings_are_typed() {
        let vars = parse_extra("a=1  b='x y' c={{ a | int }} d=k=v e=").unwrap();
        let texts = ["1", "x y", "{{ a | int }}", "k=v", ""].map(|text| Variable::from(Var::text(text)));
        assert_eq!(vars.into_values().collect::<Vec<_>>(), texts);
        assert_eq!(
            parse_extra("{a: off}").unwrap()["a"].value,
            Var::Bool { value: false, spelling: "off".into() }
        );
    }

    #[test]
    fn an_error_never_quotes_the_value() {
        for text in ["a=b hunter2", "a='hunter2", "{a: *hunter2}", "[hunter2]", "{a: 'hunter2"] {
            assert!(!parse_extra(text).unwrap_err().contains("hunter2"), "{text}");
        }
    }
}
