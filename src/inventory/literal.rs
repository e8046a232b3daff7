//! Values in an INI inventory: a Python literal if the text is one, else the text.

use std::sync::{Arc, LazyLock};

use indexmap::IndexMap;
use regex::Regex;

use crate::base::yaml::Var;

const DEEPEST: usize = 64;

static NUMBER: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let digits = "[0-9](?:_?[0-9])*";
    let decimal = format!(r"(?:{digits}(?:\.(?:{digits})?)?|\.{digits})(?:[eE][-+]?{digits})?");
    Regex::new(&format!("^[-+]? *(?:0[xXoObB](?:_?[0-9a-fA-F])+|{decimal})")).ok()
});

pub fn typed(text: &str) -> Var {
    let mut parser = LiteralParser { rest: text, depth: 0 };
    let value = parser.tuple().filter(|_| parser.at_end());
    let is_number = |item: &Var| matches!(item, Var::Integer { .. } | Var::Float { .. });
    match value {
        Some(Var::List(items))
            if !text.trim_start().starts_with(['(', '[', '{']) && items.iter().all(is_number) =>
        {
            Var::Numbers { items, spelling: text[..text.len() - parser.rest.len()].trim().into() }
        }
        Some(value) => value,
        None => Var::text(text),
    }
}

struct LiteralParser<'a> {
    rest: &'a str,
    depth: usize,
}

impl LiteralParser<'_> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn at_end(&self) -> bool {
        self.rest.trim_start().chars().next().is_none_or(|c| c == '#')
    }

    /// One value, or several with commas between, which need no brackets.
    fn tuple(&mut self) -> Option<Var> {
        let first = self.value()?;
        if !self.rest.trim_start().starts_with(',') {
            return Some(first);
        }
        let mut items = vec![first];
        while self.eat(",") && !self.at_end() && !self.rest.trim_start().starts_with(')') {
            items.push(self.value()?);
        }
        Some(Var::List(Arc::new(items)))
    }

    fn value(&mut self) -> Option<Var> {
        self.depth += 1;
        let value = if self.depth > DEEPEST {
            None
        } else if self.eat("(") {
            if self.eat(")") {
                Some(Var::List(Arc::default()))
            } else {
                self.tuple().filter(|_| self.eat(")"))
            }
        } else if self.eat("[") {
            self.items("]", Self::value).map(|items| Var::List(Arc::new(items)))
        } else if self.eat("{") {
            self.braces()
        } else if self.eat("None") {
            Some(Var::Null)
        } else if let Some(word) = ["True", "False"].into_iter().find(|word| self.eat(word)) {
            Some(Var::Bool { value: word == "True", spelling: word.into() })
        } else {
            self.number().or_else(|| self.strings())
        };
        self.depth -= 1;
        value
    }

    fn items<T>(&mut self, close: &str, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = vec![];
        while !self.eat(close) {
            items.push(item(self)?);
            if !self.eat(",") {
                return self.eat(close).then_some(items);
            }
        }
        Some(items)
    }

    /// A dictionary, or a set, which becomes a list.
    fn braces(&mut self) -> Option<Var> {
        let entries = self.items("}", |parser| {
            let key = parser.value()?;
            Some((key, if parser.eat(":") { Some(parser.value()?) } else { None }))
        })?;
        let is_set = entries.first().is_some_and(|(_, value)| value.is_none());
        let mut map = IndexMap::new();
        for (key, value) in entries {
            let name = match &key {
                Var::Text(text) | Var::Template { source: text, .. } => text.to_string(),
                Var::Integer { value, .. } => value.to_string(),
                Var::Bool { spelling, .. } | Var::Float { spelling, .. } => spelling.to_string(),
                _ => return None,
            };
            if value.is_none() != is_set {
                return None;
            }
            map.insert(name, value.unwrap_or(key));
        }
        Some(if is_set { Var::List(Arc::new(map.into_values().collect())) } else { Var::Map(Arc::new(map)) })
    }

    fn number(&mut self) -> Option<Var> {
        let text = self.rest.trim_start();
        let spelling = NUMBER.as_ref()?.find(text)?.as_str();
        let digits = spelling.replace(['_', ' '], "").to_lowercase();
        let digits = digits.trim_start_matches(['-', '+']);
        let sign: i8 = if spelling.starts_with('-') { -1 } else { 1 };
        let radix = [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().find(|(mark, _)| digits.starts_with(mark));
        let integer = |n: i128| Var::Integer { value: n * i128::from(sign), spelling: spelling.into() };
        let number = match radix {
            Some((mark, radix)) => integer(i128::from_str_radix(&digits[mark.len()..], radix).ok()?),
            None if digits.contains(['.', 'e']) => {
                Var::Float { value: digits.parse::<f64>().ok()? * f64::from(sign), spelling: spelling.into() }
            }
            // Python refuses `070`, but takes `00`.
            None => integer(digits.parse().ok().filter(|&n| n == 0 || !digits.starts_with('0'))?),
        };
        self.rest = &text[spelling.len()..];
        Some(number)
    }

    /// Reads adjacent string literals, which Python joins into one.
    fn strings(&mut self) -> Option<Var> {
        let mut text = self.string()?;
        while let Some(more) = self.string() {
            text += &more;
        }
        Some(Var::text(&text))
    }

    fn string(&mut self) -> Option<String> {
        let text = self.rest.trim_start();
        let raw = text.starts_with(['r', 'R']);
        let text = text.strip_prefix(['r', 'R', 'u', 'U', 'b', 'B']).unwrap_or(text);
        let quote = ["'''", "\"\"\"", "'", "\""].into_iter().find(|quote| text.starts_with(quote))?;
        let mut chars = text[quote.len()..].chars();
        let mut string = String::new();
        loop {
            if let Some(rest) = chars.as_str().strip_prefix(quote) {
                self.rest = rest;
                return Some(string);
            }
            match chars.next()? {
                '\\' if raw => string.extend(['\\', chars.next()?]),
                '\\' => string.push(escape(&mut chars)?),
                c => string.push(c),
            }
        }
    }
}

/// Reads what follows a backslash. An unknown escape stands for itself.
fn escape(chars: &mut std::str::Chars) -> Option<char> {
    let text = chars.as_str();
    let first = text.chars().next()?;
    if let Some(index) = "\\'\"abfnrtv".find(first) {
        chars.next();
        return "\\'\"\x07\x08\x0c\n\r\t\x0b".chars().nth(index);
    }
    let (digits, radix) = match first {
        'x' => (1..3, 16),
        'u' => (1..5, 16),
        'U' => (1..9, 16),
        '0'..='7' => (0..text.chars().take(3).take_while(|c| c.is_digit(8)).count(), 8),
        _ => return Some('\\'),
    };
    let code = u32::from_str_radix(text.get(digits.clone())?, radix).ok()?;
    *chars = text[digits.end..].chars();
    char::from_u32(code)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_literal_has_its_type_and_its_spelling() {
        assert_eq!(typed("0x10"), Var::Integer { value: 16, spelling: "0x10".into() });
        assert_eq!(typed("1 # note"), Var::Integer { value: 1, spelling: "1".into() });
        assert_eq!(typed("6.10"), Var::Float { value: 6.1, spelling: "6.10".into() });
        assert_eq!(typed("False"), Var::Bool { value: false, spelling: "False".into() });
        assert_eq!(typed(r"'a\tb' 'é'"), Var::Text("a\tbé".into()));
    }

    #[test]
    fn anything_else_is_text() {
        let deep = "[".repeat(100_000);
        for text in ["FALSE", "070", "off", "2-5", "10.0.0.1", "Nonesuch", "{{ 1 }}", "a # b", "", "'", &deep]
        {
            assert_eq!(typed(text), Var::text(text));
        }
    }
}
