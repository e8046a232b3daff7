//! CPUs that only a host can name. In an import they pass through a profile's variables as a word that stands for them.

use std::fmt;

use super::functions::cpu_list;
use crate::base::cpu_set::CpuSet;

/// Stands around such a word. No file that is read, and no argument, can hold one.
const MARK: char = '\0';

/// A set of CPUs, or the other online CPUs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostCpus {
    pub source: CpuSource,
    pub is_inverted: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CpuSource {
    /// Those of these that are online.
    Listed(CpuSet),
    /// All but the first so many of each socket.
    RestOfSockets(u16),
}

/// How the CPUs are printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CpuForm {
    List,
    Mask,
    Count,
}

impl HostCpus {
    pub fn listed(cpus: CpuSet) -> Self {
        Self { source: CpuSource::Listed(cpus), is_inverted: false }
    }

    pub fn inverted(&self) -> Self {
        Self { is_inverted: !self.is_inverted, ..self.clone() }
    }

    pub fn are_in(text: &str) -> bool {
        text.contains(MARK)
    }

    /// A list as TuneD takes it, or the word for one.
    pub fn from_list(text: &str) -> Option<Self> {
        if Self::are_in(text) {
            Self::from_word(text, CpuForm::List)
        } else {
            cpu_list(text).map(Self::listed)
        }
    }

    /// A mask, or the word for one.
    pub fn from_mask(text: &str) -> Option<Self> {
        if Self::are_in(text) {
            Self::from_word(text, CpuForm::Mask)
        } else {
            CpuSet::from_mask(text).map(Self::listed)
        }
    }

    fn from_word(text: &str, form: CpuForm) -> Option<Self> {
        let (cpus, found) = Self::decode(text.trim().strip_prefix(MARK)?.strip_suffix(MARK)?)?;
        (found == form).then_some(cpus)
    }

    /// The word has no space, comma or colon, at which TuneD splits values.
    pub fn word(&self, form: CpuForm) -> String {
        let source = match &self.source {
            CpuSource::Listed(cpus) => cpus.to_string().replace(',', "+"),
            CpuSource::RestOfSockets(kept) => format!("s{kept}"),
        };
        format!("{MARK}{}/{}/{source}{MARK}", form as usize, self.is_inverted)
    }

    fn decode(word: &str) -> Option<(Self, CpuForm)> {
        let [form, is_inverted, source] = Vec::from_iter(word.split('/'))[..] else { return None };
        let source = match source.strip_prefix('s') {
            Some(kept) => CpuSource::RestOfSockets(kept.parse().ok()?),
            None => CpuSource::Listed(CpuSet::from_list(&source.replace('+', ","))?),
        };
        let form = *[CpuForm::List, CpuForm::Mask, CpuForm::Count].get(form.parse::<usize>().ok()?)?;
        Some((Self { source, is_inverted: is_inverted.parse().ok()? }, form))
    }

    /// The text with each such word replaced.
    pub fn replace_in(text: &str, with: impl Fn(&Self, CpuForm) -> String) -> String {
        let piece = |(at, piece): (usize, &str)| match Self::decode(piece).filter(|_| at % 2 == 1) {
            Some((cpus, form)) => with(&cpus, form),
            None => piece.into(),
        };
        text.split(MARK).enumerate().map(piece).collect()
    }
}

impl fmt::Display for HostCpus {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (&self.source, self.is_inverted) {
            (CpuSource::Listed(cpus), false) => write!(f, "{cpus}"),
            (CpuSource::Listed(cpus), true) => write!(f, "<all but {cpus}>"),
            (CpuSource::RestOfSockets(kept), false) => write!(f, "<all but the first {kept} of each socket>"),
            (CpuSource::RestOfSockets(kept), true) => write!(f, "<the first {kept} of each socket>"),
        }
    }
}
