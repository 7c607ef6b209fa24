//! What the engine and the reducer need of a format's input.

use std::any::Any;
use std::collections::BTreeSet;
use std::fmt::Debug;

use bstr::BString;

use stdfuzz_case::Entry;

use crate::Dice;

/// A file as a list of records, in which any field can be wrong.
pub trait Model: Any + Debug + Send + Sync + dyn_clone::DynClone + erased_serde::Serialize {
    fn write(&self) -> Vec<u8>;

    /// The bytes that an honest reader has to process, after decompression. Budgets follow it.
    fn weight(&self) -> u64;

    /// The bytes that [`Model::write`] has to compress.
    fn compressed_on_writing(&self) -> u64 {
        0
    }

    /// One structural move. `donor` is another input of the same format, to splice from.
    fn mutate(&mut self, dice: &mut Dice, donor: &dyn Model);

    /// Whether this entry point is likely to show something on this input.
    fn suits(&self, _: &Entry) -> bool {
        true
    }

    /// Makes one member's data, or one part of a value, large and highly repetitive.
    fn inflate(&mut self, _: &mut Dice) {}

    /// How many records [`Model::repeat_to`] goes through.
    fn repeatable(&self) -> usize;

    /// Repeats those records in their order, or drops the last, until there are `count`.
    fn repeat_to(&mut self, count: usize);

    /// The fields that byte mutators may change. Lengths and checksums follow them.
    fn byte_fields(&mut self) -> Vec<&mut BString>;

    /// Puts `to` into a numeric field that holds `from`, if there is one.
    fn replace_number(&mut self, _from: i64, _to: i64, _: &mut Dice) -> bool {
        false
    }

    /// Makes the checksums right again, after the file was mutated as bytes and lifted.
    fn repair(&mut self) {}

    /// The edits that would make this input simpler, the boldest first.
    fn simplifications(&self) -> Vec<Simplification<'_>>;

    /// What is unusual about this input, for a search that no probe guides.
    fn traits(&self) -> BTreeSet<String> {
        BTreeSet::new()
    }

    /// One line for each record, safe for a terminal.
    fn describe(&self) -> Vec<String>;

    /// Python statements that leave exactly these bytes in `data`. With `rebase`, absolute names
    /// start with the script's `root`.
    fn python(&self, _rebase: bool) -> String {
        format!("data = {}\n", crate::python::bytes(&self.write()))
    }

    /// The same through the library's own writer, where that gives these bytes on every release.
    fn python_by_writer(&self, _rebase: bool) -> Option<String> {
        None
    }

    /// The most folders above its destination that extracting this could reach. Without links,
    /// only one name's own steps count, so all of them are an upper bound.
    fn climb(&self) -> usize {
        steps_up(&self.write())
    }
}

pub fn steps_up(bytes: &[u8]) -> usize {
    bstr::ByteSlice::find_iter(bytes, "..").count()
}

dyn_clone::clone_trait_object!(Model);
erased_serde::serialize_trait_object!(Model);

/// Made on demand, since a large input has many and the reducer tries few.
pub type Simplification<'a> = Box<dyn Fn() -> Box<dyn Model> + 'a>;

/// Collects edits of one model.
pub struct Edits<'a, M> {
    original: &'a M,
    pub list: Vec<Simplification<'a>>,
}

impl<'a, M: Model + Clone> Edits<'a, M> {
    pub fn of(original: &'a M) -> Self {
        Self { original, list: Vec::new() }
    }

    pub fn add(&mut self, edit: impl Fn(&mut M) + 'a) {
        let original = self.original;
        self.list.push(Box::new(move || {
            let mut edited = original.clone();
            edit(&mut edited);
            Box::new(edited)
        }));
    }

    pub fn add_if(&mut self, applies: bool, edit: impl Fn(&mut M) + 'a) {
        if applies {
            self.add(edit);
        }
    }
}

/// The ranges to try removing from a list: halves first, down to every run of three, two and one.
pub fn removals(length: usize) -> Vec<std::ops::Range<usize>> {
    let mut ranges = Vec::new();
    let mut size = length / 2;
    while size > 3 {
        ranges.extend((0..length).step_by(size).map(|start| start..length.min(start + size)));
        size /= 2;
    }
    for size in (1..=length.min(3)).rev() {
        ranges.extend((0..=length - size).rev().map(|start| start..start + size));
    }
    ranges
}

/// What a reference from record `from` to the record `offset` away becomes once `removed` is gone.
pub fn offset_after_removal(from: usize, offset: i16, removed: &std::ops::Range<usize>) -> i16 {
    let moved = |index: usize| index - (index.clamp(removed.start, removed.end) - removed.start);
    (moved(from.saturating_add_signed(offset.into())) as isize - moved(from) as isize) as i16
}

pub fn cycled<T: Clone>(items: &[T], count: usize) -> Vec<T> {
    items.iter().cycle().take(count).cloned().collect()
}

pub fn decode<M: Model + serde::de::DeserializeOwned>(
    value: &ciborium::Value,
) -> Result<Box<dyn Model>, ciborium::value::Error> {
    Ok(Box::new(value.deserialized::<M>()?))
}

pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
