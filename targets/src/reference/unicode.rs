//! The UTF encodings as Rust's own library reads them, and Punycode as the `idna` crate does.

use std::fmt::Write;

use bstr::ByteSlice;
use idna::punycode;
use stdfuzz_case::protocol::Request;
use stdfuzz_case::{Observation, Value};

use super::answer::Outcome;

/// Each character, or the bytes that are none.
type Decoded<'a> = Vec<Result<char, &'a [u8]>>;

fn utf8(bytes: &[u8]) -> Decoded<'_> {
    let mut all = Vec::new();
    for chunk in <[u8]>::utf8_chunks(bytes) {
        all.extend(chunk.valid().chars().map(Ok));
        all.extend(Some(chunk.invalid()).filter(|it| !it.is_empty()).map(Err));
    }
    all
}

fn wide(mut bytes: &[u8], width: usize, is_big_endian: bool) -> Decoded<'_> {
    let number = |unit: &[u8]| {
        let add = |sum, &byte| (sum << 8) | u32::from(byte);
        if is_big_endian { unit.iter().fold(0, add) } else { unit.iter().rev().fold(0, add) }
    };
    let mut all = Vec::new();
    while !bytes.is_empty() {
        let mut units = bytes.chunks_exact(width).map(number);
        let (character, length) = match units.next() {
            None => (None, bytes.len()),
            Some(high @ 0xd800..0xdc00) if width == 2 => match units.next() {
                None => (None, bytes.len()),
                Some(low) => {
                    let pair = char::decode_utf16([high as u16, low as u16]).next();
                    pair.and_then(Result::ok).map_or((None, 2), |it| (Some(it), 4))
                }
            },
            Some(unit) => (char::from_u32(unit), width),
        };
        all.push(character.ok_or(&bytes[..length]));
        bytes = &bytes[length..];
    }
    all
}

pub fn read(request: &Request, answer: &mut Observation) -> Outcome {
    let decoded = match request.call.text("utf").unwrap_or("utf-8") {
        "utf-8" => utf8(&request.input),
        name => wide(&request.input, if name.contains("16") { 2 } else { 4 }, name.ends_with("be")),
    };
    let mut text = String::new();
    for item in decoded {
        match (item, request.call.text("handler")) {
            (Ok(character), _) => text.push(character),
            (Err(_), Some("ignore")) => {}
            (Err(_), Some("replace")) => text.push(char::REPLACEMENT_CHARACTER),
            (Err(bytes), Some("backslashreplace")) => {
                bytes.iter().try_for_each(|it| write!(text, "\\x{it:02x}"))?;
            }
            (Err(_), _) => return Err("some bytes are no character".into()),
        }
    }
    answer.value = Value::text(text);
    Ok(())
}

pub fn read_punycode(request: &Request, answer: &mut Observation) -> Outcome {
    let text = Some(request.input.to_str()?).filter(|it| it.is_ascii());
    answer.value = Value::text(text.and_then(punycode::decode_to_string).ok_or("bad Punycode")?);
    Ok(())
}

#[expect(clippy::unnecessary_wraps, reason = "every reference has this signature")]
pub fn write_punycode(request: &Request, answer: &mut Observation) -> Outcome {
    let written = punycode::encode_str(&request.input.to_str_lossy());
    answer.value =
        written.map_or(Value::Unexamined("a text too long for the crate".into()), Value::bytes);
    Ok(())
}
