//! Host names as inventories write them: with ports and ranges.

use std::net::Ipv6Addr;

use crate::base::diagnostic::{Diagnostic, printable};

/// The most hosts that one name with ranges may stand for.
const MOST_HOSTS: usize = 100_000;
/// The most that all ranges of an inventory may stand for together.
pub const MOST_HOSTS_IN_ALL: usize = 1_000_000;
/// The longest name with ranges, in bytes.
const LONGEST: usize = 255;
const LETTERS: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

/// Takes the port off `name:22` or `[2001:db8::1]:22`.
pub fn split_port(written: &str) -> Result<(&str, Option<u16>), Diagnostic> {
    let outline = without_ranges(written);
    if !outline.contains(':') || is_ipv6(written) {
        return Ok((written, None));
    }
    let Some((name, port)) = written.rsplit_once(':') else { return Ok((written, None)) };
    let name = match name.strip_prefix('[').and_then(|name| name.strip_suffix(']')) {
        Some(inner) if is_ipv6(inner) || !without_ranges(inner).contains(':') => inner,
        // Several colons: an alias, which has no port.
        _ if without_ranges(name).contains(':') => return Ok((written, None)),
        _ => name,
    };
    match port.parse() {
        Ok(number) if number > 0 => Ok((name, Some(number))),
        // Ansible takes `db:primary` as an alias too.
        _ if !port.bytes().all(|byte| byte.is_ascii_digit()) => Ok((written, None)),
        _ => Err(Diagnostic::error(format!("`{}` needs a port from 1 to 65535 after `:`", printable(name)))),
    }
}

pub fn is_ipv6(text: &str) -> bool {
    let outline = without_ranges(text);
    outline.split('%').next().is_some_and(|address| address.parse::<Ipv6Addr>().is_ok())
}

/// The text with a digit in place of each `[...]`.
fn without_ranges(text: &str) -> String {
    let mut outline = String::new();
    let mut depth = 0_usize;
    for c in text.chars() {
        match c {
            '[' => depth += 1,
            ']' if depth > 1 => depth -= 1,
            ']' if depth == 1 => {
                depth = 0;
                outline.push('1');
            }
            _ if depth == 0 => outline.push(c),
            _ => {}
        }
    }
    outline
}

/// Every name that `rack[a:c]-[01:40:2]` stands for. Their number is subtracted from `left`, the inventory's
/// remaining allowance.
pub fn expand(name: &str, left: &mut usize) -> Result<Vec<String>, Diagnostic> {
    if !name.contains('[') {
        return Ok(vec![name.into()]);
    } else if name.len() > LONGEST {
        return Err(Diagnostic::error(format!(
            "a name with ranges is longer than the limit of {LONGEST} bytes"
        )));
    }
    let refuse = |reason: &str| Diagnostic::error(format!("bad range in `{}`: {reason}", printable(name)));
    let mut names = vec![String::new()];
    let mut rest = name;
    while let Some((head, tail)) = rest.split_once('[') {
        let (range, tail) = tail.split_once(']').ok_or_else(|| refuse("`[` is never closed"))?;
        let values = values(range, names.len(), *left).map_err(|reason| refuse(&reason))?;
        names =
            names.iter().flat_map(|name| values.iter().map(move |v| format!("{name}{head}{v}"))).collect();
        rest = tail;
    }
    *left -= names.len();
    Ok(names.into_iter().map(|name| name + rest).collect())
}

/// The values of one range. Each will be used in `times` names, which counts against the limits.
fn values(range: &str, times: usize, left: usize) -> Result<Vec<String>, String> {
    let (first, last, stride) = match range.split(':').collect::<Vec<_>>()[..] {
        [first, last] => (first, last, "1"),
        [first, last, stride] => (first, last, stride),
        _ => return Err("write [first:last] or [first:last:stride]".into()),
    };
    let first = if first.is_empty() { "0" } else { first };
    let stride = stride.parse().ok().filter(|&n: &usize| n > 0).ok_or("the stride must be 1 or more")?;
    let letter = |text: &str| LETTERS.find(text).filter(|_| text.len() == 1);
    let letters = letter(first).zip(letter(last));
    let numbers = first.parse::<usize>().ok().zip(last.parse::<usize>().ok());
    let (low, high) = letters.or(numbers).ok_or("its ends must be two numbers or two letters")?;
    let width = if first.len() > 1 && first.starts_with('0') { first.len() } else { 0 };
    if width > 0 && last.len() != width {
        return Err("with leading zeros, both ends must have the same length".into());
    }
    let steps = high.checked_sub(low).ok_or("it runs backwards")? / stride;
    if steps >= MOST_HOSTS / times {
        return Err(format!("it names more than {MOST_HOSTS} hosts"));
    } else if steps >= left / times {
        return Err(format!("with those before it, it names more than {MOST_HOSTS_IN_ALL} hosts"));
    }
    let spell = |n: usize| if letters.is_some() { LETTERS[n..=n].to_owned() } else { format!("{n:0width$}") };
    Ok((low..=high).step_by(stride).map(spell).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expand(name: &str) -> Result<Vec<String>, Diagnostic> {
        super::expand(name, &mut { MOST_HOSTS_IN_ALL })
    }

    #[test]
    fn all_ranges_share_one_limit() {
        let mut left = 10;
        assert_eq!(super::expand("[a:b][1:3]", &mut left).unwrap().len(), 6);
        assert!(super::expand("w[1:5]", &mut left).unwrap_err().message.contains("with those before it"));
        assert!(super::expand("w[1:4]", &mut left).is_ok() && super::expand("w", &mut left).is_ok());
    }

    #[test]
    fn ranges_keep_padding_and_multiply() {
        assert_eq!(expand("w[08:12:2].x").unwrap(), ["w08.x", "w10.x", "w12.x"]);
        assert_eq!(expand("[y:A][:1]").unwrap(), ["y0", "y1", "z0", "z1", "A0", "A1"]);
        assert_eq!(expand("w[1:100000]").unwrap().len(), MOST_HOSTS);
        for bad in
            ["w[1]", "w[3:1]", "w[01:100]", "w[a:5]", "w[1:2:0]", "w[1:", "w[0:100000]", "[0:999][0:999]"]
        {
            assert!(expand(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn only_a_port_is_taken_for_a_port() {
        assert_eq!(split_port("w[1:3]:22").unwrap(), ("w[1:3]", Some(22)));
        assert_eq!(split_port("w[1:3]").unwrap(), ("w[1:3]", None));
        assert_eq!(split_port("2001:db8::22").unwrap(), ("2001:db8::22", None));
        assert_eq!(split_port("[2001:db8::[1:2]]:22").unwrap(), ("2001:db8::[1:2]", Some(22)));
        assert!(split_port("web:").is_err() && split_port("web:70000").is_err());
    }
}
