//! Text from an input, made safe to show.

/// Bytes from an input as inert ASCII, safe for a terminal.
pub fn printable(bytes: impl AsRef<[u8]>) -> String {
    shortened(bytes.as_ref(), escape_bytes)
}

/// The same for a name or a message, which is not shown between quotes.
pub fn prose(bytes: impl AsRef<[u8]>) -> String {
    with_plain_quotes(&printable(bytes))
}

/// For text that is [`printable`] already, in which each double quote has a backslash of its own.
pub fn with_plain_quotes(printable: &str) -> String {
    printable.replace("\\\"", "\"")
}

/// As [`printable`] for UTF-8, with the escapes that Python gives to characters.
pub fn printable_text(text: &[u8]) -> String {
    let escape = |it: char| match u32::from(it) {
        ascii @ ..0x80 => escape_bytes(&[ascii as u8]),
        latin @ ..0x100 => format!("\\x{latin:02x}"),
        basic @ ..0x1_0000 => format!("\\u{basic:04x}"),
        other => format!("\\U{other:08x}"),
    };
    shortened(text, |part| {
        let chunks = part.utf8_chunks();
        chunks
            .flat_map(|it| it.valid().chars().map(escape).chain([escape_bytes(it.invalid())]))
            .collect()
    })
}

fn escape_bytes(bytes: &[u8]) -> String {
    bytes.escape_ascii().to_string().replace("\\'", "'")
}

fn shortened(bytes: &[u8], escape: impl Fn(&[u8]) -> String) -> String {
    const SHOWN: usize = 200;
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
    fn only_text_between_quotes_has_its_quotes_escaped() {
        assert_eq!(printable(r#"a = "b\""#), r#"a = \"b\\\""#);
        assert_eq!(super::prose(r#"a = "b\""#), r#"a = "b\\""#);
    }

    #[test]
    fn text_is_escaped_by_its_characters() {
        assert_eq!(super::printable_text("é\n\u{202e}".as_bytes()), r"\xe9\n\u202e");
    }

    #[test]
    fn a_long_name_is_shortened_and_says_so() {
        let shown = printable([b'a'; 5000]);
        assert!(shown.len() < 200 && shown.contains("5000 bytes"));
    }
}
