//! Wraps a script in markers, so that its output and exit status can be found in a stream.

/// Wraps a script in one compound command, so that the shell runs none of it before it has read all of it.
/// The script is a quoted word for `eval`, so a syntax error cannot end the long-lived shell. LC_ALL=C makes
/// bash read it as bytes.
pub fn frame(script: &[u8], marker: &str) -> Vec<u8> {
    let mut text =
        format!("LC_ALL=C\n{{ echo {marker}:begin; echo {marker}:begin >&2; (eval ' ").into_bytes();
    let mut from = 0;
    for quote in memchr::memchr_iter(b'\'', script) {
        text.extend_from_slice(&script[from..quote]);
        text.extend_from_slice(br"'\''");
        from = quote + 1;
    }
    text.extend_from_slice(&script[from..]);
    text.extend(format!("') </dev/null; echo {marker}:end $?; echo {marker}:end >&2; }}\n").bytes());
    text
}

pub fn new_marker() -> String {
    format!("kerntune-{:032x}", fastrand::u128(..))
}

/// The number on the `MARKER STATUS` line that starts at `at`, once that line is whole.
pub fn status_after(bytes: &[u8], at: usize) -> Option<i32> {
    let line = bytes.get(at..)?;
    let line = &line[..line.iter().take(80).position(|byte| *byte == b'\n')?];
    std::str::from_utf8(line).ok()?.split_once(' ')?.1.trim_end().parse().ok()
}
