//! Which files are HTML or XML, by how they start.

use bstr::ByteSlice;

fn starts_with(bytes: &[u8], word: &str) -> bool {
    let text = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes).trim_ascii_start();
    text.get(..word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word.as_bytes()))
}

/// A comment or an XML declaration may come first.
pub fn is_html(bytes: &[u8]) -> bool {
    let start = bytes[..bytes.len().min(256)].to_ascii_lowercase();
    starts_with(bytes, "<html") || (starts_with(bytes, "<") && start.contains_str("<!doctype html"))
}

pub fn is_xml(bytes: &[u8]) -> bool {
    starts_with(bytes, "<?xml") || starts_with(bytes, "<svg")
}
