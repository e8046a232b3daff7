//! Numbers, switches and lists, parsed as the kernel parses them.

/// A number in base 0: `0x` starts a hexadecimal one, and `0` an octal one.
pub fn integer(word: &str) -> Option<i128> {
    let (sign, digits) = word.strip_prefix('-').map_or((1, word), |digits| (-1, digits));
    let (radix, digits) = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &digits[2..]),
        [b'0', _, ..] => (8, digits),
        _ => (10, digits),
    };
    u64::from_str_radix(digits, radix).ok().map(|number| sign * i128::from(number))
}

/// One or more numbers, separated by white space.
pub fn integers(text: &str) -> Option<Vec<i128>> {
    text.split_whitespace().map(integer).collect::<Option<Vec<_>>>().filter(|numbers| !numbers.is_empty())
}

pub fn switch(word: &str) -> Option<bool> {
    match word.to_ascii_lowercase().as_str() {
        "1" | "y" | "yes" | "on" | "true" => Some(true),
        "0" | "n" | "no" | "off" | "false" => Some(false),
        _ => None,
    }
}

/// A list of CPUs or ports, as sorted ranges that do not touch: `3,1-2` gives the one range 1 to 3.
pub fn ranges(text: &str) -> Option<Vec<(u16, u16)>> {
    let mut written: Vec<(u16, u16)> = vec![];
    for range in text.split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        written.push((first.trim().parse().ok()?, last.trim().parse().ok()?));
    }
    written.sort_unstable();
    let mut joined: Vec<(u16, u16)> = vec![];
    for (first, last) in written {
        match joined.last_mut() {
            _ if first > last => return None,
            Some((_, end)) if first <= end.saturating_add(1) => *end = last.max(*end),
            _ => joined.push((first, last)),
        }
    }
    Some(joined)
}
