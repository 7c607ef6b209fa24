//! Compression for the writers, and decompression for the lifters and the tar reference.

use std::io::{self, Read, Write};

use lzma_rust2::{LzmaOptions, LzmaReader, LzmaWriter, XzOptions, XzReader, XzWriter};
use serde::{Deserialize, Serialize};

/// The smallest that LZMA allows. A larger one makes each execution slower, on both sides.
const DICTIONARY_SIZE: u32 = 4096;
const MEMORY_LIMIT_KB: u32 = 256 * 1024;
/// lc=3, lp=0, pb=2, as every tool writes.
const LZMA_PROPERTIES: u8 = 0x5d;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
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
}

impl Codec {
    /// The container that `bytes` start with.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        match bytes {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            [b'B', b'Z', b'h', b'1'..=b'9', 0x31 | 0x17, ..] => Some(Self::Bzip2),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Self::Xz),
            [LZMA_PROPERTIES, 0, a, b, c, ..] if [*a, *b, *c] != [0; 3] => Some(Self::Lzma),
            _ => None,
        }
    }

    pub fn compress(self, plain: &[u8]) -> Vec<u8> {
        self.try_compress(plain).expect("writing to memory cannot fail")
    }

    fn try_compress(self, plain: &[u8]) -> io::Result<Vec<u8>> {
        macro_rules! through {
            ($encoder:expr) => {{
                let mut encoder = $encoder;
                encoder.write_all(plain)?;
                encoder.finish()
            }};
        }
        let fast = flate2::Compression::fast();
        let mut lzma = LzmaOptions::with_preset(0);
        lzma.dict_size = DICTIONARY_SIZE;
        match self {
            Self::Gzip => through!(flate2::write::GzEncoder::new(Vec::new(), fast)),
            Self::Deflate => through!(flate2::write::DeflateEncoder::new(Vec::new(), fast)),
            Self::Bzip2 => {
                through!(bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast()))
            }
            Self::Xz => {
                let options = XzOptions { lzma_options: lzma, ..XzOptions::with_preset(0) };
                through!(XzWriter::new(Vec::new(), options)?)
            }
            Self::Lzma => through!(LzmaWriter::new_use_header(Vec::new(), &lzma, None)?),
            Self::ZipLzma => {
                let header = [&[9, 20, 5, 0, LZMA_PROPERTIES][..], &DICTIONARY_SIZE.to_le_bytes()];
                through!(LzmaWriter::new_no_header(header.concat(), &lzma, true)?)
            }
        }
    }

    /// Reads every stream of the container, as CPython does.
    pub fn reader<'a>(self, packed: &'a [u8]) -> io::Result<Box<dyn Read + 'a>> {
        Ok(match self {
            Self::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(packed)),
            Self::Deflate => Box::new(flate2::bufread::DeflateDecoder::new(packed)),
            Self::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(packed)),
            Self::Xz => Box::new(XzReader::new_mem_limit(packed, true, MEMORY_LIMIT_KB)),
            Self::Lzma => Box::new(LzmaReader::new_mem_limit(packed, MEMORY_LIMIT_KB, None)?),
            Self::ZipLzma => {
                let (header, stream) =
                    packed.split_at_checked(9).ok_or(io::ErrorKind::UnexpectedEof)?;
                // As a `.lzma` header: the properties, then an unknown size.
                let container = header[4..].chain(&[0xff; 8][..]).chain(stream);
                Box::new(LzmaReader::new_mem_limit(container, MEMORY_LIMIT_KB, None)?)
            }
        })
    }

    /// As much as decodes, up to `limit` bytes, and whether that is all of it.
    pub fn decompress(self, packed: &[u8], limit: usize) -> (Vec<u8>, bool) {
        let mut plain = Vec::new();
        // A decoder's panic on a mutated stream must not end the campaign.
        let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            self.reader(packed)?.take(limit as u64).read_to_end(&mut plain)
        }));
        let is_whole = matches!(result, Ok(Ok(length)) if length < limit);
        (plain, is_whole)
    }
}
