//! Ansible's host patterns.

use indexmap::IndexSet;
use regex::Regex;

use super::{ALL, Inventory, LOCALHOST, address};
use crate::base::diagnostic::{Diagnostic, Diagnostics, printable};
use crate::base::glob;

type HostNames<'a> = IndexSet<&'a str>;

/// How many unknown names get a "did you mean". Each one is compared with every known name, which is slow.
pub const MOST_SUGGESTIONS: usize = 20;

/// Commas separate terms. With no comma, colons and spaces do, outside brackets and IPv6 addresses.
pub fn split_pattern(pattern: &str) -> Vec<&str> {
    let pattern = pattern.trim();
    let by_comma = pattern.contains(',') || address::is_ipv6(pattern.trim_start_matches(['!', '&']));
    let mut in_brackets = false;
    let terms = pattern.split(|c: char| {
        in_brackets = c == '[' || (in_brackets && c != ']');
        if by_comma { c == ',' } else { !in_brackets && (c == ':' || c.is_whitespace()) }
    });
    terms.map(str::trim).filter(|term| !term.is_empty()).collect()
}

impl Inventory {
    /// The names that an Ansible pattern selects, in Ansible's order. A term that names nothing is an error.
    pub fn select(&self, pattern: &str) -> Result<Vec<String>, Diagnostic> {
        self.select_terms(&split_pattern(pattern)).map_err(|problems| {
            let merged = problems.0.into_iter().reduce(|first, next| Diagnostic {
                message: format!("{}; {}", first.message, next.message),
                help: first.help.or(next.help),
                ..first
            });
            merged.unwrap_or_else(|| Diagnostic::error("the host pattern is not valid"))
        })
    }

    /// The hosts that a pattern's terms select. Whatever their order, plain terms are joined first, then `&`
    /// narrows and `!` removes.
    pub fn select_terms(&self, terms: &[&str]) -> Result<Vec<String>, Diagnostics> {
        if terms.is_empty() {
            return Err(Diagnostic::error("the host pattern is empty").help("`all` names every host").into());
        }
        let mut problems = Diagnostics::default();
        let (mut joined, mut required, mut removed) = (None::<HostNames>, vec![], HostNames::new());
        for term in terms {
            let name = term.strip_prefix(['&', '!']).unwrap_or(term);
            let hosts = match self.has_host(term) {
                true => Ok(HostNames::from([*term])),
                false => self.term(name, problems.0.len() < MOST_SUGGESTIONS),
            };
            match hosts {
                Ok(hosts) if term.starts_with('&') => required.push(hosts),
                Ok(hosts) if term.starts_with('!') => removed.extend(hosts),
                Ok(hosts) => joined.get_or_insert_default().extend(hosts),
                Err(problem) => problems.push(problem),
            }
        }
        if problems.has_errors() {
            return Err(problems);
        }
        let hosts = joined.unwrap_or_else(|| self.member_names(ALL).collect()).into_iter();
        let is_kept = |host: &&str| !removed.contains(host) && required.iter().all(|set| set.contains(host));
        Ok(hosts.filter(is_kept).map(str::to_owned).collect())
    }

    pub(super) fn member_names(&self, group: usize) -> impl Iterator<Item = &str> {
        self.members(group).into_iter().map(|host| self.host_name(host))
    }

    fn term<'a>(&'a self, term: &'a str, suggest: bool) -> Result<HostNames<'a>, Diagnostic> {
        if self.has_host(term) && !self.groups.contains_key(term) {
            return Ok(HostNames::from([term]));
        }
        let (name, subscript) = split_subscript(term);
        let Some(hosts) = self.matching(name)? else {
            let problem = Diagnostic::error(format!("no host or group matches `{}`", printable(name)));
            if name.contains(':') && !address::is_ipv6(name) {
                return Err(problem.help("separate all terms with `,` or all with `:`"));
            }
            let known = self.groups.keys().chain(self.hosts.keys()).map(String::as_str);
            return Err(if suggest { problem.suggest(name, known) } else { problem });
        };
        let Some(subscript) = subscript.filter(|_| !hosts.is_empty()) else { return Ok(hosts) };
        let count = hosts.len();
        let (first, last) = match subscript {
            Subscript::FromEnd(back) => {
                (count.checked_sub(back).unwrap_or(count), count.saturating_sub(back))
            }
            Subscript::Span(first, last) => (first, last),
        };
        if first >= count || first > last {
            let (term, name, end) = (printable(term), printable(name), count - 1);
            return Err(Diagnostic::error(format!(
                "`{term}` matches no host: `{name}` runs from 0 to {end}"
            )));
        }
        Ok(hosts.into_iter().take(last.saturating_add(1)).skip(first).collect())
    }

    /// The hosts that a name, glob or `~regex` selects. `None` if it matches no group and no host.
    fn matching<'a>(&'a self, name: &'a str) -> Result<Option<HostNames<'a>>, Diagnostic> {
        let regex = name.strip_prefix('~').map(Regex::new).transpose().map_err(|error| {
            let error = error.to_string();
            let reason = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
            Diagnostic::error(format!("`{}` is not a valid regular expression: {reason}", printable(name)))
        })?;
        let (groups, hosts): (Vec<usize>, Vec<&str>) = if regex.is_some() || glob::is_pattern(name) {
            let matches = |text: &str| match &regex {
                Some(regex) => regex.find(text).is_some_and(|found| found.start() == 0),
                None => glob::matches(name, text),
            };
            let groups = (0..self.groups.len()).filter(|&group| matches(self.group_name(group)));
            (groups.collect(), self.hosts.keys().map(String::as_str).filter(|host| matches(host)).collect())
        } else if let Some(group) = self.groups.get_index_of(name) {
            // Ansible takes a name with a dot for a pattern, which matches hosts as well.
            (vec![group], Vec::from_iter((name.contains('.') && self.has_host(name)).then_some(name)))
        } else if self.has_host(name) {
            (vec![], vec![name])
        } else if LOCALHOST.contains(&name) {
            (vec![], vec![LOCALHOST.into_iter().find(|alias| self.has_host(alias)).unwrap_or(name)])
        } else {
            (vec![], vec![])
        };
        let is_known = !groups.is_empty() || !hosts.is_empty();
        Ok(is_known
            .then(|| groups.into_iter().flat_map(|group| self.member_names(group)).chain(hosts).collect()))
    }
}

#[derive(Clone, Copy)]
enum Subscript {
    FromEnd(usize),
    /// The first and the last index, both included.
    Span(usize, usize),
}

/// Takes `[2]`, `[-1]`, `[0:3]` or `[4:]` off a term. Other brackets belong to a glob.
fn split_subscript(term: &str) -> (&str, Option<Subscript>) {
    let split = || {
        let (name, inside) = term.strip_suffix(']')?.rsplit_once('[')?;
        let subscript = match inside.split_once([':', '-']) {
            Some(("", back)) if inside.starts_with('-') => Subscript::FromEnd(back.parse().ok()?),
            Some(("", last)) => Subscript::Span(0, last.parse().ok()?),
            Some((first, "")) => Subscript::Span(first.parse().ok()?, usize::MAX),
            Some((first, last)) => Subscript::Span(first.parse().ok()?, last.parse().ok()?),
            None => Subscript::Span(inside.parse().ok()?, inside.parse().ok()?),
        };
        (!name.is_empty() && !name.starts_with('~')).then_some((name, Some(subscript)))
    };
    split().unwrap_or((term, None))
}
