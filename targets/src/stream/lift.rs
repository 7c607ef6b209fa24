//! From any bytes to frames that write the same bytes.

use super::layout;
use super::model::{Frame, Stream};
use crate::codec::Codec;
use crate::data::Data;

const MOST_UNPACKED: usize = 1 << 26;
const MOST_HELD: usize = 1 << 20;
const MOST_FRAMES: usize = 4096;
/// Stands in for the size of what is too large to unpack here.
const OVERSIZED: u64 = 1 << 32;

pub fn container_of(codecs: &[Codec], bytes: &[u8]) -> Option<Codec> {
    let is_zlib = matches!(*bytes, [method, flags, ..]
        if method & 0x8f == 8 && u16::from_be_bytes([method, flags]).is_multiple_of(31));
    Codec::of(bytes).or(is_zlib.then_some(Codec::Zlib)).filter(|codec| codecs.contains(codec))
}

pub fn stream(codecs: &[Codec], mut bytes: &[u8]) -> Stream {
    let (mut frames, mut allowance) = (Vec::new(), MOST_UNPACKED);
    while !bytes.is_empty() {
        let usual = frames.is_empty().then(|| codecs[codecs.len() - 1]);
        let Some(codec) = container_of(codecs, bytes).or(usual) else {
            let is_start = |&at: &usize| container_of(codecs, &bytes[at..]).is_some();
            let end = (1..bytes.len()).find(is_start).unwrap_or(bytes.len());
            frames.push(Frame::raw(bytes.split_off(..end).expect("it is within the bytes")));
            continue;
        };
        let limit = if frames.len() < MOST_FRAMES { allowance } else { 0 };
        let (plain, end) = codec.first_stream(bytes, limit);
        allowance -= plain.len();
        let (packed, rest) = bytes.split_at(end.filter(|&end| end > 0).unwrap_or(bytes.len()));
        let data = Some(Data::lifted(&plain)).filter(|data| data.unit.len() <= MOST_HELD);
        let (data, unheld_size) = match data {
            _ if plain.len() == limit => (Data::default(), OVERSIZED),
            Some(data) => (data, 0),
            None => (Data::default(), plain.len() as u64),
        };
        frames.push(Frame {
            codec: Some(codec),
            data,
            unheld_size,
            parts: layout::split(codec, packed),
        });
        bytes = rest;
    }
    Stream { frames, cut: 0 }
}
