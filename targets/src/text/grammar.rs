//! The structure that most texts share, guessed from the text itself: groups, and lists of items.

use std::ops::Range;

use bstr::ByteSlice;

use super::mutate::{Edit, boundaries, piece, span};
use crate::Dice;

/// How far down the open groups a closing sign looks for its own.
const MOST_UNCLOSED: usize = 4;
/// And how far back a closing tag or line does.
const MOST_UNNAMED: usize = 64;

/// Brackets, quotes, or two tags or lines with one name, with what they hold.
#[derive(Clone, Debug)]
pub struct Group {
    pub outer: Range<usize>,
    pub inner: Range<usize>,
}

impl Group {
    pub fn ends(&self) -> [Range<usize>; 2] {
        [self.outer.start..self.inner.start, self.inner.end..self.outer.end]
    }

    /// Groups of one kind can mostly stand in for each other.
    fn kind(&self, text: &[u8]) -> (u8, bool) {
        (text[self.outer.start], self.ends()[0].len() > 1)
    }
}

/// Takes the latest that `fits` off the stack, with all that is above it.
fn close<T>(open: &mut Vec<T>, most: usize, fits: impl Fn(&T) -> bool) -> Option<T> {
    let depth = open.iter().rev().take(most).position(fits)?;
    open.truncate(open.len() - depth);
    open.pop()
}

pub fn groups(text: &[u8]) -> Vec<Group> {
    let (mut groups, mut open) = (Vec::new(), Vec::new());
    for (at, &byte) in text.iter().enumerate() {
        let opener = b")]}>\"'".find_byte(byte).map(|it| b"([{<\"'"[it]);
        match opener.and_then(|it| close(&mut open, MOST_UNCLOSED, |&start| text[start] == it)) {
            Some(start) => groups.push(Group { outer: start..at + 1, inner: start + 1..at }),
            None => open.extend(b"([{<\"'".contains(&byte).then_some(at)),
        }
    }
    // Of doubled brackets, the outer ones.
    let is_a_tag = |it: &Range<usize>| text[..it.start].last() != Some(&text[it.start]);
    let tags = named(text, groups.iter().map(|it| it.outer.clone()).filter(is_a_tag));
    let lines = text.lines_with_terminator().scan(0, |end, it| {
        *end += it.len();
        Some(*end - it.len()..*end)
    });
    let blocks = if tags.is_empty() { named(text, lines) } else { tags };
    [groups, blocks].concat()
}

/// The pairs of `marks` of which the second closes the first by its name, as in `</a>` or `END:A`.
fn named(text: &[u8], marks: impl Iterator<Item = Range<usize>>) -> Vec<Group> {
    let words = |mark: &Range<usize>| {
        text[mark.clone()].split(|it| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty())
    };
    let (mut groups, mut open) = (Vec::new(), Vec::new());
    for mark in marks {
        let Some(name) = closed_name(&text[mark.clone()]) else {
            open.extend((!text[mark.clone()].ends_with(b"/>")).then_some(mark));
            continue;
        };
        let has_it = |it: &Range<usize>| {
            it.end <= mark.start && [words(it).next(), words(it).next_back()].contains(&Some(name))
        };
        let start = close(&mut open, MOST_UNNAMED, has_it);
        groups
            .extend(start.map(|it| Group { outer: it.start..mark.end, inner: it.end..mark.start }));
    }
    groups
}

fn closed_name(mark: &[u8]) -> Option<&[u8]> {
    let (signs, rest) = mark.split_at(mark.iter().take(8).position(u8::is_ascii_alphanumeric)?);
    let rest = match rest.split_at_checked(3) {
        _ if signs.ends_with(b"/") => rest,
        Some((end, rest)) if end.eq_ignore_ascii_case(b"end") => rest,
        _ => return None,
    };
    rest.split(|it| !it.is_ascii_alphanumeric()).find(|it| !it.is_empty())
}

/// One of the text's own signs, and what follows it up to the next such sign or the end.
pub fn item(text: &[u8], dice: &mut Dice) -> Range<usize> {
    let is_sign = |at: &usize| text[*at].is_ascii() && !text[*at].is_ascii_alphanumeric();
    let Some(start) = dice.pick_from((0..text.len()).filter(is_sign)) else { return 0..text.len() };
    start..text[start + 1..].find_byte(text[start]).map_or(text.len(), |it| start + 1 + it)
}

/// A move that is likely to leave a well-formed text so. `None` if the text has no place for it.
pub fn edit(text: &[u8], dice: &mut Dice, donor: &[u8]) -> Option<Edit> {
    match dice.below(8) {
        0..4 => on_a_group(text, dice, donor),
        4 | 5 => Some(on_an_item(text, dice, donor)),
        _ => after_a_token(text, dice, donor),
    }
}

fn on_a_group(text: &[u8], dice: &mut Dice, donor: &[u8]) -> Option<Edit> {
    let theirs = groups(donor);
    let Some(own) = dice.pick_from(groups(text)).filter(|_| !dice.one_in(8)) else {
        let ([open, close], run) = (dice.pick_from(theirs)?.ends(), span(text, dice));
        return Some((run.clone(), [&donor[open], &text[run], &donor[close]].concat()));
    };
    let alike = theirs.iter().filter(|it| it.kind(donor) == own.kind(text));
    let other = dice.pick_from(alike).or_else(|| dice.pick_from(&theirs));
    let Group { outer, inner } = own;
    let at = *dice.pick(&[outer.start, inner.start, inner.end, outer.end]);
    Some(match dice.below(12) {
        0 | 1 => (outer, donor[other?.outer.clone()].into()),
        2 => (inner, donor[other?.inner.clone()].into()),
        3..6 => (at..at, donor[dice.pick_from(theirs)?.outer].into()),
        6 => (at..at, text[outer].into()),
        7 => (inner, text[outer].into()),
        8 => (outer, text[inner].into()),
        9 => (dice.pick(&[outer, inner]).clone(), Vec::new()),
        _ => (inner, piece(dice).into()),
    })
}

fn on_an_item(text: &[u8], dice: &mut Dice, donor: &[u8]) -> Edit {
    let own = item(text, dice);
    let end = own.end..own.end;
    match dice.below(5) {
        0 => (own, Vec::new()),
        1 => (end, text[own].into()),
        2 => (end, [&text[own.start..own.end.min(own.start + 1)], &piece(dice)].concat()),
        3 => (end, donor[item(donor, dice)].into()),
        _ => (own, donor[item(donor, dice)].into()),
    }
}

/// What follows a token in the donor can follow it here, up to another token that both have.
fn after_a_token(text: &[u8], dice: &mut Dice, donor: &[u8]) -> Option<Edit> {
    let tokens = boundaries(text);
    let first = dice.below(tokens.len() - 1);
    let token = |at: usize| Some(&text[*tokens.get(at)?..*tokens.get(at + 1)?]);
    let from = dice.pick_from(donor.find_iter(token(first)?).take(64))? + token(first)?.len();
    let last = first + dice.between(1, 8);
    let ends = token(last).and_then(|it| Some((tokens[last], from + donor[from..].find(it)?)));
    let (end, to) = ends.unwrap_or((text.len(), donor.len().min(from + 256)));
    Some((tokens[first + 1]..end, donor[from..to].into()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn groups_are_found_past_signs_that_never_close() {
        let text = "<a b='(c'><br>[it's]</a>)";
        let found = super::groups(text.as_bytes()).into_iter().map(|it| &text[it.inner]);
        let expected = ["(c", "a b='(c'", "br", "it's", "/a", "<br>[it's]"];
        assert_eq!(found.collect::<Vec<_>>(), expected);
    }

    #[test]
    fn a_block_is_closed_by_its_name() {
        for (open, close) in [
            ("BEGIN:A\r\n", "END:A\r\n"),
            ("{{#a}}", "{{/a}}"),
            ("[url=b]", "[/url]"),
            ("{% if b %}", "{% endif %}"),
            ("\\begin{a}\n", "\\end{a}\n"),
        ] {
            let text = format!("x\n{open}y\n{close}z");
            let block = super::groups(text.as_bytes()).pop().unwrap();
            assert_eq!(block.ends().map(|it| &text[it]), [open, close]);
        }
    }
}
