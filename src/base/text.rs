//! From a file's bytes to text.

use crate::base::diagnostic::{Diagnostic, Origin};

/// The largest file that is read.
pub const MAX_BYTES: usize = 256 << 20;

/// A file as people save it (BOM, UTF-16, CRLF) as text with `\n` line ends.
pub fn decode_text(file: &str, bytes: &[u8]) -> Result<String, Diagnostic> {
    if bytes.len() > MAX_BYTES {
        return Err(Diagnostic::error(format!("{file} is larger than the limit of {} MiB", MAX_BYTES >> 20)));
    }
    let text = match bytes {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => Err(String::new()),
        [0xff, 0xfe, ..] | [1..=0x7f, 0, 1..=0x7f, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, 1..=0x7f, 0, 1..=0x7f, ..] => utf16(bytes, u16::from_be_bytes),
        _ => std::str::from_utf8(bytes)
            .map(str::to_owned)
            .map_err(|error| String::from_utf8_lossy(&bytes[..error.valid_up_to()]).into_owned()),
    };
    let text = text.map_err(|before| not_text(file, &before))?;
    if let Some((before, _)) = text.split_once('\0') {
        return Err(not_text(file, before));
    }
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    // Files that were joined with `cat` keep their marks.
    Ok(text.replace("\n\u{feff}", "\n"))
}

/// The error holds the text before the fault.
fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, String> {
    let (pairs, odd) = bytes.as_chunks();
    let mut text = String::new();
    for c in char::decode_utf16(pairs.iter().copied().map(unit)) {
        let Ok(c) = c else { return Err(text) };
        text.push(c);
    }
    if odd.is_empty() { Ok(text) } else { Err(text) }
}

fn not_text(file: &str, before: &str) -> Diagnostic {
    let line = before.matches('\n').count() + 1;
    let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
    Diagnostic::error(format!("{file} is not UTF-8 or UTF-16 text"))
        .at(&Origin { file: file.into(), line, column, ..Origin::default() })
        .help("save it as UTF-8")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_of_saving_gives_the_same_text() {
        for text in ["a: é\nb: 1\n", "\u{feff}a: é\r\nb: 1\r\n", "a: é\rb: 1\r", "a: é\n\u{feff}b: 1\n"] {
            let utf16 = |bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
            for bytes in [text.into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
                assert_eq!(decode_text("t", &bytes).unwrap(), "a: é\nb: 1\n");
            }
        }
    }

    #[test]
    fn another_encoding_is_refused_at_its_first_odd_byte() {
        let origin = decode_text("t", b"a: 1\nb: caf\xe9\n").unwrap_err().origin.unwrap();
        assert_eq!((origin.line, origin.column), (2, 7));
    }
}
