//! New texts, and moves on their tokens and lines.

use std::cell::LazyCell;
use std::ops::Range;

use bstr::{BString, ByteSlice};

use crate::{Dice, numbers};

/// A range of a text, and what takes its place.
pub type Edit = (Range<usize>, Vec<u8>);

pub const PAIRS: [(&str, &str); 6] =
    [("[", "]"), ("{", "}"), ("(", ")"), ("\"", "\""), ("'", "'"), ("<", ">")];

/// What delimits, quotes or escapes in the text protocols, in HTML and on a command line.
const PUNCTUATION: [&str; 28] = [
    "\r\n", "\n", "\r", "\t", " ", ": ", "; ", ",", "=", "\"", "'", "\\", "/", "//", "?", "#", "@",
    "&", ":", ".", "[", "]", "<", "</", "-", "--", "%", "%0a",
];

/// Latin-1, combining marks, spaces and separators, letter-like symbols, full-width forms, the
/// scripts that are written from right to left, all the small scripts, and the first two planes.
const BLOCKS: [(u32, usize); 8] = [
    (0x80, 0x80),
    (0x300, 0x70),
    (0x2000, 0x30),
    (0x2100, 0x50),
    (0xff00, 0x60),
    (0x590, 0x170),
    (0x100, 0x3000),
    (0, 0x2_0000),
];

/// Each is just past one kind of character, or one length in UTF-8.
const UNICODE_LIMITS: [u32; 10] =
    [1, 0x20, 0x80, 0x100, 0x800, 0xd800, 0xdc00, 0xe000, 0x1_0000, 0x11_0000];

/// Enough for quadratic work in C to stand out.
const INFLATED_BYTES: usize = 48 << 10;

/// For a float, and for `int`, which takes 4,300.
const TOO_MANY_DIGITS: usize = 4400;

pub fn unusual_characters(dice: &mut Dice) -> BString {
    let &(first, count) = dice.pick(&BLOCKS);
    let characters =
        (0..dice.between(1, 3)).filter_map(|_| char::from_u32(first + dice.below(count) as u32));
    characters.collect::<String>().into()
}

/// The usual ways to escape a byte.
const ESCAPES: [fn(u8) -> String; 8] = [
    |it| format!("%{it:02X}"),
    |it| format!("={it:02X}"),
    |it| format!("&#{it};"),
    |it| format!("&#x{it:x};"),
    |it| format!("\\x{it:02x}"),
    |it| format!("\\u{it:04x}"),
    |it| format!("\\{it:03o}"),
    |it| format!("\\{}", char::from(it)),
];

/// With its first byte and its signs escaped.
fn escaped_by(escape: fn(u8) -> String, text: &[u8]) -> Vec<u8> {
    let spelled = |(at, &it): (usize, &u8)| match it {
        _ if at > 0 && (it.is_ascii_alphanumeric() || !it.is_ascii()) => vec![it],
        _ => escape(it).into(),
    };
    text.iter().enumerate().flat_map(spelled).collect()
}

/// Once or twice. A reader that checks first and decodes later lets that pass. The way is mostly one
/// that `example` may use.
fn escaped(text: &[u8], example: &[u8], dice: &mut Dice) -> Vec<u8> {
    let used = ESCAPES.iter().filter(|it| example.contains(&it(0).as_bytes()[0]));
    let escape = dice.pick_from(used).filter(|_| !dice.one_in(3));
    let &escape = escape.unwrap_or_else(|| dice.pick(&ESCAPES));
    let once = escaped_by(escape, text);
    if dice.one_in(4) { escaped_by(escape, &once) } else { once }
}

fn with_swapped_case(text: &[u8]) -> Vec<u8> {
    text.iter().map(|it| if it.is_ascii_alphabetic() { it ^ 0x20 } else { *it }).collect()
}

/// Gives what a check may not take for a word, while the code after it does: the word in another case,
/// before a space, and escaped once and twice in each way that `example` uses.
pub fn respelling(example: &[u8]) -> impl Fn(&[u8]) -> Vec<Vec<u8>> {
    let used = LazyCell::new(|| {
        let example = example.to_ascii_lowercase();
        let is_used = |escape: &fn(u8) -> String| {
            example.contains(&escape(0).as_bytes()[0])
                && (b' '..=b'~').any(|it| example.contains_str(escape(it).to_ascii_lowercase()))
        };
        ESCAPES.into_iter().filter(is_used).collect::<Vec<_>>()
    });
    move |word| {
        let once_and_twice =
            |&it: &_| [escaped_by(it, word), escaped_by(it, &escaped_by(it, word))];
        let all = [with_swapped_case(word), [word, b" "].concat()].into_iter();
        all.chain(used.iter().flat_map(once_and_twice)).filter(|it| it != word).collect()
    }
}

/// A character that case folding, `int`, `isspace` or a normal form takes for `byte`.
fn look_alike(byte: u8, dice: &mut Dice) -> char {
    let from = |first: u32, offset: u8| char::from_u32(first + u32::from(offset));
    let alike = match byte.to_ascii_lowercase() {
        b'i' => Some(*dice.pick(&['\u{130}', '\u{131}'])),
        b'k' => Some('\u{212a}'),
        b's' => Some(*dice.pick(&['\u{17f}', '\u{df}'])),
        b'0'..=b'9' if dice.one_in(2) => from(0x660, byte - b'0'),
        b'!'..=b'~' => from(0xff01, byte - b'!'),
        _ => None,
    };
    alike.unwrap_or_else(|| *dice.pick(&['\u{1c}', '\u{85}', '\u{a0}', '\u{2028}', '\u{3000}']))
}

/// A code point in hexadecimal, mostly behind a word that may start an escape.
fn escape(dice: &mut Dice) -> BString {
    let mut words = std::iter::repeat_with(|| dice.word()).take(64).flatten();
    let start = words
        .find(|it| it.len() <= 3 && it.first().is_some_and(|it| b"\\%&=".contains(it)))
        .unwrap_or_default();
    let point = dice.pick(&UNICODE_LIMITS) - u32::from(dice.one_in(2));
    [start, format!("{point:00$x}", *dice.pick(&[2, 4, 4, 8])).as_bytes()].concat().into()
}

pub fn piece(dice: &mut Dice) -> BString {
    match dice.below(24) {
        0..5 => (*dice.pick(&PUNCTUATION)).into(),
        5 => vec![*dice.pick(&[0, 1, 0x0b, 0x0c, 0x1f, 0x7f])].into(),
        6 | 7 => unusual_characters(dice),
        8 => vec![dice.between(0x20, 0x7e) as u8].into(),
        9 | 10 => escape(dice),
        11 => escaped(dice.pick(&PUNCTUATION).as_bytes(), b"", dice).into(),
        12..22 if let Some(word) = dice.word() => word.into(),
        _ => (*dice.pick(&["a", "b", "1"])).into(),
    }
}

pub fn generate(dice: &mut Dice) -> BString {
    bstr::concat((0..dice.between(1, 5)).map(|_| piece(dice))).into()
}

/// Where each token starts, and the end. A token is a word, a number, or one other character.
pub fn boundaries(text: &[u8]) -> Vec<usize> {
    let is_within = |at: usize| at > 0 && text[at - 1..=at].iter().all(u8::is_ascii_alphanumeric);
    let starts = text.char_indices().map(|(start, ..)| start).filter(|&at| !is_within(at));
    starts.chain([text.len()]).collect()
}

/// A few tokens or characters in a row, or what follows one up to a delimiter.
pub fn span(text: &[u8], dice: &mut Dice) -> Range<usize> {
    let starts = match dice.below(3) {
        0 => text.char_indices().map(|(start, ..)| start).chain([text.len()]).collect(),
        _ => boundaries(text),
    };
    let run = dice.run(starts.len() - 1);
    let start = starts[run.start];
    match dice.below(4) {
        0 => start..text[start..].find_byteset(",;\r\n").map_or(text.len(), |end| start + end),
        _ => start..starts[run.end],
    }
}

fn word(text: &[u8], dice: &mut Dice) -> Range<usize> {
    let tokens = boundaries(text);
    let words = tokens.windows(2).filter(|it| text[it[0]].is_ascii_alphanumeric());
    dice.pick_from(words).map_or(0..0, |it| it[0]..it[1])
}

/// Repeats a new piece at the end of one word.
pub fn inflate(value: &mut BString, dice: &mut Dice) {
    let unit = if dice.one_in(2) {
        unusual_characters(dice).into()
    } else {
        bstr::concat((0..dice.between(1, 3)).map(|_| piece(dice)))
    };
    let is_in_word = |at: usize| value.get(at).is_some_and(u8::is_ascii_alphanumeric);
    let ends = (1..=value.len()).filter(|&at| is_in_word(at - 1) && !is_in_word(at));
    let at = dice.pick_from(ends).unwrap_or(value.len());
    value.splice(at..at, unit.repeat(INFLATED_BYTES / unit.len().max(1)));
}

/// Several numbers change at once, and each keeps its width, as the fields of a date must.
fn with_other_digits(text: &[u8], dice: &mut Dice) -> Vec<u8> {
    let mut text = text.to_vec();
    let parts = text.chunk_by_mut(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
    for part in parts.filter(|it| b"+-0123456789".contains(&it[0])).take(16) {
        match (part[0], dice.below(6)) {
            (b'+', 0..3) => part[0] = b'-',
            (b'0'..=b'9', 0) => part.fill(b'0'),
            (b'0'..=b'9', 1 | 2) => part[dice.below(part.len())] = b'0' + dice.below(10) as u8,
            _ => {}
        }
    }
    text
}

/// An item between two of the text's own signs comes again, with one word changed.
fn with_a_sibling(text: &[u8], dice: &mut Dice) -> Option<Edit> {
    let sign = *dice.pick_from(text.iter().take(1024).filter(|it| b"&,;|/ \n".contains(it)))?;
    let item =
        dice.pick_from(text.split(|&it| it == sign).take(64).filter(|it| it.len() <= 256))?;
    let (mut sibling, start) = (item.to_vec(), item.as_ptr().addr() - text.as_ptr().addr());
    let other = if dice.one_in(2) { text[word(text, dice)].into() } else { piece(dice) };
    sibling.splice(word(item, dice), other.iter().copied());
    let mut items = [item, &sibling];
    items.rotate_left(dice.below(2));
    Some((start..start + item.len(), items.join(&sign)))
}

pub fn on_tokens(text: &[u8], dice: &mut Dice, donor: &[u8]) -> Edit {
    let run = span(text, dice);
    let at = *dice.pick(&[0, run.start, run.start, run.end, run.end, text.len()]);
    let line_start = text[..at].rfind_byte(b'\n').map_or(0, |end| end + 1);
    let line = |text: &[u8], dice: &mut Dice| {
        let line = dice.pick_from(text.lines_with_terminator()).unwrap_or_default();
        line[..line.len().min(256)].to_vec()
    };
    match dice.below(44) {
        0..9 => (at..at, piece(dice).into()),
        // One more item in a list.
        41..44 if let Some(edit) = with_a_sibling(text, dice) => edit,
        9 | 41..44 => {
            let (own, sign) = (word(text, dice), dice.pick(&[",", ",", ".", ";", " "]).as_bytes());
            let own = if dice.one_in(2) { own } else { run };
            let other = if dice.one_in(2) { text[own.clone()].into() } else { piece(dice) };
            let mut items = [&text[own.clone()], &other];
            items.rotate_left(dice.below(2));
            (own, items.join(sign))
        }
        10..16 => (run, piece(dice).into()),
        16 | 17 => (run, Vec::new()),
        // Names that meet: a key that comes twice, or a reference to one.
        18 => (word(text, dice), text[word(text, dice)].into()),
        19..21 => (line_start..line_start, line(donor, dice)),
        21 => (line_start..line_start, line(text, dice)),
        22 | 23 => (run, donor[span(donor, dice)].into()),
        24 | 25 => (at..at, donor[span(donor, dice)].into()),
        26 | 27 => {
            let (open, close) = dice.pick(&PAIRS);
            (run.clone(), [open.as_bytes(), &text[run], close.as_bytes()].concat())
        }
        28..31 => {
            let first = text[run.start..].iter().position(u8::is_ascii_digit);
            let first = first.map_or(at, |it| run.start + it);
            let end = first + text[first..].iter().take_while(|it| it.is_ascii_digit()).count();
            if dice.one_in(12) {
                return (first..end, vec![b'1'; TOO_MANY_DIGITS]);
            }
            let number = text[first..end].to_str_lossy().parse().unwrap_or(0);
            (first..end, numbers::mutate(number, dice).to_string().into())
        }
        39 | 40 => {
            let run = if dice.one_in(2) { run.start..text.len() } else { run };
            (run.clone(), with_other_digits(&text[run], dice))
        }
        31 | 37 if run.len() <= 256 => (run.clone(), escaped(&text[run], donor, dice)),
        32 => (run.clone(), with_swapped_case(&text[run])),
        // A text that ends too soon.
        33 => (run.end..text.len(), Vec::new()),
        34 if let Some(at) = dice.pick_from(run.clone().filter(|&at| text[at].is_ascii())) => {
            (at..at + 1, look_alike(text[at], dice).to_string().into())
        }
        35 => (word(text, dice), piece(dice).into()),
        // What `int` takes before a number, and leaves its value alone.
        36 => {
            let start = word(text, dice).start;
            (start..start, (*dice.pick(&["0", "0", "00", "0000", "+", "0_"])).into())
        }
        _ => {
            let copies = *dice.pick(&[2, 2, 2, 3, 8, 8, 64, 64, 300, 10_000]);
            let copies = copies.min(INFLATED_BYTES / run.len().max(1)).max(1);
            (run.clone(), text[run].repeat(copies))
        }
    }
}

#[cfg(test)]
mod tests {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

    use super::*;

    fn mutants(text: &[u8]) -> Vec<Vec<u8>> {
        let mutant = |seed: u32| {
            let hash = |at| BuildHasherDefault::<DefaultHasher>::new().hash_one((seed, at));
            let entropy: Vec<_> = (0..8).flat_map(|at| hash(at).to_le_bytes()).collect();
            let (range, new) = on_tokens(text, &mut Dice::new(&entropy), b"");
            [&text[..range.start], &new, &text[range.end..]].concat()
        };
        (0..20_000).map(mutant).collect()
    }

    #[test]
    fn several_numbers_change_at_once_and_keep_their_widths() {
        assert!(mutants(b"+123.45").contains(&b"-000.00".into()));
    }

    #[test]
    fn a_word_becomes_the_first_or_the_last_of_a_list() {
        let mutants = mutants(b"x=y;");
        for text in ["x=a,y;", "x=y,a;"] {
            assert!(mutants.contains(&text.into()), "{text}");
        }
    }

    #[test]
    fn a_key_comes_again_with_another_value_between_the_texts_own_signs() {
        assert!(mutants(b"x=y|k=v").contains(&b"x=y|k=v|k=y".into()));
    }

    #[test]
    fn a_value_is_respelled_in_ways_that_a_lax_reader_takes_for_the_same() {
        let mutants = mutants(b"k=7");
        for text in ["\u{212a}=7", "k=\u{667}", "k\u{ff1d}7", "k=007", "k=+7", "k%3D7", "k%253D7"] {
            assert!(mutants.contains(&text.into()), "{text}");
        }
    }
}
