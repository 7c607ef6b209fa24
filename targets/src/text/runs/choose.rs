//! Which parts of a text a series repeats.

use bstr::ByteSlice;

use super::{DIGITS, FEW_ITEMS, LONGEST_UNIT, Run, Runs};
use crate::Dice;
use crate::text::grammar::{groups, item};
use crate::text::lengths::{self, Nest};
use crate::text::mutate::{Edit, PAIRS, boundaries, piece, span, unusual_characters};

impl Runs {
    /// Any one or two parts of `text`, or new ones, each with one copy so far.
    pub fn chosen(text: &[u8], dice: &mut Dice) -> Self {
        if !lengths::is_binary(text) || dice.one_in(4) {
            return Self::any(text, dice);
        }
        let order = [dice.one_in(2)];
        let nest_at = |at: usize, text: &[u8], dice: &mut Dice| {
            dice.pick_from(Nest::in_orders(&order, &(at..at), text))
        };
        let widened = dice.one_in(3).then(|| nest_at(dice.below(text.len()), text, dice));
        let text = widened.flatten().map_or(text.into(), |it| it.widened(text));
        let runs = Self::any(&text, dice);
        let start = runs.runs[0].before.iter().zip(&text).take_while(|it| it.0 == it.1).count();
        let step = runs.runs[0].unit.len().max(1);
        let nest = if dice.one_in(3) {
            dice.pick_from(Nest::counts(&text[..start], order[0], 0..=FEW_ITEMS, step).take(8))
        } else {
            nest_at(start, &text, dice)
        };
        Self { lengths: nest.map(|it| (it, text.len())), ..runs }
    }

    fn any(text: &[u8], dice: &mut Dice) -> Self {
        if dice.one_in(3)
            && let Some([start, unit]) = dice.pattern_loop()
        {
            return Self::of_a_loop(text, start, unit, dice);
        }
        let mut parts = match dice.below(8) {
            0 | 1 if let Some(ends) = ends_of_a_group(text, dice) => ends,
            2 => vec![part(text, dice), part(text, dice)],
            _ => vec![part(text, dice)],
        };
        parts.sort_by_key(|it| it.0.start);
        let is_numbered = parts.len() == 1 && dice.one_in(5);
        let Self { mut runs, tail: rest, .. } = Self::of_parts(text, parts);
        // Numbers with nothing between them could not be told apart.
        if let Run { unit, number_at, .. } = &mut runs[0]
            && is_numbered
            && !unit.iter().all(u8::is_ascii_digit)
            && let Some(at) = end_of_a_word(unit, dice)
        {
            unit.splice(at..at, [b'0'; DIGITS]);
            *number_at = Some(at);
        }
        // A pattern does most work where it fails at last.
        let tail = match dice.below(8) {
            0 => Vec::new(),
            1 => piece(dice).into(),
            2 => [&piece(dice), &rest[..]].concat(),
            3 => [b"a", &rest[..]].concat(),
            _ => rest,
        };
        Self { runs, tail, lengths: None }
    }

    /// The ends of one of the groups of `text`, or a pair of brackets alone.
    pub fn nest(text: &[u8], dice: &mut Dice) -> Self {
        if let Some(ends) = ends_of_a_group(text, dice) {
            return Self::of_parts(text, ends);
        }
        let (open, close) = *dice.pick(&PAIRS);
        Self::of_parts(b"", vec![(0..0, open.into()), (0..0, close.into())])
    }

    /// `parts` are in the order of `text`.
    fn of_parts(text: &[u8], parts: Vec<Edit>) -> Self {
        let (mut runs, mut at) = (Vec::new(), 0);
        for (range, mut unit) in parts {
            unit.truncate(LONGEST_UNIT - DIGITS);
            let before = text[at.min(range.start)..range.start].into();
            runs.push(Run { before, unit, number_at: None, copies: 1 });
            at = at.max(range.end);
        }
        Self { runs, tail: text[at..].into(), lengths: None }
    }

    /// A pattern works hardest where it goes round a loop many times, and then fails.
    fn of_a_loop(text: &[u8], start: &[u8], unit: &[u8], dice: &mut Dice) -> Self {
        let run = span(text, dice);
        let at = *dice.pick(&[0, run.start, run.start, run.end]);
        // A search tries each start anew.
        let (start, mut unit) =
            if dice.one_in(4) { (&[][..], [start, unit].concat()) } else { (start, unit.into()) };
        unit.truncate(LONGEST_UNIT);
        let spoiler = if dice.one_in(3) { Vec::new() } else { piece(dice).into() };
        let rest = &text[*dice.pick(&[run.end, text.len()])..];
        let run = Run { before: [&text[..at], start].concat(), unit, number_at: None, copies: 1 };
        Self { runs: vec![run], tail: [&spoiler, rest].concat(), lengths: None }
    }
}

fn ends_of_a_group(text: &[u8], dice: &mut Dice) -> Option<Vec<Edit>> {
    Some(dice.pick_from(groups(text))?.ends().map(|it| (it.clone(), text[it].into())).into())
}

/// A unit, and the range of `text` that its copies take the place of.
fn part(text: &[u8], dice: &mut Dice) -> Edit {
    let run = span(text, dice);
    let range = match dice.below(20) {
        0..2 => item(text, dice),
        2..4 if let Some(group) = dice.pick_from(groups(text)) => group.outer,
        4 => {
            let start = text[..run.start].rfind_byte(b'\n').map_or(0, |it| it + 1);
            start..text[start..].find_byte(b'\n').map_or(text.len(), |it| start + it + 1)
        }
        5 => dice.pick(&[0..text.len(), 0..run.end, run.start..text.len()]).clone(),
        6 => run.start..span(&text[run.start..], dice).end.min(32) + run.start,
        7 => return (run.end..run.end, unusual_characters(dice).into()),
        8..11 => {
            let unit = bstr::concat((0..*dice.pick(&[1, 1, 2, 3])).map(|_| piece(dice)));
            return (run.end..run.end, unit);
        }
        11 => return (run.clone(), [&text[run], &piece(dice)].concat()),
        // What `\s`, `\w` and `\d` match.
        12..16 => return (run.end..run.end, vec![*dice.pick(b"   \t\na1")]),
        _ => run,
    };
    (range.clone(), text[range].into())
}

fn end_of_a_word(unit: &[u8], dice: &mut Dice) -> Option<usize> {
    let ends = boundaries(unit).into_iter().skip(1);
    let mut ends = ends.filter(|&at| unit[at - 1].is_ascii_alphanumeric());
    if dice.one_in(3) { dice.pick_from(ends) } else { ends.next() }
}
