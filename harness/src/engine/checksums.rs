//! Keeps a CRC-32 right in the mutants of an input that has no model. Otherwise its reader would
//! refuse them all before it looked at what has changed.

use std::ops::Range;

use bstr::ByteSlice;
use stdfuzz_case::Comparison;

/// The most bytes between a checksum and what it covers.
const FARTHEST: usize = 8;
const LONGEST_INPUT: usize = 4096;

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
            let ends = at.saturating_sub(FARTHEST)..=at;
            let before = ends.flat_map(|end| (0..end).map(move |start| start..end));
            let starts = at + 4..=at + 4 + FARTHEST;
            let after = starts.flat_map(|start| (start..=input.len()).map(move |end| start..end));
            let covered = before.chain(after).find(|it| crc32fast::hash(&input[it.clone()]) == sum);
            found.extend(covered.map(|covered| Checksum { at, encode, covered }));
        }
    }
    // One may cover another.
    found.sort_by_key(|it| it.covered.len());
    found
}

/// Those of `checksums` that `parent` has. What lies behind an edit has moved with the end of the input.
pub fn repair(checksums: &[Checksum], parent: &[u8], child: &mut [u8]) {
    let same = parent.iter().zip(&*child).take_while(|(old, new)| old == new).count();
    let length = child.len();
    let moved =
        |at: usize| if at <= same { at } else { (at + length).saturating_sub(parent.len()) };
    for Checksum { at, encode, covered } in checksums.iter().filter(|it| it.holds_in(parent)) {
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
        for framed in [&behind as &dyn Fn(&str) -> Vec<u8>, &before] {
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
