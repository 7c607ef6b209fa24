//! GNU tar's three pax forms of a sparse file, which the `tar` crate does not expand. It follows
//! GNU tar's manual, under "Storing Sparse Files", and takes only what that describes.

use std::io::{self, BufRead, Read};

use bstr::{BString, ByteSlice};

use crate::tar::BLOCK;

pub const PREFIX: &[u8] = b"GNU.sparse.";

pub struct Sparse {
    pub name: Option<BString>,
    pub size: u64,
    /// The offset and the length of each piece of data.
    map: Vec<(u64, u64)>,
}

fn number(text: &[u8]) -> Option<u64> {
    text.to_str().ok().filter(|it| it.bytes().all(|byte| byte.is_ascii_digit()))?.parse().ok()
}

/// The map of form 1.0, which fills whole blocks before the data, and how long it is.
fn leading_map(data: &mut impl BufRead) -> Option<(Vec<u64>, u64)> {
    let mut length = 0;
    let mut next = || {
        let mut line = Vec::new();
        length += data.take(21).read_until(b'\n', &mut line).ok()?;
        number(line.strip_suffix(b"\n")?)
    };
    let numbers = (0..next()?.checked_mul(2)?).map(|_| next()).collect::<Option<_>>()?;
    let padded = length.next_multiple_of(BLOCK);
    data.read_exact(&mut vec![0; padded - length]).ok()?;
    Some((numbers, padded as u64))
}

impl Sparse {
    /// `records` are those with [`PREFIX`], without it, and `data` has `stored` bytes.
    pub fn parse(
        records: &[(BString, BString)],
        data: &mut impl BufRead,
        stored: u64,
    ) -> Option<Self> {
        let (pieces, others): (Vec<_>, Vec<_>) =
            records.iter().partition(|(key, _)| key == "offset" || key == "numbytes");
        let value = |name: &str| others.iter().find(|(key, _)| key == name).map(|it| &it.1);
        let mut keys: Vec<_> = others.iter().map(|(key, _)| key.to_str().unwrap_or("?")).collect();
        keys.sort_unstable();
        let is_paired = |pair: &[&(BString, _)]| matches!(pair, [a, b] if a.0 > b.0);
        let (numbers, map_length) = match keys[..] {
            ["major", "minor", "name", "realsize"]
                if pieces.is_empty() && value("major")? == "1" && value("minor")? == "0" =>
            {
                leading_map(data)?
            }
            ["map", "name", "numblocks", "size"] | ["map", "numblocks", "size"]
                if pieces.is_empty() =>
            {
                (value("map")?.split_str(",").map(number).collect::<Option<_>>()?, 0)
            }
            ["numblocks", "size"] if !pieces.is_empty() && pieces.chunks(2).all(is_paired) => {
                (pieces.iter().map(|it| number(&it.1)).collect::<Option<_>>()?, 0)
            }
            _ => return None,
        };
        let (pairs, []) = numbers.as_chunks::<2>() else { return None };
        let sparse = Self {
            name: value("name").cloned(),
            size: number(value("realsize").or(value("size"))?)?,
            map: pairs.iter().map(|&[offset, length]| (offset, length)).collect(),
        };
        let is_counted = value("numblocks").is_none_or(|it| number(it) == Some(pairs.len() as u64));
        (is_counted && sparse.stored()?.checked_add(map_length)? == stored).then_some(sparse)
    }

    /// The length of its data, if the pieces are in order and within its size.
    fn stored(&self) -> Option<u64> {
        let end = self.map.iter().try_fold(0, |end, &(offset, length)| {
            offset.checked_add(length).filter(|_| offset >= end)
        })?;
        (end <= self.size).then(|| self.map.iter().map(|(_, length)| length).sum())
    }

    pub fn expand(mut self, data: impl Read) -> impl Read {
        self.map.push((self.size, 0));
        self.map.reverse();
        Expanded { pieces: self.map, at: 0, data }
    }
}

struct Expanded<R> {
    /// Those still to come, the next one last.
    pieces: Vec<(u64, u64)>,
    at: u64,
    data: R,
}

impl<R: Read> Read for Expanded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.pieces.pop_if(|(offset, length)| *offset + *length <= self.at).is_some() {}
        let Some(&(offset, length)) = self.pieces.last() else { return Ok(0) };
        let is_hole = self.at < offset;
        let left = if is_hole { offset } else { offset + length } - self.at;
        let count = left.min(buffer.len() as u64) as usize;
        if is_hole {
            buffer[..count].fill(0);
        } else {
            self.data.read_exact(&mut buffer[..count])?;
        }
        self.at += count as u64;
        Ok(count)
    }
}
