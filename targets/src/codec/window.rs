//! The dictionaries that an input's headers ask for, found in its bytes, wherever they lie.

use bstr::ByteSlice;
use stdfuzz_case::Window;

use super::{Codec, LZMA_PROPERTIES, XZ_MAGIC, ZSTD_MAGIC};

/// The documented default limit of a zstd decoder.
const ORDINARY_ZSTD: u64 = 1 << 27;
/// That of `xz -9`.
const ORDINARY_LZMA: u64 = 1 << 26;
/// liblzma finds a header in more places than these functions do.
const NONE: Window = Window { declared: 0, ordinary: 0, unlisted: Some(("lzma", ORDINARY_LZMA)) };

fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}

fn lzma(properties: &[u8]) -> Option<Window> {
    Some(Window { declared: little_endian(properties.get(1..5)?), ordinary: ORDINARY_LZMA, ..NONE })
}

/// `.lzma` has no magic, and liblzma takes only a round dictionary size for one.
pub(super) fn lzma_alone(stream: &[u8]) -> Option<Window> {
    lzma(stream).filter(|it| it.declared.count_ones() <= 2 || it.declared == u64::from(u32::MAX))
}

/// The first block's header ends in the LZMA2 filter, whose one property is the size.
fn xz(stream: &[u8]) -> Option<Window> {
    let header = stream.get(12..12 + 4 * usize::from(*stream.get(12)?))?;
    let bits = u64::from(*header.get(header.rfind(b"\x21\x01")? + 2)?).min(40);
    let declared = ((2 | bits & 1) << (bits / 2 + 11)).min(u32::MAX.into());
    Some(Window { declared, ordinary: ORDINARY_LZMA, ..NONE })
}

fn zstd(frame: &[u8]) -> Option<Window> {
    let (&flags, rest) = frame.get(4..)?.split_first()?;
    let declared = if !frame.starts_with(ZSTD_MAGIC) {
        // The magic of a format before 0.8, which some builds of libzstd still read.
        ORDINARY_ZSTD
    } else if flags & 0x20 == 0 {
        let base = 1u64 << (10 + (rest.first()? >> 3));
        base + base / 8 * u64::from(rest[0] & 7)
    } else {
        // A single segment's window is its content size, which follows the dictionary's id.
        little_endian(rest.get([0, 1, 2, 4][usize::from(flags & 3)]..)?.get(..1 << (flags >> 6))?)
    };
    Some(Window { declared, ordinary: ORDINARY_ZSTD, ..NONE })
}

fn each<'a>(bytes: &'a [u8], magic: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
    bytes.find_iter(magic).map(|at| &bytes[at..])
}

/// The largest, in a file that may be compressed as a whole.
pub fn window(bytes: &[u8]) -> Window {
    // A later one shows by its usual properties, or by the unknown size that follows its dictionary's.
    let before_size = bytes
        .find_iter(&[0xff; 8])
        .flat_map(|at| [5, 1].map(|back| &bytes[at.saturating_sub(back)..]));
    let usual = each(bytes, &[LZMA_PROPERTIES, 0, 0]);
    let alone = std::iter::once(bytes)
        .chain(usual)
        .chain(before_size.filter(|_| Codec::of(bytes).is_some()));
    (alone.filter_map(lzma_alone))
        .chain(each(bytes, XZ_MAGIC).filter_map(xz))
        .chain(
            bytes
                .find_iter(&ZSTD_MAGIC[1..])
                .filter_map(|at| zstd(bytes.get(at.checked_sub(1)?..)?)),
        )
        .max()
        .unwrap_or(NONE)
}

/// The largest among a zip's members.
pub fn zip_window(bytes: &[u8]) -> Window {
    let of_member = |local: &[u8]| {
        let lengths = little_endian(local.get(26..28)?) + little_endian(local.get(28..30)?);
        match local.get(30 + lengths as usize..)? {
            data @ [_, 0xb5, 0x2f, 0xfd, ..] => zstd(data),
            [_, _, 5, 0, properties @ ..] => lzma(properties),
            _ => None,
        }
    };
    each(bytes, b"PK\x03\x04").filter_map(of_member).max().unwrap_or(NONE)
}
