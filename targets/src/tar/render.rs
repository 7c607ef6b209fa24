//! An archive as Python: each header packed field by field.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::ops::Range;

use bstr::ByteSlice;

use super::model::{Archive, BLOCK, Body, Checksum, Dialect, Entry, PaxRecord, Record, kind};
use super::{describe, header, write};
use crate::python;

/// Each field of a header, and what it holds unless a member says otherwise.
const FIELDS: [(&str, Range<usize>, &[u8]); 15] = [
    ("name", header::NAME, b""),
    ("mode", 100..108, b"0000644"),
    ("uid", 108..116, b"0000000"),
    ("gid", 116..124, b"0000000"),
    ("size", 124..136, b""),
    ("mtime", 136..148, b"00000000000"),
    ("chksum", header::CHECKSUM, b""),
    ("type", 156..157, b""),
    ("link", header::LINK, b""),
    ("magic", header::MAGIC, b"ustar\x0000"),
    ("uname", header::USER, b""),
    ("gname", header::GROUP, b""),
    ("devmajor", 329..337, b""),
    ("devminor", 337..345, b""),
    ("prefix", 345..BLOCK, b""),
];
const RECORD: &str = r#"def record(key, value):
    rest = b" %s=%s\n" % (key, value)
    return b"%d%s" % (len(rest) + len(str(len(rest) + len(str(len(rest))))), rest)
"#;
const LONG_NAMES: &str = r#"    names = (b"path", name), (b"linkpath", link)
    long = b"".join(record(key, it) for key, it in names if len(it) > 100)
    long = long and member(b"pax", b"x", data=long)
"#;

/// Writes calls of `member`, and then a `member` that has only the parameters that they use.
#[derive(Default)]
struct Packer {
    rebase: bool,
    used: BTreeSet<&'static str>,
}

pub fn archive(archive: &Archive, rebase: bool) -> String {
    // Another compressor would make other bytes, and the bug may lie in these.
    if let Some(wrapper) = &archive.wrapper {
        let mut code = format!("# {}, which holds:\n", wrapper.codec);
        for line in describe::archive(archive).iter().take(3) {
            let _ = writeln!(code, "# {:.90}", line.trim());
        }
        return format!("{code}data = {}\n", python::bytes(&write::archive(archive)));
    }
    let mut packer = Packer { rebase, ..Packer::default() };
    let (mut pieces, zeros) = (Vec::new(), |length| (format!("bytes({length})"), String::new()));
    let records = with_long_names(&write::lowered(archive));
    let mut rest = &records[..];
    while let Some(record) = rest.first() {
        let mut taken = 1;
        match record {
            _ if let Some((group, stem, copies)) = (1..=4).find_map(|size| chain(rest, size)) => {
                let stem = format!("{} * n + ", python::factor(&python::bytes(stem)));
                let calls: Vec<_> = group.iter().map(|it| packer.call(it, true, &stem)).collect();
                let all = format!("b\"\".join({} for n in range({copies}))", calls.join(" + "));
                pieces.push((all, String::new()));
                taken = group.len() * copies;
            }
            Record::Entry(it) => pieces.extend(packer.calls(it)),
            Record::Zeros(_) => pieces.push(zeros(write::length(record))),
            Record::Raw(bytes) => pieces.push((python::bytes(bytes), String::new())),
        }
        rest = &rest[taken..];
    }
    let end = write::length(&Record::Zeros(archive.end_blocks));
    pieces.extend((end > 0).then(|| zeros(end)));
    packer.functions() + &python::data(&pieces, archive.cut)
}

/// Takes out each pax header that holds only what the next member's long names would give.
fn with_long_names(records: &[Record]) -> Vec<Record> {
    let mut joined: Vec<Record> = Vec::new();
    for record in records {
        joined.push(record.clone());
        let [.., Record::Entry(first), Record::Entry(next)] = &joined[..] else { continue };
        let Body::Pax(long) = &first.body else { continue };
        let mut whole = (**next).clone();
        for it in long {
            *if it.key == "path" { &mut whole.name } else { &mut whole.link } = it.value.clone();
        }
        let is_same = write::overflow(next).is_empty()
            && write::overflow(&whole) == [(**first).clone()]
            && header::build(&whole, 0) == header::build(next, 0);
        if is_same {
            joined.splice(joined.len() - 2.., [whole.into()]);
        }
    }
    joined
}

/// A first group of `size` members that comes again and again, each time with one more stem
/// before each name.
fn chain(records: &[Record], size: usize) -> Option<(Vec<&Entry>, &[u8], usize)> {
    let entry = |at: usize| match records.get(at)? {
        Record::Entry(it) if it.dialect == Dialect::Ustar && it.checksum == Checksum::Right => {
            let is_odd = it.name.starts_with(b"/") || it.name.contains(&0);
            (it.patches.is_empty() && !is_odd).then_some(&**it)
        }
        _ => None,
    };
    let group: Vec<_> = (0..size).map(entry).collect::<Option<_>>()?;
    let stem = entry(size)?.name.strip_suffix(&group[0].name[..]).filter(|it| !it.is_empty())?;
    let follows = |&at: &usize| {
        entry(at).zip(entry(at - size)).is_some_and(|(it, earlier)| {
            *it == Entry { name: [stem, &earlier.name].concat().into(), ..earlier.clone() }
        })
    };
    let copies = 1 + (size..records.len()).take_while(follows).count() / size;
    (copies > 3).then_some((group, stem, copies))
}

impl Packer {
    fn calls(&mut self, entry: &Entry) -> Vec<(String, String)> {
        let extensions = write::overflow(entry);
        let is_whole = !extensions.is_empty()
            && entry.dialect == Dialect::Ustar
            && entry.patches.range(..header::LINK.end as u16).next().is_none();
        let all = extensions.iter().filter(|_| !is_whole).chain([entry]);
        all.map(|it| (self.call(it, is_whole, ""), kind::words(it.kind).into())).collect()
    }

    /// With `is_whole`, `member` itself adds the header for a long name. `stem` starts the name.
    fn call(&mut self, entry: &Entry, is_whole: bool, stem: &str) -> String {
        let length = write::length(&Record::from(Entry {
            body: entry.body.clone(),
            padding: Some("".into()),
            ..Entry::default()
        })) - BLOCK;
        let block = header::build(entry, length);
        let (mut arguments, mut has_root) = (Vec::new(), false);
        for (field, range, usual) in FIELDS {
            let value = match field {
                "name" if is_whole && entry.name.len() > range.len() => &entry.name[..],
                "link" if is_whole && entry.link.len() > range.len() => &entry.link[..],
                _ => block[range].trim_end_with(|it| it == '\0'),
            };
            let is_usual = match field {
                "name" | "type" => false,
                "size" => entry.padding.is_none() && value == format!("{length:011o}").as_bytes(),
                "chksum" => value == format!("{:06o}\0 ", header::sum(&block)).as_bytes(),
                _ => value == usual,
            };
            let is_path =
                matches!(field, "link" | "prefix") || (field == "name" && block[345] == 0);
            let is_rebased = self.rebase && is_path && value.starts_with(b"/");
            has_root |= is_rebased;
            let text = match field {
                "type" => python::bytes(&block[header::KIND..=header::KIND]),
                "size" | "chksum" if value.is_empty() => python::bytes(b"\0"),
                _ => python::path(value, is_rebased),
            };
            match field {
                "name" => arguments.push(format!("{stem}{text}")),
                "type" => arguments.insert(1, text),
                _ if is_usual => continue,
                _ => arguments.push(format!("{field}={text}")),
            }
            self.used.insert(field);
        }
        // `root` can make any name too long for its field.
        if is_whole || has_root {
            self.used.extend(["long", "record", "link", "data"]);
        }
        let body = self.body(&entry.body);
        if let Some(padding) = &entry.padding {
            return format!(
                "member({}) + {body} + {}",
                arguments.join(", "),
                python::bytes(padding)
            );
        }
        if length > 0 {
            self.used.insert("data");
            arguments.push(format!("data={body}"));
        }
        format!("member({})", arguments.join(", "))
    }

    fn body(&mut self, body: &Body) -> String {
        let is_rebased = |it: &PaxRecord| it.is_path() && it.value.starts_with(b"/");
        match body {
            Body::Data(data) => data.python(),
            Body::Name(name) => python::path(&[name, &b"\0"[..]].concat(), self.rebase),
            Body::Pax(records) if self.rebase && records.iter().any(is_rebased) => {
                self.used.insert("record");
                let record = |it: &PaxRecord| match python::path(&it.value, true) {
                    path if is_rebased(it) => format!("record({}, {path})", python::bytes(&it.key)),
                    _ => python::bytes(&write::pax_record(it)),
                };
                format!(
                    "b\"\".join([{}])",
                    records.iter().map(record).collect::<Vec<_>>().join(", ")
                )
            }
            Body::Pax(_) => python::bytes(&write::body(body)),
        }
    }

    fn functions(&self) -> String {
        let uses = |name| self.used.contains(name);
        let only = |name, text: &'static str| if uses(name) { text } else { "" };
        if !uses("name") {
            return String::new();
        }
        let (mut parameters, mut layout, mut values) = (String::new(), String::new(), Vec::new());
        for (field, range, usual) in FIELDS {
            let length = if uses("data") { r#"b"%011o" % len(data)"# } else { r#"b"0" * 11"# };
            let value = match field {
                "size" => format!("{}{length}", only("size", "size or ")),
                "chksum" => r#"b" " * 8"#.into(),
                _ if uses(field) => field.into(),
                _ if usual.iter().all(|&it| it == b'0') && !usual.is_empty() => {
                    format!("b\"0\" * {}", usual.len())
                }
                _ => python::bytes(usual),
            };
            if uses(field) && !matches!(field, "name" | "type") {
                let _ = write!(parameters, ", {field}={}", python::bytes(usual));
            }
            let _ = write!(layout, "{}{}", range.len(), if value == "b\"\"" { 'x' } else { 's' });
            values.extend((value != "b\"\"").then_some(value));
        }
        let checksum = if uses("chksum") {
            r#"(chksum or b"%06o\0 " % sum(head)).ljust(8, b"\0")"#
        } else {
            r#"b"%06o\0 " % sum(head)"#
        };
        format!(
            "{}def member(name, type{parameters}{}):\n{}    head = struct.pack(\"{}\", {})\n    \
             return {}head[:148] + {checksum} + head[156:]{}\n",
            only("record", RECORD),
            only("data", ", data=b\"\""),
            only("long", LONG_NAMES),
            layout.replace("32x32x8x8x167x", "247x"),
            values.join(", "),
            only("long", "long + "),
            only("data", " + data + bytes(-len(data) % 512)"),
        )
    }
}
