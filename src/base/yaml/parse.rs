//! Builds nodes from the parser's events.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;
use saphyr_parser::{Event, Parser, ScalarStyle, ScanError, Span, StrInput, Tag};

use super::{Content, Duplicates, Node};
use crate::base::diagnostic::{Diagnostic, Diagnostics, Origin};

/// The largest YAML file. It is below the limit for other files because nodes take many times the memory of
/// their text.
const MAX_TEXT_BYTES: usize = 32 << 20;
const MAX_DEPTH: usize = 64;
/// About how much memory the copies for anchors and aliases may take.
const MAX_COPIED_BYTES: usize = 64 << 20;
const QUOTE_TEMPLATES: &str = "a value that starts with a template needs quotes: \"{{ name }}\"";

/// Parses one YAML document. An empty one gives an empty plain scalar.
pub fn parse(file: &str, text: &str, duplicates: Duplicates) -> Result<Node, Diagnostics> {
    if text.len() > MAX_TEXT_BYTES {
        let message = format!("{file} is larger than the limit of {} MiB for YAML", MAX_TEXT_BYTES >> 20);
        return Err(Diagnostic::error(message).into());
    }
    let mut builder = Builder {
        events: Parser::new_from_str(text),
        file: file.into(),
        lines: text.lines().map(Arc::from).collect(),
        duplicates,
        anchors: HashMap::new(),
        copied_bytes: 0,
        errors: Diagnostics::default(),
    };
    match builder.document() {
        Ok(node) if builder.errors.0.is_empty() => return Ok(node),
        Ok(_) => {}
        Err(fatal) => builder.errors.push(*fatal),
    }
    Err(builder.errors)
}

/// An error after which the rest of the text cannot be read.
type Fatal = Box<Diagnostic>;

struct Builder<'a> {
    events: Parser<'a, StrInput<'a>>,
    file: Arc<str>,
    lines: Vec<Arc<str>>,
    duplicates: Duplicates,
    anchors: HashMap<usize, Node>,
    copied_bytes: usize,
    errors: Diagnostics,
}

impl<'a> Builder<'a> {
    fn document(&mut self) -> Result<Node, Fatal> {
        let mut root = None;
        loop {
            match self.next()? {
                (Event::StreamEnd, _) => break,
                (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd, _) => {}
                (event, span) => match self.node(event, span, 0, false)? {
                    node if node.is_null() => {}
                    node if root.is_none() => root = Some(node),
                    node => {
                        let error = Diagnostic::error("a second YAML document starts here").at(&node.origin);
                        return Err(error.help("remove the `---` above it, or split the file").into());
                    }
                },
            }
        }
        Ok(root.unwrap_or_else(|| Node {
            origin: Origin { file: self.file.clone(), line: 1, column: 1, ..Origin::default() },
            content: Content::Scalar { text: String::new(), plain: true, tag: None },
        }))
    }

    fn next(&mut self) -> Result<(Event<'a>, Span), Fatal> {
        let event = self.events.next_event().unwrap_or(Ok((Event::StreamEnd, Span::default())));
        event.map_err(|error| self.syntax_error(&error).into())
    }

    fn origin(&self, span: Span) -> Origin {
        let text = self.lines.get(span.start.line().saturating_sub(1)).cloned().unwrap_or_default();
        let end = if span.end.line() == span.start.line() { span.end.col() } else { text.len() };
        let width = end.saturating_sub(span.start.col());
        Origin { file: self.file.clone(), line: span.start.line(), column: span.start.col() + 1, width, text }
    }

    fn syntax_error(&self, error: &ScanError) -> Diagnostic {
        let origin = self.origin(Span::empty(*error.marker()));
        // The parser may stop on the line before the one that is at fault.
        for (index, line) in self.lines.iter().enumerate().skip(origin.line.saturating_sub(1)).take(2) {
            let indent = &line[..line.len() - line.trim_start().len()];
            if let Some(tab) = indent.find('\t') {
                return Diagnostic::error("this line is indented with a tab")
                    .at(&Origin { line: index + 1, column: tab + 1, text: line.clone(), ..origin })
                    .help("YAML allows only spaces there");
            }
        }
        let diagnostic = Diagnostic::error(format!("invalid YAML: {}", error.info())).at(&origin);
        if origin.text.contains(": {{") || origin.text.contains("- {{") {
            diagnostic.help(QUOTE_TEMPLATES)
        } else if let Some(line) = self.no_break_space_near(origin.line) {
            diagnostic.help(format!("line {line} has a no-break space, which YAML does not take for a space"))
        } else if error.info().contains("anchor") {
            diagnostic.help("text that starts with `*` or `&` needs quotes")
        } else {
            diagnostic
        }
    }

    /// The number of this line or the one before, if it has a no-break space. The parser may stop a line
    /// after it.
    fn no_break_space_near(&self, line: usize) -> Option<usize> {
        let has_one = |index: &usize| self.lines.get(*index).is_some_and(|text| text.contains('\u{a0}'));
        (line.saturating_sub(2)..line).find(has_one).map(|index| index + 1)
    }

    /// `in_unsafe` is true below a list or mapping that is tagged `!unsafe`.
    fn node(&mut self, event: Event<'a>, span: Span, depth: usize, in_unsafe: bool) -> Result<Node, Fatal> {
        let origin = self.origin(span);
        if depth > MAX_DEPTH {
            return Err(too_deep(&origin));
        }
        let is_unsafe = |tag: Option<&Tag>| in_unsafe || tag.is_some_and(|tag| tag.suffix == "unsafe");
        let (content, anchor) = match event {
            Event::Scalar(text, style, anchor, tag) => {
                let tag = tag.map(|tag| as_written(&tag)).or_else(|| in_unsafe.then(|| "!unsafe".into()));
                (Content::Scalar { text: text.into_owned(), plain: style == ScalarStyle::Plain, tag }, anchor)
            }
            Event::SequenceStart(anchor, tag) => (self.list(depth + 1, is_unsafe(tag.as_deref()))?, anchor),
            Event::MappingStart(anchor, tag) => (self.map(depth + 1, is_unsafe(tag.as_deref()))?, anchor),
            Event::Alias(anchor) => {
                let Some(node) = self.anchors.get(&anchor) else {
                    return Err(Diagnostic::error("this alias is inside its own anchor").at(&origin).into());
                };
                charge(node, depth, &mut self.copied_bytes, &origin)?;
                return Ok(node.clone());
            }
            _ => return Err(Diagnostic::error("invalid YAML: a value is missing").at(&origin).into()),
        };
        let node = Node { origin, content };
        if anchor != 0 {
            charge(&node, depth, &mut self.copied_bytes, &node.origin)?;
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    fn list(&mut self, depth: usize, in_unsafe: bool) -> Result<Content, Fatal> {
        let mut items = vec![];
        loop {
            match self.next()? {
                (Event::SequenceEnd, _) => return Ok(Content::List(items)),
                (event, span) => items.push(self.node(event, span, depth, in_unsafe)?),
            }
        }
    }

    fn map(&mut self, depth: usize, in_unsafe: bool) -> Result<Content, Fatal> {
        // The flag marks an entry that came from `<<`. The mapping's own entry for that key replaces it.
        let mut entries: IndexMap<String, (Node, Node, bool)> = IndexMap::new();
        loop {
            let key = match self.next()? {
                (Event::MappingEnd, _) => break,
                (event, span) => self.node(event, span, depth, in_unsafe)?,
            };
            let (event, span) = self.next()?;
            let mut value = self.node(event, span, depth, in_unsafe)?;
            if value.is_null() && value.text() == Some("") {
                value.origin = key.origin.clone();
            }
            match &key.content {
                Content::Scalar { text, plain: true, .. } if text == "<<" => {
                    for source in value.items() {
                        if !matches!(source.content, Content::Map(_)) {
                            let message = "`<<` takes a mapping or a list of mappings";
                            self.errors.push(Diagnostic::error(message).at(&key.origin));
                        }
                        for (key, value) in source.entries() {
                            let name = key.text().unwrap_or_default().to_owned();
                            entries.entry(name).or_insert_with(|| (key.clone(), value.clone(), true));
                        }
                    }
                }
                Content::Scalar { text, .. } => {
                    if let (Some((first, _, false)), Duplicates::Refuse) =
                        (entries.get(text), self.duplicates)
                    {
                        let error = Diagnostic::error(format!("the key `{text}` is given twice"));
                        self.errors.push(error.at(&key.origin).also(&first.origin, "first given here"));
                    }
                    entries.insert(text.clone(), (key, value, false));
                }
                _ => {
                    let error = Diagnostic::error("a key must be text, not a list or a mapping");
                    self.errors.push(error.at(&key.origin).help(QUOTE_TEMPLATES));
                }
            }
        }
        Ok(Content::Map(entries.into_values().map(|(key, value, _)| (key, value)).collect()))
    }
}

fn as_written(tag: &Tag) -> String {
    let handle = if tag.is_yaml_core_schema() { "!!" } else { &tag.handle };
    format!("{handle}{}", tag.suffix)
}

fn too_deep(origin: &Origin) -> Fatal {
    Diagnostic::error(format!("values are nested deeper than the limit of {MAX_DEPTH}")).at(origin).into()
}

/// Counts a copy of `node` against the limits, before it is made.
fn charge(node: &Node, depth: usize, bytes: &mut usize, origin: &Origin) -> Result<(), Fatal> {
    *bytes += size_of::<Node>() + node.text().map_or(0, str::len);
    if depth > MAX_DEPTH {
        return Err(too_deep(origin));
    }
    if *bytes > MAX_COPIED_BYTES {
        let message = format!("aliases expand to more than the limit of {} MiB", MAX_COPIED_BYTES >> 20);
        return Err(Diagnostic::error(message).at(origin).into());
    }
    let mut charge_child = |child| charge(child, depth + 1, bytes, origin);
    match &node.content {
        Content::Scalar { .. } => Ok(()),
        Content::List(items) => items.iter().try_for_each(charge_child),
        Content::Map(entries) => {
            entries.iter().flat_map(|(key, value)| [key, value]).try_for_each(&mut charge_child)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn errors(text: &str) -> Vec<String> {
        let errors = parse("t", text, Duplicates::Refuse).unwrap_err().0.into_iter();
        errors.map(|error| format!("{} {}", error.origin.unwrap(), error.message)).collect()
    }

    #[test]
    fn a_scalar_keeps_its_spelling_and_place() {
        let root = parse("t", "---\né: [x, 6.10]\nempty:\n...\n", Duplicates::Refuse).unwrap();
        let node = &root.get("é").unwrap().items()[1];
        assert_eq!(
            (node.text(), node.origin.line, node.origin.column, node.origin.width),
            (Some("6.10"), 2, 8, 4)
        );
        assert!(root.entries()[1].1.is_null());
        assert_eq!(root.entries()[1].1.origin.line, 3);
    }

    #[test]
    fn own_keys_beat_merged_ones_and_the_first_merge_wins() {
        let text = "a: &a {x: 1, y: 1, w: 1}\nb: &b {x: 2, z: 2}\nc: {y: 3, <<: [*a, *b], w: 3}";
        let root = parse("t", text, Duplicates::Refuse).unwrap();
        let value = |key| root.get("c").unwrap().get(key).unwrap().text().unwrap();
        assert_eq!(["x", "y", "z", "w"].map(value), ["1", "3", "2", "3"]);
    }

    #[test]
    fn a_repeated_key_is_refused_or_wins() {
        let text = "a: 1\nb: 1\na: 2\n'b': 2\n";
        assert_eq!(errors(text), ["t:3 the key `a` is given twice", "t:4 the key `b` is given twice"]);
        assert_eq!(parse("t", text, Duplicates::LastWins).unwrap().get("a").unwrap().text(), Some("2"));
    }

    #[test]
    fn common_slips_are_named() {
        assert_eq!(errors("a:\n\tb: 1\n"), ["t:2 this line is indented with a tab"]);
        assert_eq!(errors("a:\n  b: 1\n\tc: 1\n"), ["t:3 this line is indented with a tab"]);
        assert_eq!(errors("a: 1\n---\nb: 1\n"), ["t:3 a second YAML document starts here"]);
        assert_eq!(errors("a: &a [*a]"), ["t:1 this alias is inside its own anchor"]);
        for text in ["a: {{ b }}", "a: {{ b }} c"] {
            let error = parse("t", text, Duplicates::Refuse).unwrap_err().0.pop().unwrap();
            assert_eq!(error.help.as_deref(), Some(QUOTE_TEMPLATES));
        }
    }

    #[test]
    fn limits_stop_nesting_and_alias_bombs() {
        let large = parse("t", &" ".repeat(MAX_TEXT_BYTES + 1), Duplicates::Refuse).unwrap_err();
        assert!(large.0[0].message.contains("limit of 32 MiB"));
        assert!(errors(&"- ".repeat(10_000))[0].contains("nested deeper"));
        let chain = |copies: usize| {
            let level = |n: usize| format!("- &a{} [{}]\n", n + 1, format!("*a{n},").repeat(copies));
            format!("- &a0 x\n{}", (0..100).map(level).collect::<String>())
        };
        assert!(errors(&chain(1))[0].contains("nested deeper"));
        assert!(errors(&chain(9))[0].contains("aliases expand"));
    }
}
