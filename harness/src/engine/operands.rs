//! Input-to-state moves: one operand of a comparison is found in the input, and the other is put there.

use std::collections::{BTreeMap, HashMap};

use libafl::observers::{CmpValues, CmpValuesMetadata, CmplogBytes};
use libafl_bolts::generic_hash_std;
use stdfuzz_case::Comparison;
use stdfuzz_targets::{Case, Dice, respelling, scale};

use crate::tally::Tally;

const LONGEST_OPERAND: usize = 32;
/// Most files hold such a number somewhere.
const LARGEST_BY_CHANCE: i64 = 255;
const LONGEST_FIELD: usize = 96 << 10;

#[derive(Default)]
pub struct Operands {
    /// The comparisons that the library made on the parent.
    logged: Vec<Comparison>,
    /// Those of them, and their neighbours, whose right side has seldom been tried, grouped by that side.
    due: Vec<(u64, Vec<Comparison>)>,
    /// By that side.
    tallies: HashMap<u64, Tally<2>>,
}

/// A number above a bound mostly lies in another field, or a wider one, than a number below it.
fn right_side(comparison: &Comparison) -> u64 {
    match comparison {
        Comparison::Numbers(left, right) => generic_hash_std(&(right, left > right)),
        Comparison::Bytes(_, right) => generic_hash_std(right),
    }
}

impl Operands {
    /// `text` is the parent, if that has no records.
    pub fn learn(&mut self, logged: Vec<Comparison>, text: &[u8]) {
        let respelled = respelling(text);
        // A side that keeps coming is a constant of the library's, and no part of one input.
        let is_constant = |it| self.tallies.get(&right_side(it)).is_some_and(|it| it.taken() > 2);
        let around = |it| match it {
            &Comparison::Numbers(from, to) => {
                [-1, 0, 1].map(|by| Comparison::Numbers(from, to.saturating_add(by))).into()
            }
            Comparison::Bytes(from, to) if !text.is_empty() && is_constant(it) => {
                let all = respelled(to).into_iter().chain([to.to_vec()]);
                all.map(|to| Comparison::Bytes(from.clone(), to.into())).collect()
            }
            Comparison::Bytes(..) => vec![it.clone()],
        };
        let mut sides = BTreeMap::<_, Vec<_>>::new();
        for comparison in logged.iter().flat_map(around) {
            sides.entry(right_side(&comparison)).or_default().push(comparison);
        }
        // Otherwise a text of which each part is compared would add its own parts without end.
        if self.tallies.len() > 1 << 16 {
            self.tallies.clear();
        }
        sides.retain(|&side, _| self.tallies.entry(side).or_default().is_due());
        self.due = sides.into_iter().collect();
        self.logged = logged;
    }

    /// One of `views` with one such move and no other, so that each bound is soon met exactly.
    pub fn next_due(&mut self, views: &[&Case], dice: &mut Dice) -> Option<(usize, Case)> {
        if self.due.is_empty() {
            return None;
        }
        let mut cases: Vec<_> = views.iter().map(|&it| it.clone()).enumerate().collect();
        while !self.due.is_empty() {
            let (side, mut comparisons) = self.due.swap_remove(dice.below(self.due.len()));
            self.tallies.entry(side).or_default().note_taken();
            let first = dice.below(comparisons.len());
            comparisons.rotate_left(first);
            cases.rotate_left(dice.below(views.len()));
            let mut is_moved =
                |case: &mut Case| comparisons.iter().any(|it| substitute(it, case, dice));
            if let Some(at) = cases.iter_mut().position(|it| is_moved(&mut it.1)) {
                return Some(cases.swap_remove(at));
            }
        }
        None
    }

    pub fn substitute_any(&self, case: &mut Case, dice: &mut Dice) {
        for _ in 0..self.logged.len().min(4) {
            let comparison = match dice.pick(&self.logged) {
                &Comparison::Numbers(left, right) => {
                    let (from, to) = if dice.one_in(4) { (right, left) } else { (left, right) };
                    &Comparison::Numbers(from, to.saturating_add(*dice.pick(&[0, 0, -1, 1])))
                }
                bytes @ Comparison::Bytes(..) => bytes,
            };
            if (dice.one_in(5) && count_up(comparison, case, dice))
                || substitute(comparison, case, dice)
            {
                return;
            }
        }
    }
}

/// Whether the left side was found.
fn substitute(comparison: &Comparison, case: &mut Case, dice: &mut Dice) -> bool {
    match comparison {
        &Comparison::Numbers(from, to) => {
            let is_field_first = !dice.one_in(3);
            (is_field_first && case.input.replace_number(from, to, dice))
                || replace_step(case, from, to, dice)
                || resize(case, from, to, dice)
                || (!is_field_first && case.input.replace_number(from, to, dice))
                || (from > LARGEST_BY_CHANCE
                    && !case.format.is_flat()
                    && case.replace_number_in_the_file(from, to, dice))
        }
        Comparison::Bytes(from, to) => {
            let mut fields = case.input.byte_fields();
            let holds = |it: &[u8], alike| places(it, from, alike).next().is_some();
            // Signs alone would be found in any other signs.
            let is_exact = !from.iter().any(u8::is_ascii_alphanumeric)
                || fields.iter().any(|it| holds(it, in_any_case));
            let alike = if is_exact { in_any_case } else { with_any_sign };
            fields.retain(|it| holds(it, alike));
            if fields.is_empty() {
                return false;
            }
            let field = fields.swap_remove(dice.below(fields.len()));
            let at = dice.pick_from(places(field, from, alike).take(256)).unwrap_or(0);
            let as_in_the_field = |byte: &u8| {
                let place = from.iter().position(|it| it == byte && it.is_ascii_punctuation());
                place.map_or(*byte, |it| field[at + it])
            };
            let to: Vec<_> = to.iter().map(as_in_the_field).collect();
            // It may be looked for within the other operand.
            let end = at + from.len();
            let range = dice.pick(&[at..end, at..end, at..end, at..at, end..end]).clone();
            field.splice(range, to);
            true
        }
    }
}

/// Code often compares a text that it has put into one case.
fn in_any_case(one: u8, other: u8) -> bool {
    one.eq_ignore_ascii_case(&other)
}

/// Or one that it has split and joined with another sign.
fn with_any_sign(one: u8, other: u8) -> bool {
    in_any_case(one, other) || (one.is_ascii_punctuation() && other.is_ascii_punctuation())
}

fn places(field: &[u8], text: &[u8], alike: fn(u8, u8) -> bool) -> impl Iterator<Item = usize> {
    let starts = 0..(field.len() + 1).saturating_sub(text.len());
    starts.filter(move |&at| field[at..].iter().zip(text).all(|(&a, &b)| alike(a, b)))
}

fn replace_step(case: &mut Case, from: i64, to: i64, dice: &mut Dice) -> bool {
    let steps = case.script.iter_mut().flatten().filter(|it| it.1.abs() == from.saturating_abs());
    dice.pick_from(steps).map(|it| it.1 = if it.1 < 0 { to.saturating_neg() } else { to }).is_some()
}

/// For an operand that counts the lines of a text, or any other parts.
fn count_up(comparison: &Comparison, case: &mut Case, dice: &mut Dice) -> bool {
    let &Comparison::Numbers(from, to) = comparison else { return false };
    let (more, most) = (to.saturating_sub(from), LONGEST_FIELD as u64 / case.input.weight().max(1));
    let is_near = case.format.is_flat() && (2..=most.cast_signed()).contains(&more);
    if is_near {
        scale::add_copies(&mut *case.input, more as usize, dice);
    }
    is_near
}

/// For an operand that is the length of a field.
fn resize(case: &mut Case, from: i64, to: i64, dice: &mut Dice) -> bool {
    let Some(to) = usize::try_from(to).ok().filter(|&it| it < LONGEST_FIELD) else { return false };
    let fields = case.input.byte_fields().into_iter();
    let Some(field) = dice.pick_from(fields.filter(|it| from > 0 && it.len() as i64 == from))
    else {
        return false;
    };
    let filler = field.iter().copied().rfind(u8::is_ascii_alphanumeric).unwrap_or(b'a');
    field.resize(to, filler);
    true
}

/// `I2SRandReplace` copies as many bytes from one operand as it matched of the other, without
/// a bounds check, so both are padded with zeros to one length.
pub fn for_libafl(operands: &[Comparison]) -> CmpValuesMetadata {
    let values = |comparison: &Comparison| match comparison {
        &Comparison::Numbers(left, right) => in_each_width(left, right),
        Comparison::Bytes(left, right) => {
            let length = left.len().max(right.len()).min(LONGEST_OPERAND);
            let padded = |bytes: &[u8]| {
                let buffer = std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0));
                CmplogBytes::from_buf_and_len(buffer, length as u8)
            };
            vec![CmpValues::Bytes((padded(left), padded(right)))]
        }
    };
    CmpValuesMetadata { list: operands.iter().flat_map(values).collect() }
}

/// A number does not say how wide the field was that it came from.
fn in_each_width(left: i64, right: i64) -> Vec<CmpValues> {
    let widths = [
        (8, CmpValues::U8((left as u8, right as u8, false))),
        (16, CmpValues::U16((left as u16, right as u16, false))),
        (32, CmpValues::U32((left as u32, right as u32, false))),
        (64, CmpValues::U64((left as u64, right as u64, false))),
    ];
    let most = left.unsigned_abs().max(right.unsigned_abs());
    widths.into_iter().filter(|it| most.unbounded_shr(it.0) == 0).map(|it| it.1).collect()
}

#[cfg(test)]
mod tests {
    use libafl_bolts::ToSlice;

    use super::*;

    #[test]
    fn a_new_bound_is_met_from_each_side_at_once_and_then_ever_more_rarely() {
        let parent = Case::new("any", stdfuzz_targets::builtin::FORMATS[0], "any", b"port=80");
        let (mut operands, dice) = (Operands::default(), &mut Dice::new(&[]));
        let mut turn = || {
            operands.learn(vec![Comparison::Numbers(80, 65535)], b"");
            let children = std::iter::from_fn(|| Some(operands.next_due(&[&parent], dice)?.1));
            let mut texts: Vec<_> = children.map(|it| it.input.write()).collect();
            texts.sort();
            texts
        };
        assert_eq!(turn(), [b"port=65534", b"port=65535", b"port=65536"]);
        assert_eq!((0..100).filter(|_| !turn().is_empty()).count(), 5);
    }

    #[test]
    fn a_constant_is_respelled_in_the_ways_that_the_text_uses() {
        let text = b"%41/word";
        let parent = Case::new("any", stdfuzz_targets::builtin::FORMATS[0], "any", text);
        let (mut operands, dice) = (Operands::default(), &mut Dice::new(&[]));
        let mut texts = std::collections::BTreeSet::new();
        for _ in 0..20 {
            operands.learn(vec![Comparison::Bytes("word".into(), "a.".into())], text);
            let children = std::iter::from_fn(|| Some(operands.next_due(&[&parent], dice)?.1));
            texts.extend(children.map(|it| String::from_utf8(it.input.write()).unwrap()));
        }
        let words: Vec<_> = texts.iter().map(|it| &it[4..]).collect();
        assert_eq!(words, ["%2561%252E", "%61%2E", "A.", "a.", "a. "]);
    }

    #[test]
    fn a_number_is_found_in_a_field_that_the_model_has_no_move_for() {
        let (format, codec) = (&stdfuzz_targets::stream::GZIP, stdfuzz_targets::Codec::Gzip);
        let file =
            stdfuzz_targets::stream::Frame::new(codec, stdfuzz_targets::Data::new("a")).bytes();
        let mut case = Case::new("any", format, "any", &file);
        let comparison = Comparison::Numbers(crc32fast::hash(b"a").into(), 0x0102_0304);
        assert!(substitute(&comparison, &mut case, &mut Dice::new(&[])));
        assert!(case.input.write().ends_with(&[4, 3, 2, 1, 1, 0, 0, 0]));
    }

    #[test]
    fn an_operand_is_found_in_any_case() {
        let mut case = Case::new("any", stdfuzz_targets::builtin::FORMATS[0], "any", b"Host: a");
        let comparison = Comparison::Bytes("host".into(), "cookie".into());
        assert!(substitute(&comparison, &mut case, &mut Dice::new(&[])));
        assert_eq!(case.input.write(), b"cookie: a");
    }

    #[test]
    fn an_operand_is_put_in_with_the_signs_that_the_input_has() {
        let mut case = Case::new("any", stdfuzz_targets::builtin::FORMATS[0], "any", b"(a,b,c)");
        let comparison = Comparison::Bytes("a.b".into(), "x.y-z".into());
        assert!(substitute(&comparison, &mut case, &mut Dice::new(&[])));
        assert_eq!(case.input.write(), b"(x,y-z,c)");
    }

    #[test]
    fn a_number_is_offered_in_each_width_that_holds_it() {
        let widths = |right| for_libafl(&[Comparison::Numbers(1, right)]).list;
        assert_eq!([255, 256, -70_000, 1 << 32].map(|it| widths(it).len()), [4, 3, 2, 1]);
        assert_eq!(widths(0x0102_0304)[0], CmpValues::U32((1, 0x0102_0304, false)));
    }

    #[test]
    fn libafl_gets_operands_of_one_length() {
        let long = "n".repeat(40);
        let pairs = [("", "ab"), ("abc", "x"), (&long[..], "")];
        let logged = pairs.map(|(left, right)| Comparison::Bytes(left.into(), right.into()));
        let lengths = for_libafl(&logged).list.into_iter().map(|it| match it {
            CmpValues::Bytes((left, right)) => (left.to_slice().len(), right.to_slice().len()),
            _ => panic!("these are bytes"),
        });
        assert_eq!(lengths.collect::<Vec<_>>(), [(2, 2), (3, 3), (32, 32)]);
    }
}
