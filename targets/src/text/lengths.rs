//! Binary data gives the length of a part before the part. A reader refuses an edit of one without the other.

use std::ops::{Range, RangeInclusive};

use super::digits;
use super::mutate::Edit;
use crate::Dice;

/// What may lie between a field of several bytes and the part that it measures, such as a type.
const MOST_BETWEEN: usize = 8;
const MOST_LENGTHS: usize = 8;

/// A number that could be the length of a part in which an edit lies.
#[derive(Clone, Debug)]
struct Length {
    field: Range<usize>,
    is_big_endian: bool,
    value: usize,
    /// The bytes of one item, if it counts items.
    step: usize,
}

/// The lengths of one part, and of those that hold it.
#[derive(Clone, Debug)]
pub struct Nest(Vec<Length>);

pub fn is_binary(data: &[u8]) -> bool {
    data.iter().any(|it| it.is_ascii_control() && !it.is_ascii_whitespace())
}

impl Length {
    fn read(data: &[u8], field: Range<usize>, is_big_endian: bool) -> Option<Self> {
        let bytes = data.get(field.clone())?.iter();
        let push = |all, &it| all << 8 | usize::from(it);
        let value = if is_big_endian { bytes.fold(0, push) } else { bytes.rev().fold(0, push) };
        Some(Self { field, is_big_endian, value, step: 1 })
    }

    fn spell(&self, value: usize) -> Vec<u8> {
        let mut bytes = value.to_le_bytes()[..self.field.len()].to_vec();
        if self.is_big_endian {
            bytes.reverse();
        }
        bytes
    }

    fn reaches(&self, end: usize) -> bool {
        end <= self.field.end + self.value + if self.field.len() > 1 { MOST_BETWEEN } else { 0 }
    }

    fn could_cover(&self, edit: &Range<usize>, data: &[u8]) -> bool {
        let Range { start, end } = self.field;
        let is_in_a_word = start > 0
            && data.get(start - 1..=end).is_some_and(|it| it.iter().all(u8::is_ascii_graphic));
        let is_number = if self.field.len() > 1 {
            self.value > 0
        } else {
            !is_in_a_word || end + self.value == data.len()
        };
        is_number && end <= edit.start && self.reaches(edit.end) && start + self.value <= data.len()
    }
}

impl Nest {
    /// Each way in which binary `data` might measure a part that holds `edit`, the outermost first.
    pub fn around(edit: &Range<usize>, data: &[u8]) -> Vec<Self> {
        Self::in_orders(&[true, false], edit, data)
    }

    /// The same, where `is_big_endian` lists the orders of bytes to try.
    pub fn in_orders(is_big_endian: &[bool], edit: &Range<usize>, data: &[u8]) -> Vec<Self> {
        let (mut found, mut at) = (Vec::new(), 0);
        while at < edit.start && found.len() < MOST_LENGTHS {
            let read =
                |size| is_big_endian.iter().map(move |&it| Length::read(data, at..at + size, it));
            // Up to that size, two of the three bytes will do.
            let three = read(3).filter(|it| it.as_ref().is_some_and(|it| it.value > 0xffff));
            let mut numbers = read(4).chain(three).chain(read(2)).chain(read(1)).flatten();
            let length = numbers.find(|it| it.could_cover(edit, data));
            at = length.as_ref().map_or(at + 1, |it| it.field.end);
            found.extend(length);
        }
        let nest = |(at, inner): (usize, &Length)| {
            let mut nest = vec![inner.clone()];
            for it in found[..at].iter().rev() {
                // One byte just before a length is that part's type.
                let is_a_type = it.field.len() == 1 && it.field.end == nest[0].field.start;
                if !is_a_type && it.reaches(inner.field.end + inner.value) {
                    nest.insert(0, it.clone());
                }
            }
            Self(nest)
        };
        found.iter().enumerate().map(nest).collect()
    }

    /// Each number at the end of `data`, or before it, that could count items of `step` bytes, the nearest first.
    pub fn counts(
        data: &[u8],
        is_big_endian: bool,
        values: RangeInclusive<usize>,
        step: usize,
    ) -> impl Iterator<Item = Self> {
        // The low half of a wider number will do.
        let read = move |end: usize| Length::read(data, end - 2..end, is_big_endian);
        let numbers = (2..=data.len()).rev().filter_map(read);
        numbers
            .filter(move |it| values.contains(&it.value))
            .map(move |it| Self(vec![Length { step, ..it }]))
    }

    /// Of its last field.
    pub fn end(&self) -> usize {
        self.0.last().map_or(0, |it| it.field.end)
    }

    /// `data` with each length of one byte in the long form of ASN.1, which has room for any size.
    pub fn widened(&self, data: &[u8]) -> Vec<u8> {
        let mut data = data.to_vec();
        for (at, Length { field, .. }) in self.0.iter().enumerate().rev() {
            if field.len() == 1 {
                let holders = self.0[..at].iter();
                let read = |it: &Length| Length::read(&data, it.field.clone(), it.is_big_endian);
                Self(holders.filter_map(read).collect()).resize(4, &mut data);
                data.splice(field.start..field.start, [0x84, 0, 0, 0]);
            }
        }
        data
    }

    /// Adds `change` bytes to each length that can hold the sum.
    pub fn resize(&self, change: isize, data: &mut [u8]) {
        for length @ Length { field, value, step, .. } in &self.0 {
            let change = change / step.cast_signed();
            let sum = value.checked_add_signed(change).filter(|it| it >> (8 * field.len()) == 0);
            let Some(sum) = sum else { continue };
            data[field.clone()].copy_from_slice(&length.spell(sum));
        }
    }
}

/// One length alone becomes wrong: by a little, or so that it leads back to its own record if it has a sign.
pub fn falsified(data: &[u8], dice: &mut Dice) -> Option<Edit> {
    let at = dice.below(data.len());
    let length = dice.pick_from(Nest::around(&(at..at), data))?.0.pop()?;
    let back = length.field.len() + *dice.pick(&[0, 0, 1, 2, 4, 4, 8]);
    let value = *dice.pick(&[
        0,
        length.value + 1,
        length.value.wrapping_sub(1),
        back.wrapping_neg(),
        back.wrapping_neg(),
    ]);
    Some((length.field.clone(), length.spell(value)))
}

/// Makes some lengths in `child` follow the edit that has made it of `parent`. `roll` lies in `0.0..1.0`.
pub fn follow(parent: &[u8], child: &mut Vec<u8>, roll: f64) {
    let change = child.len().cast_signed() - parent.len().cast_signed();
    if change == 0 {
        return;
    }
    let start = parent.iter().zip(&*child).take_while(|(old, new)| old == new).count();
    let ends = parent[start..].iter().rev().zip(child[start..].iter().rev());
    let end = parent.len() - ends.take_while(|(old, new)| old == new).count();
    // Most digits in a text are no length.
    let (roll, is_for_digits) = ((2.0 * roll).fract(), roll < 0.5);
    let spelled =
        if is_for_digits { digits::lengths_of(&(start..end), parent) } else { Vec::new() };
    if let Some(length) = spelled.get((roll.powi(2) * spelled.len() as f64) as usize) {
        return length.resize(change, child);
    }
    let nests = if is_binary(parent) { Nest::around(&(start..end), parent) } else { Vec::new() };
    // The inner ones are likelier, since a reader checks every length on the way to an edit.
    if let Some(nest) = nests.get((roll.sqrt() * nests.len() as f64) as usize) {
        nest.resize(change, child);
    }
}
