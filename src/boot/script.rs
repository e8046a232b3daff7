//! Words of `sh` and of GRUB's script language, which quote alike.

use std::iter::Peekable;
use std::str::Chars;

use super::{Cmdline, Token};

/// The language of a script. The two differ in that GRUB treats a backtick as a plain character.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Shell,
    Grub,
}

/// The class of a `Piece`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PieceKind {
    Word,
    /// A line break or `;`.
    End,
    Comment,
}

/// A word, a separator or a comment of a script, with its offset.
#[derive(Clone, Copy, Debug)]
pub struct Piece<'a> {
    pub kind: PieceKind,
    pub text: &'a str,
    pub start: usize,
}

impl Piece<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }
}

pub fn pieces(text: &str, dialect: Dialect) -> Vec<Piece<'_>> {
    let (mut pieces, mut start) = (vec![], 0);
    while let Some(rest) = text.get(start..).filter(|rest| !rest.is_empty()) {
        let (kind, length) = match rest.as_bytes() {
            [b' ' | b'\t' | b'\r', ..] => (None, 1),
            [b'\\', b'\n', ..] => (None, 2),
            [b'\n' | b';', ..] => (Some(PieceKind::End), 1),
            [b'#', ..] => (Some(PieceKind::Comment), rest.find('\n').unwrap_or(rest.len())),
            [b'{' | b'}', ..] => (Some(PieceKind::Word), 1),
            bytes => (Some(PieceKind::Word), word_length(bytes, dialect)),
        };
        pieces.extend(kind.map(|kind| Piece { kind, text: &rest[..length], start }));
        start += length;
    }
    pieces
}

fn word_length(bytes: &[u8], dialect: Dialect) -> usize {
    let (mut closers, mut at) = (vec![], 0);
    while let Some(&byte) = bytes.get(at) {
        match (closers.last().copied(), byte, bytes.get(at + 1)) {
            (Some(closer), ..) if closer == byte => drop(closers.pop()),
            (Some(b'\''), ..) => {}
            (_, b'`', _) if dialect == Dialect::Grub => {}
            (_, b'\\', _) => at += 1,
            (_, b'$', Some(opener @ (b'(' | b'{'))) => {
                closers.push(if *opener == b'(' { b')' } else { b'}' });
                at += 1;
            }
            (_, b'"' | b'`', _) | (None | Some(b')' | b'`'), b'\'', _) => closers.push(byte),
            (None, b' ' | b'\t' | b'\r' | b'\n' | b';' | b'{' | b'}', _) => return at,
            _ => {}
        }
        at += 1;
    }
    bytes.len()
}

pub fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// A variable's value, or `None` if that is not known.
pub type Lookup<'a> = &'a dyn Fn(&str) -> Option<String>;

/// Marks where an unquoted variable splits into fields. No text file holds a NUL.
const BREAK: char = '\0';

/// Expands the value of an assignment. `None` if that would take running a command.
pub fn expand(word: &str, dialect: Dialect, lookup: Lookup) -> Option<String> {
    Some(expand_marked(word, dialect, lookup)?.replace(BREAK, " "))
}

/// The arguments that a word of GRUB script becomes.
pub fn fields(word: &str, lookup: Lookup) -> Vec<String> {
    let text = expand_marked(word, Dialect::Grub, lookup).unwrap_or_else(|| word.to_owned());
    if text.is_empty() && word.contains(['"', '\'']) {
        return vec![text];
    }
    text.split(BREAK).filter(|field| !field.is_empty()).map(String::from).collect()
}

fn expand_marked(word: &str, dialect: Dialect, lookup: Lookup) -> Option<String> {
    let (mut text, mut quoted, mut chars) = (String::new(), false, word.chars().peekable());
    while let Some(c) = chars.next() {
        match c {
            '"' => quoted = !quoted,
            '\'' if !quoted => text.extend(chars.by_ref().take_while(|c| *c != '\'')),
            '\\' => match chars.next_if(|next| !quoted || "$\"\\`\n".contains(*next)) {
                Some('\n') => {}
                escaped => text.push(escaped.unwrap_or(c)),
            },
            '`' if dialect == Dialect::Shell => return None,
            '$' if quoted => text += &variable(&mut chars, dialect, lookup)?,
            '$' => text.extend(
                variable(&mut chars, dialect, lookup)?.chars().map(|c| if c == ' ' { BREAK } else { c }),
            ),
            _ => text.push(c),
        }
        // Stop a file that doubles a variable again and again. No command line is this long.
        if text.len() > 1 << 16 {
            return None;
        }
    }
    Some(text)
}

fn variable(chars: &mut Peekable<Chars>, dialect: Dialect, lookup: Lookup) -> Option<String> {
    let braced = chars.next_if_eq(&'{').is_some();
    let name: String = std::iter::from_fn(|| chars.next_if(|c| is_name_char(*c))).collect();
    if name.is_empty() {
        return (!braced && chars.peek() != Some(&'(')).then(|| "$".into());
    }
    let value = lookup(&name)?;
    let operation: String =
        chars.take_while(|c| *c != '}').take(if braced { usize::MAX } else { 0 }).collect();
    let other =
        |word: &str| (!word.contains('{')).then(|| expand(&format!("\"{word}\""), dialect, lookup))?;
    match operation.trim_start_matches(':').split_at_checked(1) {
        _ if operation.is_empty() => Some(value),
        Some(("-", word)) if value.is_empty() => other(word),
        Some(("+", word)) if !value.is_empty() => other(word),
        Some(("-" | "+", _)) => Some(value),
        _ => None,
    }
}

/// What the kernel gets from the arguments of GRUB's `linux` command.
pub fn kernel_arguments(text: &str, lookup: Lookup) -> Cmdline {
    let words = pieces(text, Dialect::Grub).into_iter().take_while(|piece| piece.kind == PieceKind::Word);
    let tokens = words.flat_map(|word| fields(word.text, lookup)).map(|field| Token::of_word(&field));
    Cmdline::parse(&tokens.collect::<Cmdline>().to_string())
}

/// Puts a backslash before each `special` character, for use inside double quotes.
pub fn escaped(text: &str, special: &str) -> String {
    text.chars().flat_map(|c| special.contains(c).then_some('\\').into_iter().chain([c])).collect()
}

/// A token as one word of GRUB script. GRUB itself quotes an argument that holds a space.
pub fn grub_word(token: &Token) -> String {
    let quote = |text: &str| match text.contains(|c| " \"'\\$;|&<>{}".contains(c)) || text.starts_with('#') {
        true => format!("\"{}\"", escaped(text, "\\$\"")),
        false => text.to_owned(),
    };
    match token.value() {
        Some(value) => format!("{}={}", quote(token.name()), quote(value)),
        None => quote(token.name()),
    }
}

pub fn grub_words(cmdline: &Cmdline) -> String {
    cmdline.all().map(grub_word).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lookup(name: &str) -> Option<String> {
        Some(if name == "two" { "a b" } else { "" }.into())
    }

    #[test]
    fn expands_as_a_shell_does() {
        for (word, value) in [
            (r#""$two \$x \"q\" \n"'$y'"#, Some(r#"a b $x "q" \n$y"#)),
            (r#""${two:+$two }c${none:+x}${none:-d}""#, Some("a b cd")),
            ("\"a \\\nb\"", Some("a b")),
            ("\"$(uname -r)\"", None),
            ("`id`", None),
            ("${two/a/b}", None),
        ] {
            assert_eq!(pieces(word, Dialect::Shell).len(), 1, "{word}");
            assert_eq!(expand(word, Dialect::Shell, &lookup).as_deref(), value);
        }
    }

    #[test]
    fn a_backtick_in_a_default_is_a_command_only_to_a_shell() {
        let word = "${none:-a`b`}";
        assert_eq!(expand(word, Dialect::Shell, &lookup), None);
        assert_eq!(expand(word, Dialect::Grub, &lookup).as_deref(), Some("a`b`"));
    }

    #[test]
    fn a_line_survives_grubs_quoting() {
        let line = Cmdline::parse("ro memmap=4G$8G ds=nocloud;s=x dyndbg=\"file a.c +p\" k= t=a`b #x -- y");
        assert_eq!(kernel_arguments(&grub_words(&line), &lookup), line);
        assert_eq!(kernel_arguments("$two \"x=$two\" $none; ls", &lookup).to_string(), "a b x=\"a b\"");
    }
}
