//! The `httparse` crate's view of a response, with the body framed as in RFC 9112, section 6.3.

use bstr::ByteSlice;
use httparse::{Header, Status, parse_chunk_size};
use stdfuzz_case::protocol::Request;
use stdfuzz_case::{Observation, Value};

use super::answer::Outcome;
use super::syntax::parse_response;

/// The first response that is not `100 Continue`.
pub fn read(request: &Request, answer: &mut Observation) -> Outcome {
    let mut rest = &request.input[..];
    let (status, headers) = loop {
        let (status, headers, end) = parse_response(rest)?;
        rest = &rest[end..];
        if status != 100 {
            break (status, headers);
        }
    };
    let header = |it: &Header| {
        let words = it.value.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
        Value::record([
            ("name", Value::bytes(it.name)),
            ("value", Value::bytes(bstr::join(" ", words))),
        ])
    };
    answer.value = Value::record([
        ("status", status.into()),
        ("headers", Value::list(headers.iter().map(header))),
        ("body", body(status, &headers, rest).map_or_else(Value::refused, Value::bytes)),
    ]);
    Ok(())
}

fn body(status: u16, headers: &[Header], rest: &[u8]) -> Outcome<Vec<u8>> {
    let values = |name: &str| -> Vec<&[u8]> {
        let named = headers.iter().filter(|it| it.name.eq_ignore_ascii_case(name));
        named.flat_map(|it| it.value.split_str(",")).map(<[u8]>::trim_ascii).collect()
    };
    match (values("transfer-encoding").last(), &values("content-length")[..]) {
        _ if matches!(status, 100..200 | 204 | 304) => Ok(Vec::new()),
        (Some(coding), _) if coding.eq_ignore_ascii_case(b"chunked") => chunks(rest),
        (Some(_), _) | (None, []) => Ok(rest.into()),
        (None, [length, others @ ..]) => {
            if others.iter().any(|it| it != length) || !length.iter().all(u8::is_ascii_digit) {
                return Err("the Content-Length is invalid".into());
            }
            Ok(rest.get(..length.to_str()?.parse()?).ok_or("the body is cut short")?.into())
        }
    }
}

fn chunks(mut rest: &[u8]) -> Outcome<Vec<u8>> {
    let mut body = Vec::new();
    loop {
        let Ok(Status::Complete((start, size))) = parse_chunk_size(rest) else {
            return Err("a chunk has no valid size".into());
        };
        if size == 0 {
            return Ok(body);
        }
        let (chunk, after) =
            rest[start..].split_at_checked(size as usize).ok_or("a chunk is cut short")?;
        body.extend(chunk);
        rest = after.strip_prefix(b"\r\n").ok_or("a chunk does not end its line")?;
    }
}
