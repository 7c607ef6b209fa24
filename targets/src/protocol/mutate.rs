//! New values, and moves on them.

use bstr::{BString, ByteSlice};
use strum::VariantArray;

use super::{Exchange, Step};
use crate::{Dice, numbers};

pub const MOST_STEPS: usize = 4;

/// What delimits, quotes or escapes in the text protocols, in HTML and on a command line.
const PUNCTUATION: [&str; 28] = [
    "\r\n", "\n", "\r", "\t", " ", ": ", "; ", ",", "=", "\"", "'", "\\", "/", "//", "?", "#", "@",
    "&", ":", ".", "[", "]", "<", "</", "-", "--", "%", "%0a",
];

/// Latin-1, combining marks, spaces and separators, letter-like symbols, and full-width forms.
const BLOCKS: [(u32, usize); 5] =
    [(0x80, 0x80), (0x300, 0x70), (0x2000, 0x30), (0x2100, 0x50), (0xff00, 0x60)];

/// Enough for quadratic work in C to stand out.
const INFLATED_BYTES: usize = 48 << 10;

fn unusual_characters(dice: &mut Dice) -> BString {
    let &(first, count) = dice.pick(&BLOCKS);
    let characters =
        (0..dice.between(1, 3)).filter_map(|_| char::from_u32(first + dice.below(count) as u32));
    characters.collect::<String>().into()
}

fn piece(tokens: &[&str], dice: &mut Dice) -> BString {
    match dice.below(12) {
        0..5 => (*dice.pick(&PUNCTUATION)).into(),
        5 => vec![*dice.pick(&[0, 1, 0x0b, 0x0c, 0x1f, 0x7f])].into(),
        6 | 7 => unusual_characters(dice),
        8 | 9 if !tokens.is_empty() => (*dice.pick(tokens)).into(),
        _ => (*dice.pick(&["a", "b", "1"])).into(),
    }
}

pub fn generate(tokens: &[&str], dice: &mut Dice) -> Box<dyn crate::Model> {
    let value = bstr::concat((0..dice.between(1, 5)).map(|_| piece(tokens, dice))).into();
    Box::new(Exchange { value, steps: Vec::new() })
}

/// Repeats a new piece at the end of one word.
pub fn inflate(value: &mut BString, dice: &mut Dice) {
    let unit = if dice.one_in(2) {
        unusual_characters(dice).into()
    } else {
        bstr::concat((0..dice.between(1, 3)).map(|_| piece(&[], dice)))
    };
    let is_in_word = |at: usize| value.get(at).is_some_and(u8::is_ascii_alphanumeric);
    let ends = (1..=value.len()).filter(|&at| is_in_word(at - 1) && !is_in_word(at));
    let at = dice.pick_from(ends).unwrap_or(value.len());
    value.splice(at..at, unit.repeat(INFLATED_BYTES / unit.len()));
}

pub fn exchange(Exchange { value, steps }: &mut Exchange, dice: &mut Dice, donor: &[u8]) {
    let starts: Vec<_> =
        value.char_indices().map(|(start, ..)| start).chain([value.len()]).collect();
    let run = dice.run(starts.len() - 1);
    let run = starts[run.start]..starts[run.end];
    let at = *dice.pick(&[0, run.start, run.end, value.len()]);
    match dice.below(32) {
        0..14 => drop(value.splice(at..at, piece(&[], dice).to_vec())),
        14..17 => drop(value.splice(run, piece(&[], dice).to_vec())),
        17..20 => drop(value.drain(run)),
        20..23 => {
            let line = dice.pick_from(donor.lines_with_terminator()).unwrap_or_default();
            let at = value[..at].rfind_byte(b'\n').map_or(at, |end| end + 1);
            value.splice(at..at, line.iter().copied().take(256));
        }
        23..27 => {
            let digits = value[run.start..]
                .iter()
                .position(u8::is_ascii_digit)
                .map_or(at, |it| run.start + it);
            let count = value[digits..].iter().take_while(|it| it.is_ascii_digit()).count();
            value.splice(digits..digits + count, numbers::mutate(0, dice).to_string().into_bytes());
        }
        27 => {
            let copies = value[run.clone()].repeat(*dice.pick(&[2, 2, 8, 8, 64, 64, 300, 10_000]));
            value.splice(run, copies);
        }
        28 => _ = steps.pop(),
        _ => steps.insert(dice.below(steps.len() + 1), *dice.pick(Step::VARIANTS)),
    }
    steps.truncate(MOST_STEPS);
}
