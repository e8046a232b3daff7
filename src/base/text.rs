//! From a file's bytes to text.

use encoding_rs::{DecoderResult, UTF_8};

use crate::base::diagnostic::{Diagnostic, Origin};

/// The largest file that is read.
pub const MAX_BYTES: usize = 256 << 20;

/// Decodes UTF-8, or UTF-16 that starts with a byte-order mark, and turns every line end into `\n`.
pub fn decode_text(file: &str, bytes: &[u8]) -> Result<String, Diagnostic> {
    let mut decoder = UTF_8.new_decoder();
    let room = decoder.max_utf8_buffer_length_without_replacement(bytes.len());
    let Some(room) = room.filter(|_| bytes.len() <= MAX_BYTES) else {
        return Err(Diagnostic::error(format!("{file} is larger than the limit of {} MiB", MAX_BYTES >> 20)));
    };
    let mut text = String::with_capacity(room);
    let (result, _) = decoder.decode_to_string_without_replacement(bytes, &mut text, true);
    // Files that were joined with `cat` keep a byte-order mark at the start of each part.
    let text = text
        .trim_start_matches('\u{feff}')
        .replace("\r\n", "\n")
        .replace('\r', "\n")
        .replace("\n\u{feff}", "\n");
    // A NUL is valid UTF-8, but no text file holds one.
    match (text.split_once('\0'), result) {
        (None, DecoderResult::InputEmpty) => Ok(text),
        (None, _) => Err(not_text(file, &text)),
        (Some((before, _)), _) => Err(not_text(file, before)),
    }
}

/// `before` is the text up to the first bad byte.
fn not_text(file: &str, before: &str) -> Diagnostic {
    let line = before.matches('\n').count() + 1;
    let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
    Diagnostic::error(format!(
        "{file} is not UTF-8 text: it may be UTF-16 without a byte-order mark, or in another encoding"
    ))
    .at(&Origin { file: file.into(), line, column, ..Origin::default() })
    .help("save it as UTF-8")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn utf16(text: &str) -> [Vec<u8>; 2] {
        [u16::to_le_bytes, u16::to_be_bytes].map(|bytes| text.encode_utf16().flat_map(bytes).collect())
    }

    #[test]
    fn every_way_of_saving_gives_the_same_text() {
        for text in ["a: é\nb: 1\n", "\u{feff}a: é\r\nb: 1\r\n", "a: é\rb: 1\r", "a: é\n\u{feff}b: 1\n"] {
            for bytes in utf16(&format!("\u{feff}{text}")).into_iter().chain([text.into()]) {
                assert_eq!(decode_text("t", &bytes).unwrap(), "a: é\nb: 1\n");
            }
        }
    }

    #[test]
    fn utf16_without_a_byte_order_mark_is_refused_by_name() {
        for bytes in ["a: 1\n", "a: é\n", "é: 1\n"].into_iter().flat_map(utf16) {
            let error = decode_text("site.yaml", &bytes).unwrap_err();
            assert!(error.message.starts_with("site.yaml is not UTF-8"), "{}", error.message);
            assert!(error.message.contains("may be UTF-16 without a byte-order mark"), "{}", error.message);
            assert_eq!(error.help.unwrap(), "save it as UTF-8");
        }
    }

    #[test]
    fn a_bad_byte_is_reported_at_its_line_and_column() {
        let [little_endian, _] = utf16("\u{feff}a: 1\r\nb: caf");
        let cases: [&[u8]; 6] = [
            b"a: 1\nb: caf\xe9\n",
            b"\xef\xbb\xbfa: 1\rb: \xc3\xa9af\xe9\r",
            b"a: 1\nb: caf\xc3",
            b"a: 1\nb: caf\0\n",
            &[&little_endian[..], b"\x00\xd8a\x00"].concat(),
            &[&little_endian[..], b"a"].concat(),
        ];
        for bytes in cases {
            let origin = decode_text("t", bytes).unwrap_err().origin.unwrap();
            assert_eq!((origin.line, origin.column), (2, 7), "{bytes:?}");
        }
    }
}
