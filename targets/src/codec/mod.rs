//! Compression for the writers, and decompression for the lifters and the references.

mod decode;
mod window;

use std::cell::RefCell;
use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, Write};
use std::sync::{LazyLock, Mutex};

use lzma_rust2::{Lzma2Options, Lzma2Writer, LzmaOptions, LzmaWriter, XzOptions, XzWriter};
use serde::{Deserialize, Serialize};

pub use window::{window, zip_window};

use crate::data::{BOMB, Data};

/// The smallest that LZMA allows. A larger one makes each execution slower, on both sides.
const DICTIONARY_SIZE: u32 = 4096;
/// lc=3, lp=0, pb=2, as every tool writes.
const LZMA_PROPERTIES: u8 = 0x5d;
const XZ_MAGIC: &[u8] = b"\xfd7zXZ\0";
const ZSTD_MAGIC: &[u8] = b"\x28\xb5\x2f\xfd";

thread_local! {
    /// The hash of the last large input to [`Codec::compress`], and the result.
    static LAST: RefCell<(u64, Vec<u8>)> = RefCell::default();
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Codec {
    Gzip,
    Bzip2,
    Xz,
    /// The `.lzma` container.
    Lzma,
    Deflate,
    /// LZMA behind the header that zip gives it.
    ZipLzma,
    Zlib,
    /// With no container.
    Lzma2,
    Zstd,
}

impl Codec {
    /// The container that `bytes` start with, of those that wrap a tar file.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        match bytes {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            [b'B', b'Z', b'h', b'1'..=b'9', 0x31 | 0x17, ..] => Some(Self::Bzip2),
            _ if bytes.starts_with(XZ_MAGIC) => Some(Self::Xz),
            _ if bytes.starts_with(ZSTD_MAGIC) => Some(Self::Zstd),
            [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            [LZMA_PROPERTIES, 0, a, b, c, ..] if [*a, *b, *c] != [0; 3] => Some(Self::Lzma),
            _ => None,
        }
    }

    /// Whether it compresses several times faster than the others.
    pub fn is_quick(self) -> bool {
        self == Self::Gzip
    }

    /// The last large result is kept, since one input is written several times in a row.
    pub fn compress(self, plain: &[u8]) -> Vec<u8> {
        let compress = || self.try_compress(plain).expect("writing to memory cannot fail");
        if !(1 << 20..1 << 25).contains(&plain.len()) {
            return compress();
        }
        let key = BuildHasherDefault::<DefaultHasher>::default().hash_one((self, plain));
        LAST.with_borrow_mut(|last| {
            if last.0 != key {
                *last = (key, compress());
            }
            last.1.clone()
        })
    }

    /// The search's one large member is compressed once.
    pub fn compress_data(self, data: &Data) -> Vec<u8> {
        static BOMBS: LazyLock<Mutex<HashMap<Codec, Vec<u8>>>> = LazyLock::new(Mutex::default);
        if *data != *BOMB {
            return self.compress(&data.bytes());
        }
        let mut bombs = BOMBS.lock().expect("compressing does not panic");
        bombs.entry(self).or_insert_with(|| self.compress(&data.bytes())).clone()
    }

    fn try_compress(self, plain: &[u8]) -> io::Result<Vec<u8>> {
        macro_rules! through {
            ($encoder:expr) => {{
                let mut encoder = $encoder;
                encoder.write_all(plain)?;
                encoder.finish()
            }};
        }
        // The fastest level leaves a large run of zeros several times longer.
        let level = flate2::Compression::new(if plain.len() > 1 << 20 { 6 } else { 1 });
        let mut lzma = LzmaOptions::with_preset(0);
        lzma.dict_size = DICTIONARY_SIZE;
        match self {
            Self::Gzip => through!(flate2::write::GzEncoder::new(Vec::new(), level)),
            Self::Zlib => through!(flate2::write::ZlibEncoder::new(Vec::new(), level)),
            Self::Deflate => through!(flate2::write::DeflateEncoder::new(Vec::new(), level)),
            Self::Bzip2 => {
                through!(bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast()))
            }
            Self::Xz => {
                let options = XzOptions { lzma_options: lzma, ..XzOptions::with_preset(0) };
                through!(XzWriter::new(Vec::new(), options)?)
            }
            Self::Lzma => through!(LzmaWriter::new_use_header(Vec::new(), &lzma, None)?),
            Self::Lzma2 => {
                let options = Lzma2Options { lzma_options: lzma, ..Lzma2Options::with_preset(0) };
                through!(Lzma2Writer::new(Vec::new(), options))
            }
            Self::ZipLzma => {
                let header = [&[9, 20, 5, 0, LZMA_PROPERTIES][..], &DICTIONARY_SIZE.to_le_bytes()];
                through!(LzmaWriter::new_no_header(header.concat(), &lzma, true)?)
            }
            Self::Zstd => Ok(ruzstd::encoding::compress_to_vec(
                plain,
                ruzstd::encoding::CompressionLevel::Fastest,
            )),
        }
    }
}
