//! Patterns that match exactly as they do in `sh`.
//!
//! The planner and the scripts on a host must agree on every match, so the syntax is the shell's and no
//! more: `*`, `?` and `[...]`. Glob crates add `**` and braces, and compile each pattern first.

fn is_wildcard(byte: u8) -> bool {
    matches!(byte, b'*' | b'?' | b'[')
}

pub fn is_pattern(text: &str) -> bool {
    text.bytes().any(is_wildcard)
}

/// Matches as a `case` statement does: `*` also spans slashes.
pub fn matches(pattern: &str, text: &str) -> bool {
    matches_bytes(pattern.as_bytes(), text.as_bytes())
}

fn matches_bytes(pattern: &[u8], text: &[u8]) -> bool {
    // Tables of patterns are tried on thousands of paths, and most differ in the literal bytes at one end.
    let mut ends = pattern.iter().rev().zip(text.iter().rev());
    let is_special = |byte: u8| is_wildcard(byte) || byte == b']';
    if ends.find(|(p, t)| p != t || is_special(**p)).is_some_and(|(p, _)| !is_special(*p)) {
        return false;
    }
    let start = pattern.iter().zip(text).take_while(|(p, t)| p == t && !is_wildcard(**p)).count();
    let (mut p, mut t) = (start, start);
    let mut last_star = None;
    while let Some(&byte) = text.get(t) {
        let consumed = match pattern.get(p) {
            Some(b'*') if p + 1 == pattern.len() => return true,
            Some(b'*') => {
                p += 1;
                last_star = Some((p, t));
                continue;
            }
            Some(b'?') => Some(1),
            Some(b'[') => match class(&pattern[p..], byte) {
                Some((length, member)) => member.then_some(length),
                None => (byte == b'[').then_some(1),
            },
            Some(&literal) => (literal == byte).then_some(1),
            None => None,
        };
        match (consumed, last_star) {
            (Some(length), _) => (p, t) = (p + length, t + 1),
            (None, Some((after_star, start))) => {
                (p, t) = (after_star, start + 1);
                last_star = Some((p, t));
            }
            (None, None) => return false,
        }
    }
    pattern[p..].iter().all(|&byte| byte == b'*')
}

/// Matches as pathname expansion does: one component at a time, and never a hidden file by wildcard.
pub fn matches_path(pattern: &str, path: &str) -> bool {
    each_component(pattern, path, |pattern, name| {
        matches_bytes(pattern, name) && (!name.starts_with(b".") || pattern.starts_with(b"."))
    })
}

/// True if `outer` is sure to match every path that `inner` matches.
pub fn covers(outer: &str, inner: &str) -> bool {
    each_component(outer, inner, |outer, inner| {
        let is_literal = |name: &[u8]| !name.iter().copied().any(is_wildcard);
        let by_prefix = |prefix| is_literal(prefix) && inner.starts_with(prefix);
        outer == inner
            || outer.strip_suffix(b"*").is_some_and(by_prefix)
            || (is_literal(inner) && matches_bytes(outer, inner))
    })
}

/// True if one of the patterns, which are separated by spaces, matches as in `matches`.
pub fn matches_any(patterns: &str, text: &str) -> bool {
    patterns.as_bytes().split(|byte| *byte == b' ').any(|pattern| matches_bytes(pattern, text.as_bytes()))
}

/// The part of `pattern` before its first wildcard.
pub fn literal_prefix(pattern: &str) -> &str {
    &pattern[..pattern.bytes().position(is_wildcard).unwrap_or(pattern.len())]
}

fn each_component(left: &str, right: &str, test: impl Fn(&[u8], &[u8]) -> bool) -> bool {
    // A fast path: a plan compares a great many pairs, and most differ before the first wildcard.
    let first_difference = left.bytes().zip(right.bytes()).find(|(l, r)| l != r || is_wildcard(*l));
    if first_difference.is_some_and(|(byte, _)| !is_wildcard(byte)) {
        return false;
    }
    let [mut lefts, mut rights] = [left, right].map(|path| path.as_bytes().split(|byte| *byte == b'/'));
    lefts.all(|left| rights.next().is_some_and(|right| test(left, right))) && rights.next().is_none()
}

/// The length of the class that starts `pattern`, and whether `byte` is in it.
fn class(pattern: &[u8], byte: u8) -> Option<(usize, bool)> {
    let negated = pattern.get(1) == Some(&b'!');
    let first = 1 + usize::from(negated);
    let end = first + 1 + pattern.get(first + 1..)?.iter().position(|&b| b == b']')?;
    let mut members = &pattern[first..end];
    let mut found = false;
    loop {
        members = match members {
            [low, b'-', high, rest @ ..] => {
                found |= (*low..=*high).contains(&byte);
                rest
            }
            [one, rest @ ..] => {
                found |= *one == byte;
                rest
            }
            [] => return Some((end + 1, found != negated)),
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matching_agrees_with_the_shell() {
        let patterns = [
            "*",
            "eth*",
            "*cede",
            "cpu[0-9]*",
            "[!a-c]?",
            "a*b*c",
            "[",
            "[]]",
            "e?h[01]",
            "",
            "*[",
            "[a-e]1",
            "*]",
        ];
        let texts = ["", "eth0", "eth2", "shared cede", "cpu12", "cpuidle", "d1", "b1", "abxbc", "[", "]"];
        for pattern in patterns {
            for text in texts {
                let script = "case $2 in $1) ;; *) exit 1 ;; esac";
                let shell =
                    std::process::Command::new("sh").args(["-c", script, "sh", pattern, text]).status();
                assert_eq!(matches(pattern, text), shell.unwrap().success(), "{pattern} against {text}");
            }
        }
    }

    #[test]
    fn a_wildcard_in_a_path_stays_in_its_component() {
        assert!(matches_path("/sys/block/*/queue", "/sys/block/sda/queue"));
        assert!(!matches_path("/sys/*/queue", "/sys/block/sda/queue"));
        assert!(!matches_path("/etc/sysctl.d/*.conf", "/etc/sysctl.d/.hidden.conf"));
    }

    #[test]
    fn only_a_wider_pattern_covers_another() {
        assert!(covers("/sys/block/*/queue/*", "/sys/block/nvme*/queue/scheduler"));
        assert!(covers("/cpu/cpu*/x", "/cpu/cpu[0-9]*/x"));
        assert!(!covers("/sys/block/nvme*/queue", "/sys/block/*/queue"));
        assert!(!covers("/sys/block/?", "/sys/block/*"));
    }
}
