//! Moves on the compressed stream around a tar archive.

use super::model::{Archive, Body, Wrapper, kind};
use super::{lift, write};
use crate::Dice;
use crate::codec::Codec;
use crate::data::BOMB;
use crate::stream::gzip_header::GzipHeader;

/// Damage needs the compressed bytes, and nothing charges a move for making them.
const MOST_TO_DAMAGE: u64 = 1 << 16;

pub fn change(archive: &mut Archive, dice: &mut Dice) {
    match archive.wrapper.as_ref().map(|_| dice.below(6)) {
        Some(0) => archive.wrapper = None,
        Some(1 | 2) if write::weight(archive) <= MOST_TO_DAMAGE => damage(archive, dice),
        _ => wrap(archive, dice),
    }
}

pub fn inflate(archive: &mut Archive, dice: &mut Dice) {
    if let Some(entry) =
        dice.pick_from(archive.entries_mut().filter(|it| !kind::is_dataless(it.kind)))
    {
        entry.body = Body::Data(BOMB.clone());
        wrap(archive, dice);
    }
}

/// Cuts the compressed bytes short, or flips one bit of them.
fn damage(archive: &mut Archive, dice: &mut Dice) {
    let mut bytes = write::archive(archive);
    let at = dice.below(bytes.len());
    match bytes.get_mut(at) {
        Some(byte) if dice.one_in(2) => *byte ^= 1 << dice.below(8),
        _ => bytes.truncate(at),
    }
    *archive = lift::archive(&bytes);
}

fn wrap(archive: &mut Archive, dice: &mut Dice) {
    let codec =
        *dice.pick(&[Codec::Gzip, Codec::Gzip, Codec::Bzip2, Codec::Xz, Codec::Lzma, Codec::Zstd]);
    let gzip_header = if codec == Codec::Gzip { GzipHeader::generate(dice) } else { None };
    archive.wrapper = Some(Wrapper { codec, original: None, gzip_header });
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::tar::Entry;

    /// What `change` does to a gzipped file of `length` bytes, over many throws.
    fn changes(length: usize) -> BTreeSet<&'static str> {
        let mut archive = Archive::of([Entry::file("name", "x".repeat(length))]);
        archive.wrapper = Some(Wrapper { codec: Codec::Gzip, original: None, gzip_header: None });
        let before = write::archive(&archive);
        let name_of = |changed: Archive| match &changed.wrapper {
            None if changed.records == archive.records => "unwrapped",
            Some(Wrapper { original: None, .. }) => "wrapped anew",
            _ if write::archive(&changed).len() == before.len() => "flipped",
            _ => "cut",
        };
        (0..60u8)
            .map(|throw| {
                let mut changed = archive.clone();
                change(&mut changed, &mut Dice::new(&[throw, throw, throw / 6, throw]));
                name_of(changed)
            })
            .collect()
    }

    #[test]
    fn a_stream_is_removed_replaced_or_damaged() {
        assert_eq!(changes(4), ["unwrapped", "wrapped anew", "flipped", "cut"].into());
    }

    #[test]
    fn a_large_archive_is_not_compressed_by_a_move() {
        assert_eq!(changes(1 << 17), ["unwrapped", "wrapped anew"].into());
    }
}
