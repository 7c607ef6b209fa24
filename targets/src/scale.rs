//! The same input at other sizes, for finding work that outgrows it.

use std::any::Any;
use std::ops::Range;

use crate::model::cycled;
use crate::text::Text;
use crate::text::runs::Runs;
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

/// What is repeated to make an input larger.
pub enum Repetition {
    Runs(Runs),
    Records,
    /// Of one of [`Model::byte_fields`].
    Piece(usize, Range<usize>),
}

impl Repetition {
    pub fn chosen(input: &(dyn Model + 'static), dice: &mut Dice) -> Self {
        if let Some(text) = (input as &dyn Any).downcast_ref::<Text>() {
            return Self::Runs(Runs::chosen(&text.value, dice));
        }
        let mut copy = dyn_clone::clone_box(input);
        let lengths = copy.byte_fields().into_iter().map(|it| it.len()).enumerate();
        match dice.pick_from(lengths.filter(|it| it.1 > 0)) {
            Some((field, length)) if !dice.one_in(3) => {
                let start = dice.below(length);
                Self::Piece(field, start..length.min(start + *dice.pick(&[1, 1, 2, 2, 3, 4, 6, 8])))
            }
            _ => Self::Records,
        }
    }

    /// What one more copy adds to the weight of `input`.
    pub fn bytes(&self, input: &dyn Model) -> usize {
        let bytes = match self {
            Self::Runs(runs) => runs.repeated_bytes(),
            Self::Records => input.weight() as usize,
            Self::Piece(_, piece) => piece.len(),
        };
        bytes.max(1)
    }

    /// `input` is the one for which this was chosen.
    pub fn applied(&self, input: &(dyn Model + 'static), copies: f64) -> Box<dyn Model> {
        match self {
            Self::Runs(runs) => Box::new(Text { value: runs.write(copies).into() }),
            Self::Records => scaled(input, Part::Records, copies.ceil()),
            Self::Piece(field, piece) => {
                let mut input = dyn_clone::clone_box(input);
                let field = input.byte_fields().swap_remove(*field);
                let copies = field[piece.clone()].repeat(copies as usize);
                field.splice(piece.clone(), copies);
                input
            }
        }
    }
}

/// Repeats the records, a piece of one field, or any parts of a text, until the input has grown by about `bytes`.
pub fn pumped(input: &(dyn Model + 'static), bytes: usize, dice: &mut Dice) -> Box<dyn Model> {
    let text = (input as &dyn Any).downcast_ref::<Text>();
    let (repetition, bytes) = match Repetition::chosen(input, dice) {
        _ if let Some(text) = text.filter(|_| dice.one_in(16)) => {
            (Repetition::Runs(Runs::nest(&text.value, dice)), DEEPEST_NEST)
        }
        it @ Repetition::Runs(_) => (it, bytes / dice.pick(&[2, 8, 8, 32])),
        it @ Repetition::Records => (it, bytes + input.weight() as usize),
        it @ Repetition::Piece(..) => (it, bytes / 8),
    };
    repetition.applied(input, bytes as f64 / repetition.bytes(input) as f64)
}
