//! The `plist` crate's view.

use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::time::{SystemTime, UNIX_EPOCH};

use bstr::ByteSlice;
use plist::Value as Plist;
use stdfuzz_case::protocol::Request;
use stdfuzz_case::{Observation, Shape, Value};
use time::OffsetDateTime;

use super::answer::{Outcome, moment};

/// In bytes. The crate reads an object again for each reference to it, which can take for ever.
const MOST_REREAD: usize = 1 << 16;

struct Metered<'a> {
    file: Cursor<&'a [u8]>,
    left: usize,
}

impl Read for Metered<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = (&mut self.file).take(self.left as u64).read(buffer)?;
        self.left -= count;
        Ok(count)
    }
}

impl Seek for Metered<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file.seek(to)
    }
}

pub fn read(request: &Request, answer: &mut Observation) -> Outcome {
    let bytes = &request.input[..];
    // `from_reader` would also take the old ASCII form, which `plistlib` does not read.
    let root = if bytes.starts_with(b"bplist") {
        let mut file = Metered { file: Cursor::new(bytes), left: 16 * bytes.len() + MOST_REREAD };
        let root = Plist::from_reader(&mut file);
        if file.left == 0 {
            answer.value =
                Value::Unexamined("a plist that shares its parts many times over".into());
            return Ok(());
        }
        root
    } else {
        // XML 1.0, section 2.11, asks this of a parser, and the crate's leaves it out.
        Plist::from_reader_xml(&bytes.replace("\r\n", "\n").replace("\r", "\n")[..])
    }?;
    answer.value = Value::build(&root, request.limits.nodes, |_| None, |it| shape(it));
    Ok(())
}

fn shape(node: &Plist) -> Shape<&Plist> {
    Shape::Whole(match node {
        Plist::Array(items) => return Shape::List(items.iter().collect()),
        Plist::Dictionary(it) => {
            return Shape::Map(it.iter().map(|(k, it)| (k.into(), it)).collect());
        }
        Plist::Uid(uid) => {
            let class = ("__class__".into(), Value::text("UID"));
            Value::map(vec![class, ("data".into(), uid.get().into())])
        }
        Plist::Boolean(flag) => Value::Flag(*flag),
        Plist::Data(bytes) => Value::bytes(bytes),
        Plist::String(text) => Value::text(text),
        Plist::Integer(it) => {
            it.as_signed().map_or(it.as_unsigned().unwrap_or(0).into(), Value::from)
        }
        Plist::Real(number) => Value::real(*number),
        Plist::Date(it) => date((*it).into()),
        _ => Value::Unexamined("a kind of value that the reference cannot show".into()),
    })
}

/// To the nearest microsecond, as `datetime` has it.
fn date(time: SystemTime) -> Value {
    let nanos = match time.duration_since(UNIX_EPOCH) {
        Ok(after) => after.as_nanos() as i128,
        Err(before) => -(before.duration().as_nanos() as i128),
    };
    let Ok(it) = OffsetDateTime::from_unix_timestamp_nanos(nanos + 500) else {
        return Value::text("a date after the year 9999, or as long before");
    };
    let [month, day, hour, minute, second] =
        [it.month().into(), it.day(), it.hour(), it.minute(), it.second()].map(i64::from);
    moment(
        Some([it.year().into(), month, day]),
        Some(([hour, minute, second, it.microsecond().into()], None)),
    )
}
