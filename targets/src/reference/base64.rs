//! The `data-encoding` and `quoted_printable` crates' views. An option names the alphabet.

use data_encoding::{BASE32, BASE32HEX, BASE64, BASE64_NOPAD, BASE64URL, Encoding, HEXUPPER};
use quoted_printable::ParseMode;
use stdfuzz_case::protocol::Request;
use stdfuzz_case::{Argument, Observation, Value};

use super::answer::Outcome;

fn encoding(request: &Request) -> Encoding {
    let is_given = |start: &str| {
        let mut values = request.arguments.iter().map(|(_, value)| value);
        values.any(|it| matches!(it, Argument::Text(text) if text.starts_with(start)))
    };
    let alphabets = [
        ("-_", BASE64URL),
        ("urlsafe", BASE64URL),
        ("b32hex", BASE32HEX),
        ("b32", BASE32),
        ("b16", HEXUPPER),
    ];
    alphabets.into_iter().find(|it| is_given(it.0)).map_or(BASE64, |it| it.1)
}

/// RFC 4648, section 3.5, lets a reader ignore the bits that are left over.
fn decode(encoding: &Encoding, text: &[u8]) -> Outcome<Value> {
    let mut specification = encoding.specification();
    specification.check_trailing_bits = false;
    Ok(Value::bytes(specification.encoding()?.decode(text)?))
}

pub fn read(request: &Request, answer: &mut Observation) -> Outcome {
    let folds = request.call.options.contains_key("casefold");
    let text = if folds { request.input.to_ascii_uppercase() } else { request.input.to_vec() };
    // The crate reads several padded texts in a row as one.
    if text.windows(2).any(|it| it[0] == b'=' && it[1] != b'=') {
        return Err("there is data after the padding".into());
    }
    answer.value = decode(&encoding(request), &text)?;
    Ok(())
}

/// What is not in the alphabet is passed over, as is padding before the end: RFC 4648, section 3.3.
pub fn read_leniently(request: &Request, answer: &mut Observation) -> Outcome {
    let is_url = encoding(request) == BASE64URL;
    let (mut digits, mut padding) = (Vec::new(), 0);
    for &byte in request.input.iter() {
        digits.push(match byte {
            b'-' if is_url => b'+',
            b'_' if is_url => b'/',
            _ if byte.is_ascii_alphanumeric() || b"+/".contains(&byte) => byte,
            _ => {
                padding += usize::from(byte == b'=');
                continue;
            }
        });
        padding = 0;
    }
    if digits.len() + padding < digits.len().next_multiple_of(4) {
        return Err("padding is missing".into());
    }
    answer.value = decode(&BASE64_NOPAD, &digits)?;
    Ok(())
}

#[expect(clippy::unnecessary_wraps, reason = "every reference has this signature")]
pub fn write(request: &Request, answer: &mut Observation) -> Outcome {
    answer.value = Value::bytes(encoding(request).encode(&request.input));
    Ok(())
}

pub fn read_quoted(request: &Request, answer: &mut Observation) -> Outcome {
    answer.value = Value::bytes(quoted_printable::decode(&request.input, ParseMode::Strict)?);
    Ok(())
}
