//! The `tar` crate's view, over the Rust decoders.

use std::collections::BTreeMap;
use std::io::{self, BufReader, Read};
use std::path::Path;

use bstr::{BString, ByteSlice};
use stdfuzz_case::protocol::Request;
use stdfuzz_case::{Observation, Value};
use tar::{EntryType, Header};

use super::answer::{Outcome, member_data};
use super::sparse::{self, Sparse};
use crate::codec::Codec;
use crate::tar::{header, kind};

type Records = Vec<(BString, BString)>;
type Fields = Vec<(&'static str, Value)>;

fn unwrapped<'a>(bytes: &'a [u8]) -> io::Result<Box<dyn Read + 'a>> {
    match Codec::of(bytes).filter(|_| !header::looks_like_one(bytes)) {
        Some(codec) => codec.reference_reader(bytes),
        None => Ok(Box::new(bytes)),
    }
}

/// With an allowance in bytes, it reads the files too.
pub fn read(request: &Request, mut allowance: Option<u64>, answer: &mut Observation) -> Outcome {
    let (mut members, facts) = (Vec::new(), &mut answer.notes.facts);
    let mut list = || {
        let mut archive = tar::Archive::new(unwrapped(&request.input)?);
        archive.set_ignore_zeros(request.call.options.contains_key("ignore_zeros"));
        for entry in archive.entries()? {
            let entry = entry?;
            let has = |fact: &str| facts.iter().any(|it| it == fact);
            match entry.header().as_bytes()[header::KIND] {
                _ if has("Solaris header") => {}
                kind::PAX_GLOBAL => {
                    let new: Vec<_> = global_facts(entry).filter(|it| !has(it)).collect();
                    facts.extend(new);
                }
                kind::SOLARIS_PAX => facts.push("Solaris header".into()),
                _ => members.push(member(entry, has("global header"), &mut allowance)),
            }
        }
        Ok(())
    };
    let outcome = list();
    answer.value = Value::record([("members", Value::list(members))]);
    outcome
}

/// That there is such a header, and each field that it may set. The crate does not parse it.
fn global_facts(entry: tar::Entry<impl Read>) -> impl Iterator<Item = String> {
    const MOST: u64 = 1 << 16;
    let (is_long, mut data) = (entry.size() > MOST, Vec::new());
    let is_unread = is_long || entry.take(MOST).read_to_end(&mut data).is_err();
    let keys = ["path", "linkpath", "size", "uid", "gid", "uname", "gname", "mtime"].into_iter();
    let keys = keys.filter(move |it| is_unread || data.contains_str(format!(" {it}=")));
    ["header"].into_iter().chain(keys).map(|it| format!("global {it}"))
}

fn member(
    mut entry: tar::Entry<impl Read>,
    has_globals: bool,
    allowance: &mut Option<u64>,
) -> Value {
    let (header, records) = (entry.header().clone(), records(&mut entry));
    let kind = match header.entry_type() {
        EntryType::Directory => "directory",
        EntryType::Symlink => "symlink",
        EntryType::Link => "hardlink",
        EntryType::Fifo => "fifo",
        EntryType::Char | EntryType::Block => "device",
        _ => "file",
    };
    let mut fields = vec![("name", Value::bytes(entry.path_bytes())), ("kind", Value::text(kind))];
    if kind.ends_with("link") {
        fields.push(("linkname", Value::bytes(entry.link_name_bytes().unwrap_or_default())));
    }
    let own = |(key, value): &(BString, BString)| {
        Some((key.strip_prefix(sparse::PREFIX)?.into(), value.clone()))
    };
    let sparse: Records = records.iter().flatten().filter_map(own).collect();
    let (size, start) = (entry.size(), entry.raw_file_position());
    let mut file = |data: &mut dyn Read, size: u64| {
        let data = allowance.as_mut().map(|it| ("data", member_data(data, size, it)));
        [("size", size.into())].into_iter().chain(data)
    };
    if !sparse.is_empty() && header.entry_type() == EntryType::Regular {
        let mut stored = BufReader::new(entry);
        if let Some(mut sparse) = Sparse::parse(&sparse, &mut stored, size) {
            let size = sparse.size;
            sparse.name.take().into_iter().for_each(|name| fields[0].1 = Value::bytes(name));
            fields.extend(file(&mut sparse.expand(stored), size));
            fields.push(("is_expanded", Value::Flag(true)));
        } else {
            fields.push(("size", Value::Unexamined("a malformed pax sparse member".into())));
        }
    } else if kind == "file" {
        fields.extend(file(&mut entry, size));
    }
    if sparse.is_empty() && !header.entry_type().is_gnu_sparse() {
        fields.push(("offset_data", start.into()));
    }
    fields.extend(attributes(&header, records.as_ref(), has_globals || !sparse.is_empty()));
    Value::record(fields)
}

/// Only those that the crate can read, and that no pax record may stand in for.
fn attributes(header: &Header, records: Option<&Records>, has_more_records: bool) -> Fields {
    let text = |bytes: Option<&[u8]>| Some(Value::text(bytes?.to_str().ok()?));
    let in_header = [
        ("typeflag", Some(header.as_bytes()[header::KIND].into())),
        ("mode", header.mode().ok().map(Value::from)),
        ("uid", header.uid().ok().map(Value::from)),
        ("gid", header.gid().ok().map(Value::from)),
        ("mtime", header.mtime().ok().map(Value::from)),
        ("uname", text(header.username_bytes())),
        ("gname", text(header.groupname_bytes())),
        ("devmajor", header.device_major().ok().flatten().map(Value::from)),
        ("devminor", header.device_minor().ok().flatten().map(Value::from)),
        ("chksum", header.cksum().ok().map(Value::from)),
    ];
    let decode = |(key, value): &(BString, BString)| {
        Some((key.to_str().ok()?.into(), Value::text(value.to_str().ok()?)))
    };
    let decoded = records.and_then(|it| it.iter().map(decode).collect::<Option<BTreeMap<_, _>>>());
    let Some(decoded) = decoded else { return Vec::new() };
    let field = |(name, value): (&'static str, Option<Value>)| match decoded.get(name) {
        Some(text) if name.ends_with("name") => Some((name, text.clone())),
        Some(_) if name.ends_with("id") || name == "mtime" => None,
        _ => Some((name, value?)),
    };
    let mut fields: Fields = in_header.into_iter().filter_map(field).collect();
    fields.extend(
        (!has_more_records).then(|| ("pax_headers", Value::map(decoded.into_iter().collect()))),
    );
    fields
}

/// `None` if some are malformed.
fn records(entry: &mut tar::Entry<impl Read>) -> Option<Records> {
    // On a header that it lists, the crate would read the header's own data.
    if kind::is_extension(entry.header().as_bytes()[header::KIND]) {
        return None;
    }
    let pair = |it: tar::PaxExtension| (it.key_bytes().into(), it.value_bytes().into());
    entry.pax_extensions().ok()?.into_iter().flatten().map(|it| it.ok().map(pair)).collect()
}

pub fn extract(bytes: &[u8], dest: &Path) -> io::Result<()> {
    tar::Archive::new(unwrapped(bytes)?).unpack(dest)
}
