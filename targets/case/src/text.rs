//! Text from an input, made safe to show.

/// Bytes from an input as inert ASCII, safe for a terminal.
pub fn printable(bytes: impl AsRef<[u8]>) -> String {
    const SHOWN: usize = 200;
    let bytes = bytes.as_ref();
    let escape = |part: &[u8]| part.escape_ascii().to_string().replace("\\'", "'");
    if bytes.len() <= SHOWN {
        return escape(bytes);
    }
    let (head, tail) = (&bytes[..SHOWN / 2], &bytes[bytes.len() - SHOWN / 4..]);
    format!("{}[...{} bytes in all...]{}", escape(head), bytes.len(), escape(tail))
}

#[cfg(test)]
mod tests {
    use super::printable;

    #[test]
    fn control_characters_and_non_ascii_are_escaped() {
        assert_eq!(printable("a\x1b[2J\n\u{202e}'"), r"a\x1b[2J\n\xe2\x80\xae'");
    }

    #[test]
    fn a_long_name_is_shortened_and_says_so() {
        let shown = printable([b'a'; 5000]);
        assert!(shown.len() < 200 && shown.contains("5000 bytes"));
    }
}
