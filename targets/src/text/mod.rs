//! The input models with no records: `bytes`, `text`, and a `value` that goes through routes.

mod mutate;

use std::collections::BTreeSet;

use bstr::{BString, ByteSlice};
use serde::{Deserialize, Serialize};
use stdfuzz_case::{Window, printable};

use crate::model::{Edits, cycled, removals};
use crate::{Dice, Format, Model, Simplification};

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
        mutate::text(&mut self.value, dice, &donor.write());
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

    fn simplifications(&self) -> Vec<Simplification<'_>> {
        let mut edits = Edits::of(self);
        let mut start = 0;
        for line in self.value.lines_with_terminator().take(32) {
            edits.add(move |it| drop(it.value.drain(start..start + line.len())));
            start += line.len();
        }
        let tokens = mutate::boundaries(&self.value);
        for run in removals(tokens.len() - 1).into_iter().take(400) {
            let range = tokens[run.start]..tokens[run.end];
            edits.add(move |it| drop(it.value.drain(range.clone())));
        }
        for range in removals(self.value.len()).into_iter().take(400) {
            edits.add(move |it| drop(it.value.drain(range.clone())));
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
            (value.iter().any(|byte| b" \"&,/:;<=?@\\#[".contains(byte)), "delimiter"),
        ];
        facts.into_iter().filter(|(holds, _)| *holds).map(|(_, fact)| fact.into()).collect()
    }

    fn describe(&self) -> Vec<String> {
        vec![format!("{:>8}  \"{}\"", 0, printable(&self.value))]
    }
}
