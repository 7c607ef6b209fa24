//! The `zip` crate's view.

use std::io::{self, Cursor, Read};
use std::path::Path;

use stdfuzz_case::{Call, Content, Ending, Exception, Member, MemberKind};
use zip::result::ZipResult;
use zip::{CompressionMethod, ZipArchive};

use crate::codec::Codec;
use crate::reference::checksum;

pub fn read(bytes: &[u8], _: &Call, allowance: Option<u64>) -> (Ending, Vec<Member>) {
    let mut members = Vec::new();
    match read_into(bytes, allowance, &mut members) {
        Ok(()) => (Ending::Returned, members),
        Err(error) => (Ending::Raised(Exception::refusal(error)), members),
    }
}

fn read_into(bytes: &[u8], mut allowance: Option<u64>, members: &mut Vec<Member>) -> ZipResult<()> {
    let mut archive = ZipArchive::new(Cursor::new(bytes))?;
    for index in 0..archive.len() {
        let entry = archive.by_index_data(index)?;
        let mut member = Member {
            name: entry.name()?.as_bytes().into(),
            kind: if entry.is_dir() { MemberKind::Directory } else { MemberKind::File },
            size: entry.size().into(),
            raw_name: entry.name_raw().into(),
            ..Member::default()
        };
        let (is_zstd, crc) = (entry.compression() == CompressionMethod::ZSTD, entry.crc32());
        if let Some(allowance) = &mut allowance {
            let size = member.size as u64;
            let content = if is_zstd {
                read_zstd(archive.by_index_raw(index), size, crc, allowance)
            } else {
                archive.by_index(index).map(|file| checksum(file, size, allowance))
            };
            member.content =
                content.unwrap_or_else(|error| Content::Refused(Exception::refusal(error)));
        }
        members.push(member);
    }
    Ok(())
}

/// The crate's own zstd is the C library, which CPython uses too.
fn read_zstd(
    raw: ZipResult<impl Read>,
    size: u64,
    crc: u32,
    allowance: &mut u64,
) -> ZipResult<Content> {
    let mut packed = Vec::new();
    raw?.read_to_end(&mut packed)?;
    match checksum(Codec::Zstd.reader(&packed)?, size, allowance) {
        Content::Read { length, crc: read } if (length, read) != (size, crc) => {
            Err(io::Error::other("the data has another size or checksum").into())
        }
        content => Ok(content),
    }
}

pub fn extract(bytes: &[u8], dest: &Path) -> io::Result<()> {
    Ok(ZipArchive::new(Cursor::new(bytes))?.extract(dest)?)
}
