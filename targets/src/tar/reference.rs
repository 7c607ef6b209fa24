//! The `tar` crate's view, over the Rust decoders.

use std::io::{self, BufReader, Read};
use std::path::Path;

use bstr::BString;
use stdfuzz_case::{Call, Content, Ending, Exception, Member, MemberKind};
use tar::EntryType;

use super::header;
use super::model::kind;
use super::sparse::{self, Sparse};
use crate::codec::Codec;
use crate::reference::checksum;

fn unwrapped<'a>(bytes: &'a [u8]) -> io::Result<Box<dyn Read + 'a>> {
    match Codec::of(bytes).filter(|_| !header::looks_like_one(bytes)) {
        Some(codec) => codec.reference_reader(bytes),
        None => Ok(Box::new(bytes)),
    }
}

pub fn read(bytes: &[u8], call: &Call, allowance: Option<u64>) -> (Ending, Vec<Member>) {
    let mut members = Vec::new();
    let ignore_zeros = call.options.contains_key("ignore_zeros");
    match read_into(bytes, ignore_zeros, allowance, &mut members) {
        Ok(()) => (Ending::Returned, members),
        Err(error) => (Ending::Raised(Exception::refusal(error)), members),
    }
}

fn read_into(
    bytes: &[u8],
    ignore_zeros: bool,
    mut allowance: Option<u64>,
    members: &mut Vec<Member>,
) -> io::Result<()> {
    let mut archive = tar::Archive::new(unwrapped(bytes)?);
    archive.set_ignore_zeros(ignore_zeros);
    for entry in archive.entries()? {
        let mut entry = entry?;
        let entry_type = entry.header().entry_type();
        let kind = match entry_type {
            EntryType::Directory => MemberKind::Directory,
            EntryType::Symlink => MemberKind::Symlink,
            EntryType::Link => MemberKind::Hardlink,
            EntryType::Fifo => MemberKind::Fifo,
            EntryType::Char | EntryType::Block => MemberKind::Device,
            _ => MemberKind::File,
        };
        let mut member = Member {
            name: entry.path_bytes()[..].into(),
            raw_name: entry.path_bytes()[..].into(),
            kind,
            link: entry.link_name_bytes().unwrap_or_default()[..].into(),
            size: entry.size().into(),
            notes: vec![kind::words(entry.header().as_bytes()[header::KIND]).into()],
            ..Member::default()
        };
        let records = sparse_records(&mut entry);
        let mut read = |data: &mut dyn Read, size: i128| match &mut allowance {
            Some(allowance) if kind == MemberKind::File => checksum(data, size as u64, allowance),
            _ => Content::Unread,
        };
        if records.is_empty() || entry_type != EntryType::Regular {
            member.content = read(&mut entry, member.size);
        } else {
            let mut stored = BufReader::new(entry);
            member.content = match Sparse::parse(&records, &mut stored, member.size as u64) {
                Some(mut sparse) => {
                    member.name = sparse.name.take().unwrap_or(member.name);
                    member.size = sparse.size.into();
                    member.notes.push("expanded".into());
                    read(&mut sparse.expand(stored), member.size)
                }
                None => Content::Skipped("a malformed pax sparse member".into()),
            };
        }
        members.push(member);
    }
    Ok(())
}

fn sparse_records(entry: &mut tar::Entry<impl Read>) -> Vec<(BString, BString)> {
    // On a header that it lists, the crate would read the header's own data.
    if kind::is_extension(entry.header().as_bytes()[header::KIND]) {
        return Vec::new();
    }
    let records = entry.pax_extensions().ok().flatten().into_iter().flatten().map_while(Result::ok);
    let own = |it: tar::PaxExtension| {
        Some((it.key_bytes().strip_prefix(sparse::PREFIX)?.into(), it.value_bytes().into()))
    };
    records.filter_map(own).collect()
}

pub fn extract(bytes: &[u8], dest: &Path) -> io::Result<()> {
    tar::Archive::new(unwrapped(bytes)?).unpack(dest)
}
