//! JSON that outlives the program that wrote it, and so starts with its format's version.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::mechanism::MECHANISMS;

#[derive(Serialize)]
struct Versioned<'a, T> {
    format: u32,
    #[serde(flatten)]
    body: &'a T,
}

#[derive(Deserialize)]
struct FormatNumber {
    format: u32,
}

/// The newest format of the ledger, the journal and the saved plan.
pub fn newest_format() -> u32 {
    oldest_format_for(MECHANISMS.iter().map(|mechanism| mechanism.record_format))
}

/// A record is written in the oldest format that can hold all of its contents, so that older releases go on reading
/// what they can.
pub fn oldest_format_for(contents: impl Iterator<Item = u32>) -> u32 {
    contents.fold(1, u32::max)
}

pub fn compact(body: &impl Serialize, format: u32) -> String {
    serde_json::to_string(&Versioned { format, body }).unwrap_or_default()
}

pub fn pretty(body: &impl Serialize, format: u32) -> String {
    serde_json::to_string_pretty(&Versioned { format, body }).unwrap_or_default() + "\n"
}

fn too_new(file: &str, format: u32, newest: u32) -> String {
    format!(
        "{file} has format {format}, from a newer kerntune; this one reads up to format {newest}. Upgrade it"
    )
}

/// Fails if the start of a ledger or a journal gives a newer format. The rest of the text may be missing.
pub fn refuse_newer(file: &str, start: &str) -> Result<(), String> {
    let after_key = start.trim_start().trim_start_matches('{').trim_start().strip_prefix("\"format\":");
    match after_key.and_then(|rest| rest.split([',', '}']).next()?.trim().parse().ok()) {
        Some(format) if format > newest_format() => Err(too_new(file, format, newest_format())),
        _ => Ok(()),
    }
}

fn damaged(file: &str, error: &serde_json::Error) -> String {
    format!("{file} is damaged: {error}")
}

/// The format of a text, unless it is newer than `newest`.
pub fn format_of(file: &str, text: &str, newest: u32) -> Result<u32, String> {
    // The version is written first, so a large file need not be read twice.
    let start = text.trim_start().trim_start_matches('{').trim_start();
    let starts_with_format = |format: &u32| {
        [": ", ":"].iter().any(|colon| start.starts_with(&format!("\"format\"{colon}{format},")))
    };
    if let Some(format) = (1..=newest).find(starts_with_format) {
        return Ok(format);
    }
    match serde_json::from_str::<FormatNumber>(text).map_err(|error| damaged(file, &error))?.format {
        0 => Err(format!("{file} is damaged: there is no format 0")),
        format if format > newest => Err(too_new(file, format, newest)),
        format => Ok(format),
    }
}

/// Refuses a newer format and a damaged file, each by name.
pub fn parse<T: DeserializeOwned>(file: &str, text: &str, newest: u32) -> Result<T, String> {
    format_of(file, text, newest)?;
    serde_json::from_str(text).map_err(|error| damaged(file, &error))
}

/// FNV-1a: it tells texts apart, and is the same in every release. It is no defence against forgery.
pub fn digest(text: &str) -> String {
    let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    format!("{:016x}", text.bytes().fold(0xcbf2_9ce4_8422_2325, step))
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::{Path, PathBuf};

    use serde_json::Value;

    use crate::mechanism::LiveStep;
    use crate::plan::records::journal::{Header, Replanned, Surveyed};
    use crate::plan::records::ledger::Ledger;
    use crate::plan::records::saved_plan::SavedPlan;
    use crate::script::step::Step;

    fn files_below(path: &Path) -> Vec<PathBuf> {
        let Ok(entries) = fs::read_dir(path) else { return vec![path.into()] };
        entries.flat_map(|entry| files_below(&entry.unwrap().path())).collect()
    }

    fn phase_again(line: &str) -> String {
        if line.starts_with('{') {
            return match serde_json::from_str::<Surveyed>(line) {
                Ok(surveyed) => surveyed.line(),
                Err(_) => serde_json::from_str::<Replanned>(line).unwrap().line(),
            };
        }
        match serde_json::from_str::<Vec<Step>>(line) {
            Ok(steps) => serde_json::to_string(&steps).unwrap(),
            Err(_) => serde_json::to_string(&serde_json::from_str::<Vec<LiveStep>>(line).unwrap()).unwrap(),
        }
    }

    /// Whether `again` has all that `kept` has. It may have gained keys.
    fn holds(again: &Value, kept: &Value) -> bool {
        match (again, kept) {
            (Value::Object(again), Value::Object(kept)) => {
                let is_kept =
                    |(key, kept): (&String, &Value)| again.get(key).is_some_and(|it| holds(it, kept));
                kept.iter().all(is_kept)
            }
            (Value::Array(again), Value::Array(kept)) => {
                again.len() == kept.len() && again.iter().zip(kept).all(|(again, kept)| holds(again, kept))
            }
            _ => again == kept,
        }
    }

    #[test]
    fn every_kept_record_opens_and_loses_nothing_when_it_is_written_again() {
        let mut pairs = vec![];
        for path in files_below(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats")) {
            let (name, text) = (path.to_str().unwrap(), fs::read_to_string(&path).unwrap_or_default());
            let mut compare =
                |kept: &str, again: String| pairs.push((name.to_owned(), kept.to_owned(), again));
            if name.ends_with("/ledger.json") {
                compare(&text, Ledger::parse(&text).unwrap().text().unwrap());
            } else if name.ends_with("/plan.json") {
                compare(&text, SavedPlan::parse(name, &text).unwrap().text());
            } else if name.ends_with(".journal") {
                Header::parse(name, &text).unwrap();
                // Later lines may replace some of the header's changes, so it is read again alone.
                let header = text.lines().next().unwrap();
                compare(header, Header::parse(name, header).unwrap().line());
                text.lines().skip(1).for_each(|phase| compare(phase, phase_again(phase)));
            }
        }
        assert!(pairs.len() > 20);
        for (name, kept, again) in pairs {
            let [kept, again] = [kept, again].map(|text| serde_json::from_str::<Value>(&text).unwrap());
            assert!(holds(&again, &kept), "{name}: {kept} became {again}");
        }
    }
}
