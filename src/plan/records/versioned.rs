//! JSON that outlives the program that wrote it, and so starts with its format's version.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

#[derive(Serialize)]
struct Versioned<'a, T> {
    format: u32,
    #[serde(flatten)]
    body: &'a T,
}

#[derive(Deserialize)]
struct Version {
    format: u32,
}

pub fn compact(body: &impl Serialize, format: u32) -> String {
    serde_json::to_string(&Versioned { format, body }).unwrap_or_default()
}

pub fn pretty(body: &impl Serialize, format: u32) -> String {
    serde_json::to_string_pretty(&Versioned { format, body }).unwrap_or_default() + "\n"
}

/// Refuses a newer format and a damaged file, each by name.
pub fn parse<T: DeserializeOwned>(file: &str, text: &str, newest: u32) -> Result<T, String> {
    let damaged = |error: serde_json::Error| format!("{file} is damaged: {error}");
    // The version is written first, so a large file need not be read twice.
    let start = text.trim_start().trim_start_matches('{').trim_start();
    if ![": ", ":"].iter().any(|colon| start.starts_with(&format!("\"format\"{colon}{newest},"))) {
        match serde_json::from_str::<Version>(text).map_err(damaged)?.format {
            0 => return Err(format!("{file} is damaged: there is no format 0")),
            format if format > newest => {
                return Err(format!(
                    "{file} has format {format}, from a newer kerntune; this one reads format {newest}. Upgrade it"
                ));
            }
            _ => {}
        }
    }
    serde_json::from_str(text).map_err(damaged)
}

/// FNV-1a: it tells texts apart, and is the same in every release. It is no defence against forgery.
pub fn digest(text: &str) -> String {
    let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    format!("{:016x}", text.bytes().fold(0xcbf2_9ce4_8422_2325, step))
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use crate::plan::records::journal::Header;
    use crate::plan::records::ledger::Ledger;
    use crate::plan::records::saved_plan::SavedPlan;
    use crate::script::step::Step;
    use crate::script::step::run::Ending;

    #[test]
    fn the_records_that_every_release_has_left_still_open() {
        let list = |path: &Path| fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path());
        let read = |path: &Path| fs::read_to_string(path).unwrap();
        let mut journals = 0;
        for release in list(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats")) {
            let ledger = Ledger::parse(&read(&release.join("ledger.json"))).unwrap();
            assert!(ledger.originals.iter().any(|original| original.value.text == "64"));
            assert_eq!(ledger.claims.edits().len(), 1);

            let plan = SavedPlan::parse("plan.json", &read(&release.join("plan.json"))).unwrap();
            assert_eq!((plan.desired[0].owner.as_str(), plan.rollout.per.len()), ("site", 1));

            for path in
                list(&release.join("history")).filter(|path| path.extension() == Some("journal".as_ref()))
            {
                let journal = read(&path);
                assert!(!Header::parse("journal", &journal).unwrap().changes.is_empty());
                for phase in journal.lines().skip(1) {
                    serde_json::from_str::<Vec<Step>>(phase).unwrap();
                }
                assert_eq!(Ending::parse(&read(&path.with_extension("outcome"))), Ending::Applied);
                journals += 1;
            }
        }
        assert!(journals > 0);
    }
}
