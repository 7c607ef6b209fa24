//! The input models with no records: `bytes`, `text`, and a `value` that goes through routes.

mod digits;
mod grammar;
pub mod layer;
pub mod lengths;
pub mod markup;
mod mutate;
mod number;
pub mod runs;

use std::collections::BTreeSet;

use bstr::{BString, ByteSlice};
use serde::{Deserialize, Serialize};
use stdfuzz_case::{Window, printable};

pub use self::mutate::respelling;
use self::runs::Runs;
use crate::model::{Edits, cycled, removals};
use crate::{Dice, Format, Model, Simplification};

/// In bytes. Each part of such an input can be tried alone.
const SHORT: usize = 24;

pub static TEXT: Format = Format {
    name: "text",
    seed_folders: &[],
    generate: |dice| Box::new(Text { value: mutate::generate(dice) }),
    lift: |bytes| Box::new(Text { value: bytes.into() }),
    decode: crate::model::decode::<Text>,
    window: |_| Window::default(),
    is_opaque: true,
    structure_share: 24,
};

pub static BYTES: Format = Format { name: "bytes", structure_share: 16, ..TEXT };
pub static VALUE: Format = Format { name: "value", is_opaque: false, ..TEXT };

/// Stored in cases: add fields, and never rename one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Text {
    pub value: BString,
}

impl Model for Text {
    fn write(&self) -> Vec<u8> {
        self.value.to_vec()
    }

    fn weight(&self) -> u64 {
        self.value.len() as u64
    }

    fn mutate(&mut self, dice: &mut Dice, donor: &dyn Model) {
        let (text, donor) = (&self.value, &donor.write());
        let edit = match dice.below(8) {
            6 | 7 => grammar::edit(text, dice, donor),
            5 if lengths::is_binary(text) => lengths::falsified(text, dice),
            _ => None,
        };
        let (range, new) = edit.unwrap_or_else(|| mutate::on_tokens(text, dice, donor));
        self.value.splice(range, new);
    }

    fn inflate(&mut self, dice: &mut Dice) {
        mutate::inflate(&mut self.value, dice);
    }

    fn repeatable(&self) -> usize {
        self.value.lines().count().saturating_sub(2)
    }

    /// The lines between the first and the last.
    fn repeat_to(&mut self, count: usize) {
        if let [first, middle @ .., last] =
            &self.value.lines_with_terminator().collect::<Vec<_>>()[..]
        {
            self.value = [first, &cycled(middle, count).concat()[..], last].concat().into();
        }
    }

    fn byte_fields(&mut self) -> Vec<&mut BString> {
        vec![&mut self.value]
    }

    fn replace_number(&mut self, from: i64, to: i64, dice: &mut Dice) -> bool {
        let edit = dice.pick_from(number::replacements(&self.value, from, to));
        edit.map(|(range, new)| drop(self.value.splice(range, new))).is_some()
    }

    fn simplifications(&self) -> Vec<Simplification<'_>> {
        let (mut edits, is_binary) = (Edits::of(self), lengths::is_binary(&self.value));
        let readings = Runs::making_up(&self.value);
        for plainer in readings.iter().flat_map(Runs::plainer) {
            edits.add(move |it| it.value = plainer.write(1.0).into());
        }
        // In a short text, a run may lie behind a length that must shrink with it.
        if readings.last().is_some_and(Runs::is_simple) && (self.value.len() > 512 || !is_binary) {
            return edits.list;
        }
        // A part and its lengths shrink at once. The true ones are mostly the first.
        let measured = if is_binary { removals(self.value.len()) } else { Vec::new() };
        for range in measured.into_iter().take(400).filter(|it| it.start < 256) {
            for nest in lengths::Nest::around(&range, &self.value).into_iter().take(4) {
                let range = range.clone();
                edits.add(move |it| {
                    nest.resize(-range.len().cast_signed(), &mut it.value);
                    it.value.drain(range.clone());
                });
            }
        }
        // What encloses a part may count its items, so both of its ends must go at once.
        let is_short = self.value.len() <= SHORT && (is_binary || !self.value.is_utf8());
        let length = if is_short { self.value.len() } else { 0 };
        for part in (1..length).flat_map(|size| (1..length - size).map(move |at| at..at + size)) {
            edits.add(move |it| it.value = it.value[part.clone()].into());
        }
        let mut start = 0;
        for line in self.value.lines_with_terminator().take(32) {
            edits.add(move |it| drop(it.value.drain(start..start + line.len())));
            start += line.len();
        }
        // Half of a group seldom leaves a text that is still accepted.
        for group in grammar::groups(&self.value).into_iter().rev().take(24) {
            let ([open, close], alone) = (group.ends(), group.outer.clone());
            edits.add(move |it| it.value = it.value[alone.clone()].into());
            edits.add(move |it| drop(it.value.drain(group.outer.clone())));
            edits.add(move |it| {
                it.value.drain(close.clone());
                it.value.drain(open.clone());
            });
        }
        let tokens = mutate::boundaries(&self.value);
        for run in removals(tokens.len() - 1).into_iter().take(400) {
            let range = tokens[run.start]..tokens[run.end];
            edits.add(move |it| drop(it.value.drain(range.clone())));
        }
        for range in removals(self.value.len()).into_iter().take(400) {
            edits.add(move |it| drop(it.value.drain(range.clone())));
        }
        // An attribute or a pair must go whole, wherever it starts.
        for length in (4..=8).filter(|_| tokens.len() <= 64) {
            for run in tokens.windows(length + 1) {
                let range = run[0]..run[length];
                edits.add(move |it| drop(it.value.drain(range.clone())));
            }
        }
        // A name must change in all its places at once.
        let words = self.value.fields_with(|it| !it.is_alphanumeric()).take(64);
        for word in words.filter(|it| *it != b"a").collect::<BTreeSet<_>>() {
            let is_repeated = self.value.find_iter(word).nth(1).is_some();
            edits.add_if(is_repeated, move |it| it.value = it.value.replace(word, "a").into());
        }
        // Many at once, since each edit that succeeds may be a slow run.
        for range in removals(self.value.len()).into_iter().filter(|it| it.len() > 3).take(16) {
            let is_plain = self.value[range.clone()].iter().all(|&it| it == b'a');
            edits.add_if(!is_plain, move |it| it.value[range.clone()].fill(b'a'));
        }
        for (start, end, character) in self.value.char_indices().take(64) {
            edits.add_if(character != 'a', move |it| drop(it.value.splice(start..end, *b"a")));
        }
        edits.list
    }

    fn traits(&self) -> BTreeSet<String> {
        let value = &self.value;
        let facts = [
            (value.starts_with(b"-"), "leading dash"),
            (value.contains(&b'%'), "percent sign"),
            (value.iter().any(u8::is_ascii_control), "control character"),
            (!value.is_ascii(), "not ASCII"),
            (value.find_byteset(" \"&,/:;<=?@\\#[").is_some(), "delimiter"),
        ];
        facts.into_iter().filter(|(holds, _)| *holds).map(|(_, fact)| fact.into()).collect()
    }

    fn describe(&self) -> Vec<String> {
        vec![format!("{:>8}  \"{}\"", 0, printable(&self.value))]
    }
}
