//! Keeps a CRC-32 right in the mutants of an input that has no model. Otherwise its reader would
//! refuse them all before it looked at what has changed.

use std::collections::HashMap;
use std::ops::Range;

use bstr::ByteSlice;
use stdfuzz_case::Comparison;

/// In a longer one, some part too often has a given CRC by chance.
const LONGEST_INPUT: usize = 1 << 13;
const POLYNOMIAL: u32 = 0xedb8_8320;

pub struct Checksum {
    at: usize,
    encode: fn(u32) -> [u8; 4],
    covered: Range<usize>,
}

impl Checksum {
    fn holds_in(&self, input: &[u8]) -> bool {
        let sum = input.get(self.covered.clone()).map(crc32fast::hash).map(self.encode);
        sum.is_some_and(|it| input.get(self.at..self.at + 4) == Some(&it))
    }
}

/// Those of `input` that its reader has compared and found right.
pub fn find(input: &[u8], logged: &[Comparison]) -> Vec<Checksum> {
    let passed = logged.iter().filter_map(|it| match it {
        &Comparison::Numbers(left, right) if left == right => u32::try_from(left).ok(),
        _ => None,
    });
    let mut found = Vec::new();
    for sum in passed.filter(|&it| it > u16::MAX.into() && input.len() <= LONGEST_INPUT) {
        for encode in [u32::to_le_bytes, u32::to_be_bytes] {
            let Some(at) = input.find(encode(sum)) else { continue };
            found.extend(range_with(input, sum).map(|covered| Checksum { at, encode, covered }));
        }
    }
    found
}

/// A part of `input` whose CRC-32 is `sum`, in one pass.
///
/// The register is linear. So each end asks for one value of it at the start, and the two can be
/// compared once both are shifted back to the input's first byte.
fn range_with(input: &[u8], sum: u32) -> Option<Range<usize>> {
    let shift_back = |it: u32| if it >> 31 == 0 { it << 1 } else { ((it ^ POLYNOMIAL) << 1) | 1 };
    let back_a_byte = |it: u32| (0..8).fold(it, |it, _| shift_back(it));
    // The register's start, its wanted end, each bit of a byte, and the bytes so far.
    let (mut start, mut end, mut bits, mut bytes) = (!0, !sum, [1, 2, 4, 8, 16, 32, 64, 128], 0);
    let mut starts = HashMap::new();
    for (at, byte) in input.iter().enumerate() {
        starts.insert(start ^ bytes, at);
        bytes = (0..8).filter(|it| byte >> it & 1 == 1).fold(bytes, |all, it| all ^ bits[it]);
        (start, end, bits) = (back_a_byte(start), back_a_byte(end), bits.map(back_a_byte));
        if let Some(&first) = starts.get(&(end ^ bytes)) {
            return Some(first..at + 1);
        }
    }
    None
}

/// Those of `checksums` that `parent` has. What lies behind an edit has moved with the end of the input.
pub fn repair(checksums: &[Checksum], parent: &[u8], child: &mut [u8]) {
    let same = parent.iter().zip(&*child).take_while(|(old, new)| old == new).count();
    let length = child.len();
    let moved =
        |at: usize| if at <= same { at } else { (at + length).saturating_sub(parent.len()) };
    let held: Vec<_> = checksums.iter().filter(|it| it.holds_in(parent)).collect();
    // Twice, since one may cover another.
    for Checksum { at, encode, covered } in held.repeat(2) {
        let sum = child.get(moved(covered.start)..moved(covered.end)).map(crc32fast::hash);
        if let Some((sum, field)) = sum.zip(child.get_mut(moved(*at)..moved(*at) + 4)) {
            field.copy_from_slice(&encode(sum));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_checksum_follows_an_edit_of_what_it_covers_on_either_side() {
        let sum = |body: &str| crc32fast::hash(body.as_bytes());
        let behind = |body: &str| [b"<", body.as_bytes(), &sum(body).to_be_bytes(), b">"].concat();
        let before =
            |body: &str| [&b"<"[..], &sum(body).to_le_bytes(), body.as_bytes(), b">"].concat();
        let far = |body: &str| [&sum(body).to_le_bytes()[..], &[0; 20], body.as_bytes()].concat();
        for framed in [&behind as &dyn Fn(&str) -> Vec<u8>, &before, &far] {
            let (parent, passed) = (framed("some data"), i64::from(sum("some data")));
            let checksums = find(&parent, &[Comparison::Numbers(passed, passed)]);
            for word in ["SOME ", "some more ", "s"] {
                let mut child = parent.replace("some ", word);
                repair(&checksums, &parent, &mut child);
                assert_eq!(child, framed(&format!("{word}data")));
            }
        }
    }
}
