//! A text as parts, of which some are repeated. One form covers a list, a nest and two runs side by
//! side. It is found again in the bytes, so that a plain file can be scaled too.

mod choose;

use std::ops::Range;

use bstr::ByteSlice;

use super::lengths::{self, Nest};
use super::mutate::boundaries;
use crate::model::removals;

const LONGEST_UNIT: usize = 256;
const FEWEST_COPIES: usize = 8;
const SHORTEST_RUN: usize = 64;
const MOST_EDITED: usize = 4;
/// To find the exact length that a longer run needs would take hundreds of slow tries.
const MOST_COUNTED_DOWN: usize = 300;
/// So that every number has [`DIGITS`] digits, and none starts with a zero.
const FIRST_NUMBER: usize = 100_000;
const DIGITS: usize = 6;
/// What a count may hold besides the copies.
const FEW_ITEMS: usize = 16;
/// A long run grows by this many copies at a time, since escapes and base64 go by twos and fours.
const STRIDE: usize = 4;

#[derive(Clone, Debug)]
struct Run {
    /// What comes once, before the copies.
    before: Vec<u8>,
    unit: Vec<u8>,
    /// Where in the unit each copy has a number of its own, as the keys of a table must.
    number_at: Option<usize>,
    copies: usize,
}

#[derive(Clone, Debug)]
#[expect(clippy::struct_field_names)]
pub struct Runs {
    runs: Vec<Run>,
    tail: Vec<u8>,
    /// In binary data: those that measure the runs, and the size of the text for which they are right.
    lengths: Option<(Nest, usize)>,
}

impl Runs {
    /// The long runs that `text` has.
    pub fn found_in(text: &[u8]) -> Self {
        let blank = |it: &u8| if it.is_ascii_digit() { b'0' } else { *it };
        let blanked: Vec<_> = text.iter().map(blank).collect();
        let (mut runs, mut done, mut at) = (Vec::new(), 0, 0);
        while at < text.len() {
            let plain = || repetition(text, done, at).map(|it| (it, None));
            let Some(((range, unit), number_at)) =
                numbered(text, &blanked, done, at).or_else(plain)
            else {
                at += SHORTEST_RUN / 2;
                continue;
            };
            let (before, copies) = (text[done..range.start].into(), range.len() / unit);
            runs.push(Run { before, unit: text[range.start..][..unit].into(), number_at, copies });
            done = range.start + copies * unit;
            at = range.end;
        }
        Self { runs, tail: text[done..].into(), lengths: None }
    }

    /// The same, if they are most of it: once for each way in which lengths may measure them, and last
    /// with none. Only the reader can tell which is right.
    pub fn making_up(text: &[u8]) -> Vec<Self> {
        let plain = Self::found_in(text);
        if 2 * plain.repeated_bytes() <= text.len() {
            return Vec::new();
        }
        let all = plain.runs[0].before.len()..text.len() - plain.tail.len();
        // Nearly any byte could be the length of a shorter part.
        let may_be_measured = all.len() > u8::MAX.into() && lengths::is_binary(text);
        let orders = [true, false].into_iter().filter(|_| may_be_measured);
        let Run { before, unit, copies, .. } = &plain.runs[0];
        let count =
            |it| Nest::counts(before, it, copies - 1..=copies + FEW_ITEMS, unit.len()).next();
        let nests =
            orders.flat_map(|it| [Nest::in_orders(&[it], &all, text).pop(), count(it)]).flatten();
        let measured = |it| Self { lengths: Some((it, text.len())), ..plain.clone() };
        let mut readings: Vec<_> = nests.map(measured).collect();
        readings.push(plain);
        readings
    }

    /// Whether [`Runs::plainer`] reaches all of it.
    pub fn is_simple(&self) -> bool {
        self.runs.len() <= MOST_EDITED && self.write(0.0).len() < 4 * LONGEST_UNIT
    }

    pub fn repeated_bytes(&self) -> usize {
        self.runs.iter().map(|it| it.unit.len() * it.copies).sum()
    }

    /// Runs of nearly one length change by as many copies, so that a nest stays balanced.
    fn scaled(&self, copies: usize, factor: f64) -> usize {
        let times = |count: usize| ((count as f64 * factor).round() as usize).max(1);
        let alike = self.runs.iter().map(|it| it.copies).filter(|it| it.abs_diff(copies) < STRIDE);
        match alike.min().unwrap_or(copies) / STRIDE {
            0 => times(copies),
            strides => copies - strides * STRIDE + times(strides) * STRIDE,
        }
    }

    /// The text with about `factor` times the copies in each run, and some at least.
    pub fn write(&self, factor: f64) -> Vec<u8> {
        let mut text = Vec::new();
        for Run { before, unit, number_at, copies } in &self.runs {
            text.extend(before);
            let (start, copies) = (text.len(), self.scaled(*copies, factor));
            text.extend(unit.repeat(copies));
            let Some(at) = number_at else { continue };
            for (copy, number) in text[start..].chunks_mut(unit.len()).zip(FIRST_NUMBER..) {
                copy[*at..][..DIGITS].copy_from_slice(&number.to_string().as_bytes()[..DIGITS]);
            }
        }
        text.extend(&self.tail);
        if let Some((nest, size)) = &self.lengths {
            nest.resize(text.len().cast_signed() - size.cast_signed(), &mut text);
        }
        text
    }

    /// Each keeps the runs whole. One with a copy that differs could no longer be scaled.
    pub fn plainer(&self) -> Vec<Self> {
        let mut all = Vec::new();
        let mut add = |edit: &dyn Fn(&mut Self)| {
            let mut edited = self.clone();
            edit(&mut edited);
            let fields = ..self.lengths.as_ref().map_or(0, |it| it.0.end());
            let are_in_place = edited.runs[0].before.get(fields) == self.runs[0].before.get(fields);
            all.extend(are_in_place.then_some(edited));
        };
        let runs = || self.runs.iter().enumerate().take(MOST_EDITED);
        for (at, _) in runs() {
            add(&|it| it.runs[at].copies = 1);
        }
        for factor in [0.5, 0.75, 0.9] {
            add(&|it| it.runs.iter_mut().for_each(|it| it.copies = self.scaled(it.copies, factor)));
        }
        for range in cuts(&self.tail) {
            add(&|it| drop(it.tail.drain(range.clone())));
        }
        for (at, run) in runs() {
            for range in cuts(&run.before) {
                add(&|it| drop(it.runs[at].before.drain(range.clone())));
            }
            add(&|it| it.runs[at].number_at = None);
            for range in cuts(&run.unit).filter(|_| run.number_at.is_none()) {
                add(&|it| drop(it.runs[at].unit.drain(range.clone())));
            }
        }
        for (at, _) in runs().filter(|it| it.1.copies <= MOST_COUNTED_DOWN) {
            add(&|it| it.runs[at].copies -= 1);
        }
        // These keep each offset, for a fault at the end of a buffer.
        for (at, run) in runs().filter(|it| it.1.number_at.is_none()) {
            let padding = |cut: usize| Run {
                unit: b"a".into(),
                copies: run.copies * run.unit.len() + cut,
                ..run.clone()
            };
            add(&|it| it.runs[at] = padding(0));
            for range in cuts(&run.before).filter(|_| run.unit == b"a") {
                add(&|it| {
                    it.runs[at] = padding(range.len());
                    it.runs[at].before.drain(range.clone());
                });
            }
        }
        all
    }
}

/// The ranges of tokens to try removing.
fn cuts(text: &[u8]) -> impl Iterator<Item = Range<usize>> + use<> {
    let tokens = boundaries(text);
    let count = tokens.len() - 1;
    let short =
        (4..8).rev().flat_map(|size| (size..=count.min(32)).map(move |end| end - size..end));
    let runs = std::iter::once(0..count).chain(removals(count).into_iter().take(100)).chain(short);
    runs.map(|it| tokens[it.start]..tokens[it.end]).collect::<Vec<_>>().into_iter()
}

/// The longest repetition that takes in `at` and starts at or after `from`, with its unit's length.
fn repetition(text: &[u8], from: usize, at: usize) -> Option<(Range<usize>, usize)> {
    let mut best: Option<(Range<usize>, usize)> = None;
    for unit in 1..=LONGEST_UNIT.min((text.len() - at) / 2) {
        let repeats = |it: &usize| text.get(*it) == Some(&text[it - unit]);
        // It can be longer than the best only if it goes on where that ends.
        if best.as_ref().is_some_and(|it| it.0.end >= at + unit && !repeats(&it.0.end)) {
            continue;
        }
        let end = at + unit + (at + unit..text.len()).take_while(repeats).count();
        let start = at - (from + unit..at + unit).rev().take_while(repeats).count();
        let shortest = best.as_ref().map_or(SHORTEST_RUN, |it| it.0.len() + 1);
        if end - start >= shortest.max(FEWEST_COPIES * unit) {
            best = Some((start..end, unit));
        }
    }
    best
}

type Found = ((Range<usize>, usize), Option<usize>);

/// A repetition in `blanked` whose copies count upwards in `text`.
fn numbered(text: &[u8], blanked: &[u8], from: usize, at: usize) -> Option<Found> {
    let (mut range, unit) = repetition(blanked, from, at)?;
    // So that no number is cut in two.
    range.start += text[range.start..][..unit].iter().position(|it| !it.is_ascii_digit())?;
    let copy = |index: usize| &text[range.start + index * unit..][..unit];
    let number_at = (0..unit).rfind(|&it| copy(0)[it] != copy(1)[it])?.checked_sub(DIGITS - 1)?;
    let number = |index| copy(index)[number_at..][..DIGITS].to_str().ok()?.parse::<usize>().ok();
    let counts = number(0)? >= FIRST_NUMBER && number(2)? == number(0)? + 2;
    counts.then_some(((range, unit), Some(number_at)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Dice;

    #[test]
    fn a_nest_is_scaled_on_both_sides() {
        let nest = |depth| format!("<r>{}x{}</r>", "<a>".repeat(depth), "</a>".repeat(depth));
        let runs = Runs::found_in(nest(100).as_bytes());
        for (factor, depth) in [(0.0, 4), (0.2, 20), (1.0, 100), (3.0, 300)] {
            assert_eq!(runs.write(factor).as_bstr(), nest(depth));
        }
    }

    #[test]
    fn numbered_copies_stay_distinct() {
        let keys = |count| {
            let lines = (FIRST_NUMBER..).take(count).map(|it| format!("k{it} = 1\n"));
            format!("[t]\n{}", lines.collect::<Vec<_>>().concat())
        };
        assert_eq!(Runs::found_in(keys(60).as_bytes()).write(4.0).as_bstr(), keys(240));
    }

    #[test]
    fn the_lengths_that_hold_a_run_follow_it() {
        let record = |count: u16| {
            let [outer, inner] = [count + 5, count].map(u16::to_be_bytes);
            [&[0x30][..], &outer, &[4], &inner, &vec![0xff; count.into()], &[0, 7]].concat()
        };
        assert_eq!(Runs::making_up(&record(400))[0].write(4.0), record(1600));
    }

    #[test]
    fn a_length_of_three_bytes_follows_its_run() {
        let record =
            |count: u32| [&[6, 0x83], &count.to_be_bytes()[1..], &vec![0x81; count as _]].concat();
        assert!(Runs::making_up(&record(200_000))[0].write(0.5) == record(100_000));
    }

    #[test]
    fn a_length_of_one_byte_is_given_room() {
        let data = [0x30, 5, 4, 3, 0xff, 0xff, 0xff];
        let widened = Nest::around(&(5..5), &data).pop().unwrap().widened(&data);
        assert_eq!(widened, [0x30, 0x84, 0, 0, 0, 9, 4, 0x84, 0, 0, 0, 3, 0xff, 0xff, 0xff]);
    }

    #[test]
    fn a_unit_that_holds_a_run_is_one_unit() {
        let unit = "a".repeat(70) + ";";
        let runs = Runs::found_in(unit.repeat(20).as_bytes());
        assert_eq!(runs.write(2.0).as_bstr(), unit.repeat(40));
    }

    #[test]
    fn a_text_gets_plainer_with_its_tail_at_the_same_offset() {
        let plainer = |text: String| {
            let all = Runs::found_in(text.as_bytes()).plainer();
            all.iter().map(|it| it.write(1.0).into()).collect::<Vec<bstr::BString>>()
        };
        let padded = |start: &str, count| format!("{start}{}>", "a".repeat(count));
        assert!(plainer(format!("<b={}>", "xyz".repeat(40))).contains(&padded("<b=", 120).into()));
        assert!(plainer(padded("<b=", 120)).contains(&padded("<", 122).into()));
    }

    proptest::proptest! {
        #[test]
        fn what_was_chosen_is_found_again(text: Vec<u8>, entropy: [u8; 32]) {
            let chosen = Runs::chosen(&text, &mut Dice::new(&entropy));
            let found = Runs::found_in(&chosen.write(200.0));
            assert!(found.repeated_bytes() >= 150 * chosen.repeated_bytes(), "{chosen:?}");
        }
    }
}
