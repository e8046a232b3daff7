//! A host's bytes as text and back, without loss: an edit must keep a Latin-1 comment as it was.

/// Bytes that are not UTF-8 travel as the private-use characters from here up.
const ESCAPES: u32 = 0x10_fe00;

fn escaped_byte(c: char) -> Option<u8> {
    u32::from(c).checked_sub(ESCAPES).and_then(|byte| u8::try_from(byte).ok()).filter(|byte| !byte.is_ascii())
}

pub fn to_text(bytes: &[u8]) -> String {
    let escape = |byte: &u8| char::from_u32(ESCAPES + u32::from(*byte));
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        if chunk.valid().is_ascii() {
            text.push_str(chunk.valid());
        } else {
            for c in chunk.valid().chars() {
                match escaped_byte(c) {
                    Some(_) => text.extend(c.encode_utf8(&mut [0; 4]).as_bytes().iter().filter_map(escape)),
                    None => text.push(c),
                }
            }
        }
        text.extend(chunk.invalid().iter().filter_map(escape));
    }
    text
}

pub fn from_text(text: &str) -> Vec<u8> {
    if text.is_ascii() {
        return text.into();
    }
    let mut bytes = Vec::with_capacity(text.len());
    for c in text.chars() {
        match escaped_byte(c) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    bytes
}
