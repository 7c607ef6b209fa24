//! The `plist` crate's view, as one member for each value. `driver.py` spells them the same way.

use std::io::Cursor;
use std::time::{SystemTime, UNIX_EPOCH};

use bstr::ByteSlice;
use plist::Value;
use stdfuzz_case::{Call, Content, Ending, Exception, Member, MemberKind};

/// A binary plist can name one object many times over, and itself.
const MOST_VALUES: usize = 2000;
const LONGEST_TEXT: usize = 48;

pub fn read(bytes: &[u8], _: &Call, _: Option<u64>) -> (Ending, Vec<Member>) {
    // `Value::from_reader` would also take the old ASCII form, which `plistlib` does not read.
    let parsed = if bytes.starts_with(b"bplist") {
        Value::from_reader(Cursor::new(bytes))
    } else {
        // XML 1.0, section 2.11, asks this of a parser, and the crate's leaves it out.
        Value::from_reader_xml(&bytes.replace("\r\n", "\n").replace("\r", "\n")[..])
    };
    let root = match parsed {
        Ok(root) => root,
        Err(error) => return (Ending::Raised(Exception::refusal(error)), Vec::new()),
    };
    let (mut pending, mut members) = (vec![(0, String::new(), &root)], Vec::new());
    while let Some((depth, key, value)) = pending.pop() {
        let mut member = Member { kind: MemberKind::Value, ..Member::default() };
        member.name = format!("{depth}: {key}{}", spell(value)).into();
        if members.len() == MOST_VALUES {
            let content = Content::Skipped("the values after the first 2000".into());
            members.push(Member { content, ..member });
            break;
        }
        members.push(member);
        match value {
            Value::Array(items) => {
                pending.extend(items.iter().rev().map(|it| (depth + 1, String::new(), it)));
            }
            Value::Dictionary(items) => {
                let mut items: Vec<_> = items.iter().collect();
                items.sort_by_key(|&(key, _)| std::cmp::Reverse(key));
                let entry =
                    |(key, it): (&String, _)| (depth + 1, brief(key.as_bytes()) + " = ", it);
                pending.extend(items.into_iter().map(entry));
            }
            _ => {}
        }
    }
    (Ending::Returned, members)
}

fn brief(bytes: &[u8]) -> String {
    let is_plain =
        bytes.len() <= LONGEST_TEXT && bytes.iter().all(|byte| (b' '..=b'~').contains(byte));
    match str::from_utf8(bytes) {
        Ok(text) if is_plain => format!("'{text}'"),
        _ => format!("of {} bytes with CRC {:08x}", bytes.len(), crc32fast::hash(bytes)),
    }
}

fn spell(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("array of {}", items.len()),
        Value::Dictionary(items) => format!("dict of {}", items.len()),
        Value::Boolean(flag) => flag.to_string(),
        Value::Data(bytes) => format!("data {}", brief(bytes)),
        Value::String(text) => format!("string {}", brief(text.as_bytes())),
        Value::Integer(number) => format!("integer {number}"),
        Value::Uid(uid) => format!("UID {}", uid.get()),
        Value::Real(number) if number.is_nan() => "real NaN".into(),
        Value::Real(number) => format!("real with the bits {:016x}", number.to_bits()),
        Value::Date(date) => {
            let nanos = match SystemTime::from(*date).duration_since(UNIX_EPOCH) {
                Ok(after) => after.as_nanos() as i128,
                Err(before) => -(before.duration().as_nanos() as i128),
            };
            // `datetime` rounds to microseconds.
            format!("date {}", (nanos + 500).div_euclid(1_000_000_000))
        }
        _ => "unknown".into(),
    }
}
