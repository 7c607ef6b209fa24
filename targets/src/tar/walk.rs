//! Members whose names and link targets are walks through what the earlier members made. They meet
//! each other far more often than random names do, and few of them end the extraction.

use bstr::BString;

use super::model::{Entry, kind};
use super::sketch::{DEST, Place, Sketch, Thing};
use crate::{Dice, names};

const KINDS: [(u8, usize); 4] =
    [(kind::SYMLINK, 11), (kind::DIRECTORY, 5), (kind::HARDLINK, 5), (kind::FILE, 2)];

/// How likely a step is to go to each child of that kind, to a new name, and up.
struct Odds {
    link: usize,
    folder: usize,
    file: usize,
    missing: usize,
    /// Added for a link or a missing name that an earlier path goes through.
    passed: usize,
    new: usize,
    up: usize,
}

const TO_A_FOLDER: Odds =
    Odds { link: 12, folder: 4, file: 0, missing: 1, passed: 0, new: 3, up: 2 };
const TO_A_MEMBER: Odds =
    Odds { link: 2, folder: 1, file: 2, missing: 3, passed: 12, new: 6, up: 2 };
const TO_A_TARGET: Odds =
    Odds { link: 5, folder: 9, file: 1, missing: 2, passed: 0, new: 3, up: 4 };

struct Walk<'a> {
    sketch: &'a mut Sketch,
    place: Place,
    parts: Vec<BString>,
    is_past_a_link: bool,
}

impl<'a> Walk<'a> {
    fn from(place: Place, sketch: &'a mut Sketch) -> Self {
        Self { sketch, place, parts: Vec::new(), is_past_a_link: false }
    }

    fn go(&mut self, path: BString) {
        let named = self.sketch.locate_from(self.place, &path);
        self.place = self.sketch.follow(self.place, &path);
        self.is_past_a_link = self.place != named;
        self.parts.push(path);
    }

    fn step(&mut self, odds: &Odds, dice: &mut Dice) {
        let nodes = &self.sketch.nodes;
        let children = nodes[self.place].children.iter().map(|&child| {
            let passed = if nodes[child].is_passed { odds.passed } else { 0 };
            let weight = match nodes[child].thing {
                Thing::Link(_) => odds.link + passed,
                Thing::Folder => odds.folder,
                Thing::File => odds.file,
                Thing::Missing => odds.missing + passed,
            };
            (&nodes[child].name, weight)
        });
        let is_new = |name: &BString| children.clone().all(|(taken, _)| taken != name);
        // Some come from elsewhere in the tree, so that an odd or a long name spreads.
        let mut draw = || match dice.pick(nodes) {
            node if !node.name.is_empty() && dice.one_in(2) => node.name.clone(),
            _ => names::plain(dice),
        };
        let new = (0..3).map(|_| draw()).find(is_new).unwrap_or_else(|| "f".into());
        let up = "..".into();
        // After a link, a step up leads somewhere else than the text suggests.
        let up_odds = if self.is_past_a_link { 3 * odds.up } else { odds.up };
        let others = [(&new, odds.new), (&up, if self.place > DEST { up_odds } else { 0 })];
        let choices: Vec<_> = others.into_iter().chain(children).collect();
        let chosen = dice.weighted(&choices, |(_, weight)| *weight).0.clone();
        self.go(chosen);
    }

    fn climb_to_the_top(&mut self) {
        (0..self.sketch.depth(self.place)).for_each(|_| self.go("..".into()));
    }

    /// Mostly one of the latest, or one whose name has come to mean something else.
    fn go_to_an_earlier_member(&mut self, dice: &mut Dice) {
        let most = *dice.pick(&[1, 3, usize::MAX]);
        let stale = dice.pick_from(self.sketch.stale_names()).filter(|_| !dice.one_in(3));
        let any = || dice.pick_from(self.sketch.names.iter().rev().take(most)).cloned();
        if let Some(name) = stale.or_else(any) {
            self.climb_to_the_top();
            self.go(name);
        }
    }

    /// The first thing that a filter must refuse: one step too far.
    fn leave(&mut self, dice: &mut Dice) {
        self.climb_to_the_top();
        self.go("..".into());
        if !dice.one_in(3) {
            self.go(names::neighbour(dice));
        }
    }

    fn text(self, dice: &mut Dice) -> BString {
        let mut text = self.parts.into_iter().reduce(|left, right| names::join(&left, &right));
        let text = text.get_or_insert_with(|| ".".into());
        if dice.one_in(12) {
            names::respell(text, dice);
        }
        text.truncate(names::LONGEST);
        std::mem::take(text)
    }
}

/// Adds a member to the sketch, and returns it. One that would fail is mostly drawn again.
pub fn member(sketch: &mut Sketch, dice: &mut Dice) -> Entry {
    loop {
        // A path that is only considered must leave no trace.
        let draft = &mut sketch.clone();
        // Links have little to do until there is a folder.
        let is_flat = sketch.nodes[DEST + 1..].iter().all(|node| node.thing != Thing::Folder);
        let kind = if is_flat && dice.one_in(3) {
            kind::DIRECTORY
        } else {
            dice.weighted(&KINDS, |(_, weight)| *weight).0
        };
        let mut entry = Entry::new(name(draft, dice), kind);
        if kind::is_link(kind) {
            entry.link = target(&entry, draft, dice);
        }
        if dice.below(16) == 0 || sketch.admits(&entry) {
            sketch.extract(&entry);
            return entry;
        }
    }
}

/// A member that goes one step too far, often under another spelling. Extraction should end there.
pub fn trespasser(sketch: &mut Sketch, dice: &mut Dice) -> Entry {
    let mut entry = Entry::new(name(sketch, dice), dice.weighted(&KINDS, |(_, weight)| *weight).0);
    let own = sketch.locate(&entry.name);
    let start = if entry.kind == kind::SYMLINK { sketch.nodes[own].parent } else { DEST };
    let mut walk = Walk::from(start, sketch);
    if !dice.one_in(3) {
        walk.go_to_an_earlier_member(dice);
    }
    walk.leave(dice);
    *(if kind::is_link(entry.kind) { &mut entry.link } else { &mut entry.name }) = walk.text(dice);
    if let Some(path) = dice.pick_from(entry.names_mut()).filter(|_| !dice.one_in(3)) {
        names::respell(path, dice);
    }
    entry
}

pub fn name(sketch: &mut Sketch, dice: &mut Dice) -> BString {
    let mut walk = Walk::from(DEST, sketch);
    if dice.one_in(5) {
        walk.go_to_an_earlier_member(dice);
    } else {
        (0..*dice.pick(&[0, 0, 0, 0, 1, 1, 1, 1, 2])).for_each(|_| walk.step(&TO_A_FOLDER, dice));
    }
    if dice.one_in(32) {
        walk.leave(dice);
    } else {
        walk.step(&TO_A_MEMBER, dice);
    }
    walk.text(dice)
}

pub fn target(link: &Entry, sketch: &mut Sketch, dice: &mut Dice) -> BString {
    let is_hard = link.kind == kind::HARDLINK;
    let own = sketch.locate(&link.name);
    let mut walk = Walk::from(if is_hard { DEST } else { sketch.nodes[own].parent }, sketch);
    if dice.below(4) < if is_hard { 3 } else { 1 } {
        walk.go_to_an_earlier_member(dice);
    } else {
        (0..*dice.pick(&[0, 0, 1, 1, 1, 2, 2, 3])).for_each(|_| walk.step(&TO_A_TARGET, dice));
    }
    match dice.below(if is_hard { 64 } else { 16 }) {
        0..4 => walk.climb_to_the_top(),
        4 | 5 => {
            walk.climb_to_the_top();
            walk.step(&TO_A_TARGET, dice);
        }
        6 => walk.leave(dice),
        _ => {}
    }
    walk.text(dice)
}

#[cfg(test)]
mod tests {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

    use super::*;

    #[test]
    fn most_members_stay_inside_and_many_meet_an_earlier_one() {
        let (mut inside, mut meeting) = (0, 0);
        for seed in 0..1000 {
            let hash =
                |at| BuildHasherDefault::<DefaultHasher>::default().hash_one((seed, at)) as u8;
            let entropy: Vec<u8> = (0..256).map(hash).collect();
            let (dice, mut sketch) = (&mut Dice::new(&entropy), Sketch::of([]));
            for _ in 0..4 {
                member(&mut sketch, dice);
            }
            let (name, known) = (name(&mut sketch, dice), sketch.names.clone());
            let place = sketch.locate(&name);
            inside += usize::from(place >= DEST);
            meeting += usize::from(known.iter().any(|it| sketch.locate(it) == place));
        }
        assert!((850..1000).contains(&inside) && meeting > 250, "{inside} {meeting}");
    }
}
