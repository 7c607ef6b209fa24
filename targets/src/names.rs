//! Moves on member names and link targets, shared by the archive formats.

use bstr::{BString, ByteSlice};
use stdfuzz_case::{Comparison, Node, NodeKind, Tree, arena};

use crate::Dice;

/// Few, so that members meet by chance.
const PLAIN: [&str; 4] = ["a", "b", "c", "e"];
const SPECIAL: [&str; 9] = ["..", "..", "..", "..", ".", ".", "", arena::CANARY, arena::DEST_NAME];
const ODD: [&[u8]; 11] = [
    b"\0",
    b"\\",
    b"..\\",
    b"NUL",
    b"\xff",
    "é".as_bytes(),
    b"\n",
    b" ",
    b"C:",
    b"A",
    arena::LEVEL.as_bytes(),
];
/// The ends of tar's name and prefix fields, of a file name, and of a path.
const LENGTHS: [usize; 7] = [100, 100, 155, 255, 255, 1024, 4096];
const MOST_FILES: usize = 8;
const LONGEST_OPERAND: usize = 64;
/// As it is, and as it stands before a reader changes signs, decodes it, or takes one such step out.
const STEPS_UP: [&str; 4] = ["../", "..\\", "%2e%2e%2f", "....//"];
pub const LONGEST: usize = 1 << 14;

fn component(dice: &mut Dice) -> &'static [u8] {
    match dice.below(16) {
        0..8 => dice.pick(&PLAIN).as_bytes(),
        8..15 => dice.pick(&SPECIAL).as_bytes(),
        _ => dice.pick::<&[u8]>(&ODD),
    }
}

pub fn join(left: &[u8], right: &[u8]) -> BString {
    [left.strip_suffix(b"/").unwrap_or(left), b"/", right].concat().into()
}

pub fn plain(dice: &mut Dice) -> BString {
    (*dice.pick(&PLAIN)).into()
}

/// What lies beside the destination. One that only starts like it passes a check of a path's start.
pub fn neighbour(dice: &mut Dice) -> BString {
    if dice.one_in(3) { [arena::DEST_NAME, PLAIN[0]].concat().into() } else { arena::CANARY.into() }
}

/// The name of an extracted file came from somewhere in the input, whatever its format. So each is
/// paired with names that would lead out from there.
pub fn ways_out(tree: &Tree) -> Vec<Comparison> {
    let is_file = |it: &Node| it.kind != NodeKind::Directory && it.name.len() <= LONGEST_OPERAND;
    let files = tree.nodes.iter().enumerate().filter(|it| is_file(it.1));
    let mut all = Vec::new();
    for (at, Node { name, .. }) in files.take(MOST_FILES) {
        let path = tree.path(at);
        let depth = 1 + path.find_iter("/").count();
        let mut ways: Vec<_> = STEPS_UP.map(|it| (name, it.repeat(depth))).into();
        ways.extend([(name, ways[0].1.clone() + arena::DEST_NAME), (&path, "/".into())]);
        for (from, way) in ways {
            // A format may fix a field's size, or pad it to a multiple of four.
            let fitting =
                from.len() + (way.len() + 1).saturating_sub(from.len()).next_multiple_of(4);
            let filler = b"a".repeat(fitting - way.len());
            let pair = |end| Comparison::Bytes(from.clone(), [way.as_bytes(), end].concat().into());
            all.extend([&name[..], &filler].map(pair));
        }
    }
    all
}

/// A name, often built on one of the `known` names of the same archive. Most stay inside the
/// destination, since extraction ends at the first member that does not.
pub fn generate(known: &[BString], dice: &mut Dice) -> BString {
    let mut name = match dice.below(8) {
        0..3 => plain(dice),
        3 => component(dice).into(),
        _ => dice.pick_from(known).cloned().unwrap_or_else(|| plain(dice)),
    };
    for _ in 0..*dice.pick(&[0, 0, 0, 0, 1, 1, 1, 2]) {
        name = join(&name, component(dice));
    }
    while dice.one_in(4) {
        respell(&mut name, dice);
    }
    name
}

/// A link's target. Some climb as far as `name` is deep, give or take one: the edge of what is allowed.
pub fn link_target(name: &[u8], known: &[BString], dice: &mut Dice) -> BString {
    if !dice.one_in(4) {
        return generate(known, dice);
    }
    let steps = (name.find_iter("/").count() + *dice.pick(&[1, 1, 1, 0, 2])).saturating_sub(1);
    let climb = if steps == 0 { ".".into() } else { vec![".."; steps].join("/") };
    if dice.one_in(2) { climb.into() } else { join(climb.as_bytes(), component(dice)) }
}

/// Another spelling of the same path, as long as no link is involved.
pub fn respell(name: &mut BString, dice: &mut Dice) {
    let mut parts: Vec<&[u8]> = name.split_str("/").collect();
    let at = dice.below(parts.len() + 1);
    match dice.below(6) {
        0 | 1 => parts.push(b""),
        2 => parts.insert(at, dice.pick(&[".", ""]).as_bytes()),
        3 | 4 => drop(parts.splice(at..at, [dice.pick(&PLAIN).as_bytes(), b".."])),
        _ => drop(parts.splice(0..0, [b"..", arena::DEST_NAME.as_bytes()])),
    }
    *name = bstr::join("/", parts).into();
}

pub fn mutate(name: &mut BString, known: &[BString], dice: &mut Dice) {
    if dice.one_in(6) {
        return respell(name, dice);
    }
    let mut parts: Vec<BString> = name.split_str("/").map(BString::from).collect();
    let at = dice.below(parts.len());
    let other = dice.pick_from(known).cloned().unwrap_or_else(|| plain(dice));
    match dice.below(21) {
        0..3 => parts = vec![generate(known, dice)],
        3..5 => parts = vec![other],
        5 => parts.insert(0, other.trim_end_with(|c| c == '/').into()),
        6 => parts.push(other),
        7..9 => parts.push(component(dice).into()),
        9 => parts.insert(at, component(dice).into()),
        10..12 => parts[at] = component(dice).into(),
        12 | 13 => drop(parts.remove(at)),
        14 => parts.push(BString::default()),
        15 => parts.insert(0, (*dice.pick(&["", "", "/", arena::DEST])).into()),
        // As many steps up as some name is deep, give or take one.
        16 => {
            let steps = other.split_str("/").count() + dice.below(3) - 1;
            let at = if dice.one_in(2) { parts.len() } else { 0 };
            parts.splice(at..at, std::iter::repeat_n(BString::from(".."), steps));
        }
        17 => parts[at].extend_from_slice(dice.pick::<&[u8]>(&ODD)),
        18 => {
            let taken = if dice.one_in(2) { name.len() } else { parts[at].len() };
            let missing = (dice.pick(&LENGTHS) + dice.below(3) - 1).saturating_sub(taken);
            // A limit in bytes may be checked in characters.
            let filler = dice.pick(&["n", "n", "\u{e9}"]);
            parts[at].extend(filler.repeat(missing.div_ceil(filler.len())).bytes());
        }
        19 => parts = vec!["..".into(), neighbour(dice)],
        _ => {
            let copies = *dice.pick(&[1, 1, 2, 4, 16, 50]);
            let part = parts[at].clone();
            parts.splice(at..at, std::iter::repeat_n(part, copies));
        }
    }
    *name = bstr::join("/", parts).into();
    name.truncate(LONGEST);
}

/// One component to respell wherever it occurs, so that the members still meet, and how.
pub fn renaming(known: &[BString], dice: &mut Dice) -> Option<(BString, BString)> {
    let from = BString::from(dice.pick_from(known.iter().flat_map(|name| name.split_str("/")))?);
    let to = match dice.below(6) {
        0 => component(dice).into(),
        1 | 2 => bstr::join("/", vec![&from; dice.between(2, 5)]).into(),
        3 | 4 => [
            &from[..],
            &b"n".repeat(dice.pick(&LENGTHS[1..5]).saturating_sub(from.len() + dice.below(16))),
        ]
        .concat()
        .into(),
        _ => join(&plain(dice), &from),
    };
    Some((from, to))
}

pub fn rename(name: &mut BString, from: &[u8], to: &[u8]) {
    let parts = name.split_str("/").map(|part| if part == from { to } else { part });
    let renamed = bstr::join("/", parts);
    if renamed.len() <= LONGEST && !name.is_empty() {
        *name = renamed.into();
    }
}

fn is_special(component: &[u8]) -> bool {
    matches!(component, b"" | b"." | b"..")
}

/// Respellings that give the archive's components the plainest names, in order of appearance.
pub fn plainer_components(known: &[BString]) -> Vec<(BString, BString)> {
    let mut used: Vec<&[u8]> = Vec::new();
    for part in known.iter().flat_map(|name| name.split_str("/")).filter(|part| !is_special(part)) {
        if !used.contains(&part) && used.len() < 64 {
            used.push(part);
        }
    }
    let letters = || "abcefghijk".as_bytes().chunks(1);
    let mut renamings = Vec::new();
    for &part in &used {
        let free =
            letters().take_while(|&letter| letter != part).find(|letter| !used.contains(letter));
        let Some(letter) = free else { continue };
        renamings.push((part.into(), letter.into()));
        for length in [101, part.len()] {
            let filler = letter.repeat(length);
            if 1 < length
                && length <= part.len()
                && (length < part.len() || part.iter().any(|&c| c != part[0]))
            {
                renamings.push((part.into(), filler.into()));
            }
        }
    }
    renamings
}

/// Names with less in them than `name`.
pub fn simpler(name: &[u8]) -> Vec<BString> {
    let parts: Vec<&[u8]> = name.split_str("/").collect();
    let mut simpler: Vec<BString> = Vec::new();
    if !PLAIN.iter().any(|plain| plain.as_bytes() == name) {
        simpler.extend(PLAIN[..3].iter().map(|&plain| plain.into()));
    }
    simpler.extend(name.split_once_str("\0").map(|(before, _)| before.into()));
    if parts.len() > 1 {
        for range in crate::model::removals(parts.len()).into_iter().take(48) {
            if range.len() < parts.len() {
                simpler.push(
                    bstr::join("/", [&parts[..range.start], &parts[range.end..]].concat()).into(),
                );
            }
        }
    }
    for (index, part) in parts.iter().enumerate().take(16) {
        let with = |new: &[u8]| {
            bstr::join("/", [&parts[..index], &[new], &parts[index + 1..]].concat()).into()
        };
        if parts.len() > 1 && !PLAIN.iter().any(|plain| plain.as_bytes() == *part) {
            simpler.push(with(b"a"));
        }
        if part.len() > 1
            && !is_special(part)
            && (part.len() < 100 || part.iter().any(|&c| c != part[0]))
        {
            simpler.extend(crate::data::shorter(part).iter().take(6).map(|new| with(new)));
        }
    }
    simpler
}
