//! What the reference readers share.

use std::io::Read;

use stdfuzz_case::{Key, Value};

pub type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// The data so far and the error, if reading fails. It stays within `allowance`, as the targets do.
pub fn digest(mut file: impl Read, allowance: &mut u64) -> (Value, std::io::Result<()>) {
    let (mut hasher, mut length, mut buffer) = (crc32fast::Hasher::new(), 0, [0; 16384]);
    let result = loop {
        match file.read(&mut buffer) {
            Ok(read @ 1..) if length <= *allowance => {
                hasher.update(&buffer[..read]);
                length += read as u64;
            }
            other => break other.map(drop),
        }
    };
    let value =
        if length > *allowance { too_large() } else { Value::digest(length, hasher.finalize()) };
    *allowance = allowance.saturating_sub(length);
    (value, result)
}

fn too_large() -> Value {
    Value::Unexamined("the member is larger than the output limit".into())
}

/// The data of a member that declares `size` bytes.
pub fn member_data(file: impl Read, size: u64, allowance: &mut u64) -> Value {
    if size > *allowance {
        return too_large();
    }
    let (value, result) = digest(file, allowance);
    result.map_or_else(Value::refused, |()| value)
}

/// A date, a time or both, with the fields that the worker gives Python's own.
pub fn moment(date: Option<[i64; 3]>, time: Option<([i64; 4], Option<i64>)>) -> Value {
    let date = date.into_iter().flat_map(|it| ["year", "month", "day"].into_iter().zip(it));
    let clock = ["hour", "minute", "second", "microsecond"];
    let numbers = date.chain(time.into_iter().flat_map(|it| clock.into_iter().zip(it.0)));
    let mut fields: Vec<(Key, Value)> =
        numbers.map(|(name, it)| (name.into(), it.into())).collect();
    fields.extend(time.map(|it| ("utcoffset".into(), it.1.map_or(Value::None, Value::from))));
    Value::map(fields)
}
