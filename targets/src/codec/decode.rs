//! The Rust decoders, one stream at a time or all of a file's in a row.

use std::io::{self, Chain, Cursor, Read, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};

use bzip2::bufread::BzDecoder;
use flate2::bufread::{DeflateDecoder, GzDecoder, ZlibDecoder};
use lzma_rust2::{Lzma2Reader, LzmaReader, XzReader};
use ruzstd::decoding::{FrameDecoder, StreamingDecoder};

use super::window::lzma_alone;
use super::{Codec, XZ_MAGIC};

const MEMORY_LIMIT_KB: u32 = 256 * 1024;
/// As in the driver, since a raw stream does not say.
const RAW_DICTIONARY_SIZE: u32 = 1 << 20;
/// `lzma-rs` cannot stream, so it gets only what unpacks to less than this.
const MOST_BUFFERED: usize = 1 << 22;

trait Decoder<'a>: Read {
    /// The input after what has been decoded.
    fn rest(&self) -> &'a [u8];
}

macro_rules! decoders {
    ($($decoder:ty => |$it:ident| $rest:expr,)*) => {$(
        impl<'a> Decoder<'a> for $decoder {
            fn rest(&self) -> &'a [u8] {
                let $it = self;
                $rest
            }
        }
    )*};
}

decoders! {
    GzDecoder<&'a [u8]> => |it| it.get_ref(),
    ZlibDecoder<&'a [u8]> => |it| it.get_ref(),
    DeflateDecoder<&'a [u8]> => |it| it.get_ref(),
    BzDecoder<&'a [u8]> => |it| it.get_ref(),
    XzReader<&'a [u8]> => |it| it.inner(),
    LzmaReader<Chain<Cursor<Vec<u8>>, Bytewise<'a>>> => |it| it.inner().get_ref().1.0,
    Lzma2Reader<&'a [u8]> => |it| it.inner(),
    Zstd<'a> => |it| it.0.get_ref(),
}

/// Keeps a decoder that buffers from taking what follows its stream.
struct Bytewise<'a>(&'a [u8]);

impl Read for Bytewise<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (&mut self.0).take(1).read(buffer)
    }
}

/// `ruzstd` computes a frame's checksum, and leaves comparing it to the caller.
struct Zstd<'a>(StreamingDecoder<&'a [u8], FrameDecoder>);

impl Read for Zstd<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(buffer)?;
        let frame = &self.0.decoder;
        let stored = frame.get_checksum_from_data().filter(|_| length == 0 && !buffer.is_empty());
        if stored.is_some() && stored != frame.get_calculated_checksum() {
            return Err(io::Error::other("the frame's checksum is wrong"));
        }
        Ok(length)
    }
}

/// Each stream of a file in turn.
struct Streams<'a> {
    codec: Codec,
    current: Box<dyn Decoder<'a> + 'a>,
}

impl Read for Streams<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let length = self.current.read(buffer)?;
            if length > 0 || buffer.is_empty() {
                return Ok(length);
            }
            match self.codec.after_padding(self.current.rest()) {
                [] => return Ok(0),
                rest if Codec::of(rest) == Some(self.codec) => {
                    self.current = self.codec.decoder(rest)?;
                }
                rest if matches!(self.codec, Codec::Xz | Codec::Lzma) && may_be_lzma(rest) => {
                    return Err(io::Error::other("a stream in another container follows"));
                }
                _ if matches!(self.codec, Codec::Gzip | Codec::Xz | Codec::Zstd) => {
                    return Err(io::Error::other(
                        "the format allows no data after its last stream",
                    ));
                }
                _ => return Err(io::Error::other("other data follows the last stream")),
            }
        }
    }
}

fn may_be_lzma(bytes: &[u8]) -> bool {
    bytes.starts_with(XZ_MAGIC) || (bytes.len() > 13 && lzma_alone(bytes).is_some())
}

struct Capped(Vec<u8>);

impl Write for Capped {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > MOST_BUFFERED {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Codec {
    fn decoder<'a>(self, packed: &'a [u8]) -> io::Result<Box<dyn Decoder<'a> + 'a>> {
        let lzma = |header: Vec<u8>, stream| {
            LzmaReader::new_mem_limit(
                Cursor::new(header).chain(Bytewise(stream)),
                MEMORY_LIMIT_KB,
                None,
            )
        };
        Ok(match self {
            Self::Gzip => Box::new(GzDecoder::new(packed)),
            Self::Zlib => Box::new(ZlibDecoder::new(packed)),
            Self::Deflate => Box::new(DeflateDecoder::new(packed)),
            Self::Bzip2 => Box::new(BzDecoder::new(packed)),
            Self::Xz => Box::new(XzReader::new_mem_limit(packed, false, MEMORY_LIMIT_KB)),
            Self::Lzma => Box::new(lzma(Vec::new(), packed)?),
            Self::Lzma2 => Box::new(Lzma2Reader::new(packed, RAW_DICTIONARY_SIZE, None)),
            Self::ZipLzma => {
                let (header, stream) =
                    packed.split_at_checked(9).ok_or(io::ErrorKind::UnexpectedEof)?;
                // As a `.lzma` header: the properties, then an unknown size.
                Box::new(lzma([&header[4..], &[0xff; 8]].concat(), stream)?)
            }
            Self::Zstd => {
                let frame = self.after_padding(packed);
                let decoder = StreamingDecoder::new_with_max_window_size(frame, 1 << 27);
                Box::new(Zstd(decoder.map_err(io::Error::other)?))
            }
        })
    }

    /// Skips what the format allows between streams.
    fn after_padding(self, mut bytes: &[u8]) -> &[u8] {
        loop {
            bytes = match (self, bytes) {
                (Self::Gzip, [0, rest @ ..]) | (Self::Xz, [0, 0, 0, 0, rest @ ..]) => rest,
                (Self::Zstd, &[0x50..=0x5f, 0x2a, 0x4d, 0x18, a, b, c, d, ref rest @ ..])
                    if let Some(rest) = rest.get(u32::from_le_bytes([a, b, c, d]) as usize..) =>
                {
                    rest
                }
                _ => return bytes,
            };
        }
    }

    /// Reads every stream, if the format has several.
    pub fn reader<'a>(self, packed: &'a [u8]) -> io::Result<Box<dyn Read + 'a>> {
        if packed.is_empty() {
            return Err(io::Error::other("the input is empty"));
        }
        Ok(match self {
            Self::Zstd if self.after_padding(packed).is_empty() => Box::new(io::empty()),
            Self::Zlib | Self::Deflate | Self::ZipLzma => self.decoder(packed)?,
            _ => Box::new(Streams { codec: self, current: self.decoder(packed)? }),
        })
    }

    /// The same, through `lzma-rs` where it applies. It lacks filters, SHA-256, concatenated streams
    /// and a memory limit, so it reads only what `lzma-rust2` has shown to be small and whole.
    pub fn reference_reader<'a>(self, packed: &'a [u8]) -> io::Result<Box<dyn Read + 'a>> {
        if matches!(self, Self::Xz | Self::Lzma) && self.decompress(packed, MOST_BUFFERED).1 {
            let (mut rest, mut plain) = (packed, Capped(Vec::new()));
            let result = match self {
                Self::Xz => lzma_rs::xz_decompress(&mut rest, &mut plain),
                _ => lzma_rs::lzma_decompress(&mut rest, &mut plain),
            };
            if result.is_ok() && rest.is_empty() {
                return Ok(Box::new(Cursor::new(plain.0)));
            }
        }
        self.reader(packed)
    }

    /// As much as decodes, up to `limit` bytes, and whether that is all of it.
    pub fn decompress(self, packed: &[u8], limit: usize) -> (Vec<u8>, bool) {
        let mut plain = Vec::new();
        // A decoder's panic on a mutated stream must not end the campaign.
        let read = || self.reader(packed)?.take(limit as u64).read_to_end(&mut plain);
        let is_whole =
            matches!(catch_unwind(AssertUnwindSafe(read)), Ok(Ok(length)) if length < limit);
        (plain, is_whole)
    }

    /// As much of the first stream as decodes, up to `limit` bytes, and its length if it ends.
    pub fn first_stream(self, packed: &[u8], limit: usize) -> (Vec<u8>, Option<usize>) {
        let mut plain = Vec::new();
        let read = || {
            let mut decoder = self.decoder(packed).ok()?;
            let length = (&mut decoder).take(limit as u64).read_to_end(&mut plain).ok()?;
            (length < limit).then(|| packed.len() - decoder.rest().len())
        };
        let end = catch_unwind(AssertUnwindSafe(read)).ok().flatten();
        (plain, end)
    }
}
