//! Text from hosts and playbooks, written so that it stays text.
//!
//! Escapes are not enough: GitHub finds mentions, issue numbers, emoji and links in the rendered text. It
//! leaves only code alone, so whatever is not a plain word becomes code.

use crate::base::diagnostic::printable;
use crate::report::html::{escape, web_address};

const MOST_CHARACTERS: usize = 600;

/// Makes text safe for one line, and cuts it at `MOST_CHARACTERS`.
fn line(text: &str) -> String {
    let mut text = printable(text);
    if let Some((end, _)) = text.char_indices().nth(MOST_CHARACTERS) {
        text.replace_range(end.., "...");
    }
    text
}

pub fn code(text: &str) -> String {
    let text = line(text);
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run + 1);
    let pad = if longest_run > 0 || text.is_empty() { " " } else { "" };
    format!("{fence}{pad}{text}{pad}{fence}")
}

/// Text as code for `<summary>`, where Markdown is not read.
pub fn html_code(text: &str) -> String {
    format!("<code>{}</code>", escape(&line(text)))
}

/// Text as prose, with each word that GitHub might act on as code. It must not start a line, where a plain
/// `-` or `1.` would begin a list.
pub fn prose(text: &str) -> String {
    words(text, code)
}

pub fn html_prose(text: &str) -> String {
    words(text, html_code)
}

fn words(text: &str, quote: fn(&str) -> String) -> String {
    let text = line(&text.split_whitespace().collect::<Vec<_>>().join(" "));
    let word = |word: &str| {
        let stem = word.trim_end_matches([',', '.', ':', ';']);
        if is_plain(stem) { word.to_owned() } else { quote(stem) + &word[stem.len()..] }
    };
    text.split(' ').map(word).collect::<Vec<_>>().join(" ")
}

fn is_plain(word: &str) -> bool {
    let lower = word.to_lowercase();
    // Between two letters or digits an underscore is no emphasis.
    let is_inner = |(at, _): (usize, &str)| {
        word[..at].ends_with(char::is_alphanumeric) && word[at + 1..].starts_with(char::is_alphanumeric)
    };
    word.chars().all(|c| c.is_alphanumeric() || ",.;'\"()%/=+?!-_".contains(c))
        && word.match_indices('_').all(is_inner)
        && !lower.contains("www.")
        && !lower.contains("gh-")
}

/// A tuning's `why`: a link that shows its address if all of it is one, and otherwise prose.
pub fn source(why: &str) -> String {
    match web_address(why).filter(|address| address.len() <= MOST_CHARACTERS) {
        Some(address) => format!("<{address}>"),
        None => prose(why),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_words_stay_outside_code() {
        for (text, expected) in [
            ("Up to 72% less (on a z14).", "Up to 72% less (on a z14)."),
            ("x86_64 _a_ (_b c_)", "x86_64 `_a_` `(_b` `c_)`"),
            ("ask @ops, see #12 or GH-3", "ask `@ops`, see `#12` or `GH-3`"),
            ("[x](http://a) www.a.example :tada:", "`[x](http://a)` `www.a.example` `:tada`:"),
            ("a\n\n# b\u{1b}[2J", "a `#` `b\\u{1b}[2J`"),
            ("`` <b> *c* $x$", "``` `` ``` `<b>` `*c*` `$x$`"),
        ] {
            assert_eq!(prose(text), expected);
        }
    }

    #[test]
    fn only_a_whole_web_address_is_a_link() {
        assert_eq!(source("https://a.example/b?c=d#e"), "<https://a.example/b?c=d#e>");
        assert_eq!(source("javascript:alert(1)"), "`javascript:alert(1)`");
        assert_eq!(source("https://a.example/><b>"), "`https://a.example/><b>`");
    }
}
