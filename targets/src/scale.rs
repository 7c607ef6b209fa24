//! The same input at other sizes, for finding work that outgrows it.

use std::any::Any;

use crate::model::cycled;
use crate::text::Text;
pub use crate::text::runs::Runs;
use crate::{Dice, Model};

/// What a field keeps at each end when its middle is resized.
const MARGIN: usize = 16;
const UNIT: usize = 12;
const SMALLEST_FIELD: usize = 256;
/// In bytes. With two for each level, frames of 36 bytes overflow a stack of 8 MiB.
const DEEPEST_NEST: usize = 480 << 10;
const FEWEST_RECORDS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Part {
    #[strum(to_string = "its records")]
    Records,
    /// By its place in [`Model::byte_fields`].
    #[strum(to_string = "one field")]
    Field(usize),
    /// All the long ones.
    #[strum(to_string = "its long parts")]
    Fields,
    /// Those of a text that is mostly runs, by the place in [`Runs::making_up`].
    #[strum(to_string = "its long parts")]
    Runs(usize),
}

fn runs_of(input: &dyn Model) -> Vec<Runs> {
    let text = (input as &dyn Any).downcast_ref::<Text>();
    text.map(|it| Runs::making_up(&it.value)).unwrap_or_default()
}

/// The parts that are large enough to be why `input` is slow, the likeliest first.
pub fn suspect_parts(input: &(dyn Model + 'static)) -> Vec<Part> {
    if let readings @ 1.. = runs_of(input).len() {
        return (0..readings).map(Part::Runs).collect();
    }
    let mut copy = dyn_clone::clone_box(input);
    let mut fields: Vec<_> = copy.byte_fields().iter().map(|it| it.len()).zip(0..).collect();
    fields.retain(|&(length, _)| length >= SMALLEST_FIELD);
    fields.sort_by_key(|&(length, _)| std::cmp::Reverse(length));
    let records = (input.repeatable() >= FEWEST_RECORDS).then_some(Part::Records);
    let longest = fields.iter().take(2).map(|&(_, index)| Part::Field(index));
    let mut parts: Vec<_> = longest.chain((fields.len() > 1).then_some(Part::Fields)).collect();
    let is_one_vast = fields.first().is_some_and(|&(length, _)| 8 * length as u64 > input.weight());
    let at = if is_one_vast { parts.len() } else { 0 };
    parts.splice(at..at, records);
    parts
}

pub(crate) fn scaled(input: &(dyn Model + 'static), part: Part, factor: f64) -> Box<dyn Model> {
    if let Part::Runs(reading) = part {
        return Box::new(Text { value: runs_of(input)[reading].write(factor).into() });
    }
    let mut input = dyn_clone::clone_box(input);
    let times = |count: usize| (count as f64 * factor).round() as usize;
    if let Part::Records = part {
        input.repeat_to(times(input.repeatable()));
        return input;
    }
    for (index, field) in input.byte_fields().into_iter().enumerate() {
        if field.len() >= SMALLEST_FIELD && !matches!(part, Part::Field(only) if only != index) {
            // In whole units, so that a repeated piece of up to four bytes is never cut in two.
            let middle = MARGIN..MARGIN + (field.len() - 2 * MARGIN) / UNIT * UNIT;
            let resized = cycled(&field[middle.clone()], times(middle.len() / UNIT) * UNIT);
            field.splice(middle, resized);
        }
    }
    input
}

/// With three more copies of a piece of its longest field, at each of a few places.
pub fn lengthened(input: &(dyn Model + 'static)) -> impl Iterator<Item = Box<dyn Model>> {
    [4, 6, 2, 7, 5, 3, 1, 8, 0].into_iter().filter_map(|eighths| {
        let mut input = dyn_clone::clone_box(input);
        let field = input.byte_fields().into_iter().max_by_key(|it| it.len())?;
        let start = field.len().checked_sub(UNIT)? * eighths / 8;
        let copies = field[start..start + UNIT].repeat(3);
        field.splice(start..start, copies);
        Some(input)
    })
}

/// Of the lines of a text, or of any other part.
pub fn add_copies(input: &mut dyn Model, more: usize, dice: &mut Dice) {
    if input.repeatable() > 0 && dice.one_in(2) {
        input.repeat_to(input.repeatable() + more);
    } else if let Some(text) = (input as &mut dyn Any).downcast_mut::<Text>() {
        text.value = Runs::chosen(&text.value, dice).write((1 + more) as f64).into();
    }
}

/// Repeats the records, a piece of one field, or any parts of a text, until the input has grown by about `bytes`.
pub fn pump(input: &mut dyn Model, bytes: usize, dice: &mut Dice) {
    if let Some(text) = (input as &mut dyn Any).downcast_mut::<Text>() {
        let (runs, bytes) = if dice.one_in(16) {
            (Runs::nest(&text.value, dice), DEEPEST_NEST)
        } else {
            (Runs::chosen(&text.value, dice), bytes / dice.pick(&[2, 8, 8, 32]))
        };
        text.value = runs.write(bytes as f64 / runs.repeated_bytes().max(1) as f64).into();
    } else if dice.one_in(3) {
        let times = 2 + bytes / (input.weight() as usize + 1);
        input.repeat_to(input.repeatable() * times);
    } else if let Some(field) = dice.pick_from(input.byte_fields()) {
        let start = dice.below(field.len());
        let piece = start..field.len().min(start + *dice.pick(&[1, 1, 2, 2, 3, 4, 6, 8]));
        let copies = cycled(&field[piece.clone()], bytes / 8 / piece.len().max(1) * piece.len());
        field.splice(piece, copies);
    }
}
