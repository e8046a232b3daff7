//! Writes YAML that reads back with the same spelling.

use serde_yaml::Value;
use serde_yaml::value::{Tag, TaggedValue};

use crate::base::diagnostic::Diagnostic;

/// A scalar that is written as `spelling`: a number if that prints the same, and otherwise a string.
pub fn scalar(spelling: &str) -> Value {
    match spelling.parse::<i64>() {
        Ok(number) if number.to_string() == spelling => number.into(),
        _ => spelling.into(),
    }
}

/// A scalar for text that is no template. If it looks like one it is tagged `!unsafe`, so that it is never rendered.
pub fn literal(spelling: &str) -> Value {
    match super::is_template(spelling) {
        true => Value::Tagged(Box::new(TaggedValue { tag: Tag::new("unsafe"), value: spelling.into() })),
        false => scalar(spelling),
    }
}

/// Writes a value as YAML. Mappings keep their order.
pub fn to_string(value: &Value) -> Result<String, Diagnostic> {
    serde_yaml::to_string(value).map_err(|error| Diagnostic::error(format!("cannot write YAML: {error}")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::yaml::{Duplicates, parse};

    #[test]
    fn what_is_written_reads_back_as_it_was_spelled() {
        let spellings = [
            "10",
            "-1",
            "+1",
            "0010",
            "6.10",
            "0x10",
            "off",
            "true",
            "null",
            "~",
            "",
            " a ",
            "a: b",
            "*cede",
            "0000:00:01.0",
            "a\tb",
            "a #b",
            "two\nlines\n",
            "\x1b",
        ];
        let map = spellings.iter().map(|text| (scalar(text), scalar(text))).collect();
        let node = parse("t", &to_string(&Value::Mapping(map)).unwrap(), Duplicates::Refuse).unwrap();
        for text in spellings {
            assert_eq!(node.get(text).and_then(|value| value.text()), Some(text));
        }
    }
}
