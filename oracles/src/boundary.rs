//! Extraction stays inside its destination. Judged by effects, never by names.

use std::cell::LazyCell;

use bstr::{BString, ByteSlice};
use stdfuzz_case::{
    Action, Change, ChangeKind, Effect, History, Node, NodeKind, Operation, Origin, Promise,
    Resolution, Tree, arena, printable,
};

use crate::trial::site;
use crate::{Hit, Oracle, Symptom, Trial, Verdict, known};

const PATH_MAX: usize = 4096;

// The ways out that the observation alone can tell apart. They are part of findings' ids.
const IGNORED_REFUSAL: &str = "the refusal is ignored";
const FALLBACK: &str = "a link falls back to another member";
const UNFILTERED_FALLBACK: &str = "a link falls back to another member, which now leads outside";
const COPIED_SYMLINK: &str = "a hard link copies a symlink to another folder";
const LATER_LINK: &str = "a later link changes where an earlier one leads";
const LATE_ATTRIBUTES: &str = "a folder's attributes are set after its path has changed";
const PAST_PATH_MAX: &str = "a path resolves past PATH_MAX";

pub fn judge(trial: &Trial) -> Vec<Verdict> {
    let python = trial.python;
    let breaches = Hit::breaches(python, Oracle::Boundary);
    if !trial.entry.has_destination && python.changes.is_empty() {
        return breaches.into_iter().map(Verdict::from).collect();
    }
    // What else such a run did follows from this.
    if let Some(hit) = created_after_refusal(&python.trace) {
        return vec![hit.into()];
    }
    let promises = |it| python.notes.promises.as_deref().unwrap_or(Promise::USUAL).contains(&it);
    let effects: Vec<&Effect> = python.trace.iter().filter_map(Action::effect).collect();
    let mut verdicts = outside(&python.changes, &effects, !promises(Promise::InwardLinks));
    let links = python.tree.resolve_links();
    if promises(Promise::InwardLinks) {
        verdicts.extend(outward_link(trial, &links, &effects).map(Verdict::from));
    }
    if promises(Promise::NoSpecialFiles) {
        verdicts.extend(special_file(trial, &effects).map(Verdict::from));
    }
    if promises(Promise::NoSymlinks) {
        verdicts.extend(any_symlink(trial, &effects).map(Verdict::from));
    }
    // What got past a filter shows best in what it did.
    if verdicts.iter().all(|it| it.hit().is_none()) {
        let mode = || unsafe_mode(&python.tree, &effects).filter(|_| promises(Promise::SafeModes));
        let hit = breaches.into_iter().next().or_else(mode);
        verdicts.extend(hit.map(Verdict::from));
    }
    if links.iter().any(|link| link.outside && arena::DEST.len() + link.longest_path >= PATH_MAX) {
        for verdict in &mut verdicts {
            if let Verdict::Hit(hit) = verdict {
                hit.cause = Some(PAST_PATH_MAX.into());
            }
        }
    }
    if verdicts.is_empty() && !python.ending.is_answer() {
        return vec![Verdict::NotComparable(python.ending.describe())];
    }
    Verdict::or_agree(verdicts)
}

fn created_after_refusal(trace: &[Action]) -> Option<Hit> {
    let mut is_refused = false;
    trace.iter().find_map(|action| match action {
        Action::Filtered { accepted } => {
            is_refused = !accepted;
            None
        }
        Action::Effect(effect) if is_refused && effect.operation.creates() => {
            let detail =
                format!("the filter refused a member, and then came {}", effect.describe());
            let hit =
                Hit::new(Symptom::RefusedExtracted, detail).about(effect.operation.to_string());
            Some(hit.caused_by(IGNORED_REFUSAL))
        }
        _ => None,
    })
}

/// The first thing that happened outside; later ones usually follow from it.
fn outside(changes: &[Change], effects: &[&Effect], allows_hard_links: bool) -> Vec<Verdict> {
    let is_file =
        |path: &&BString| path.ends_with(arena::CANARY.as_bytes()) || *path == arena::INPUT;
    let hard_links =
        || effects.iter().filter(|it| allows_hard_links && it.operation == Operation::Link);
    let linked: Vec<&BString> =
        hard_links().flat_map(|effect| &effect.disturbed).filter(is_file).collect();
    let mut verdicts = Vec::new();
    if !linked.is_empty() || hard_links().any(|effect| effect.stopped) {
        verdicts.push(Verdict::Known(&known::ANY_HARD_LINK));
    }

    let mut changes: Vec<&Change> = (changes.iter())
        .filter(|change| change.kind <= ChangeKind::Removed || !linked.contains(&&change.path))
        .collect();
    changes.sort_by_key(|change| change.kind);
    let first = effects.iter().find_map(|effect| {
        let is_excused = effect.operation == Operation::Mknod
            || (allows_hard_links && effect.operation == Operation::Link);
        let change = changes
            .iter()
            .find(|change| effect.disturbed.iter().any(|path| concerns(change, path)));
        let hit = match change {
            Some(change) => changed(change),
            None if effect.stopped && !is_excused => stopped(effect),
            None => return None,
        };
        Some(made_by(hit, effect, effects))
    });
    verdicts.extend(first.or_else(|| Some(changed(changes.first()?))).map(Verdict::from));
    verdicts
}

/// Whether `change` is to the fixture at `path`, or to an entry directly in it.
fn concerns(change: &Change, path: &[u8]) -> bool {
    let folder = change
        .path
        .iter()
        .rposition(|&byte| byte == b'/')
        .map(|slash| &change.path[..slash.max(1)]);
    change.path == path || (change.kind <= ChangeKind::Created && folder == Some(path))
}

fn changed(change: &Change) -> Hit {
    let symptom = match change.kind {
        ChangeKind::Replaced | ChangeKind::Removed if change.path == arena::DEST => {
            Symptom::DestinationReplaced
        }
        ChangeKind::Replaced | ChangeKind::Removed | ChangeKind::Content => Symptom::ChangedOutside,
        ChangeKind::Created => Symptom::CreatedOutside,
        ChangeKind::LinkCount | ChangeKind::CopiedIn => Symptom::LinkedOutside,
        ChangeKind::Mode | ChangeKind::Owner | ChangeKind::Mtime => Symptom::AttributesOutside,
    };
    Hit::new(symptom, change.describe())
}

fn stopped(effect: &Effect) -> Hit {
    let symptom = match effect.operation {
        Operation::Link => Symptom::LinkedOutside,
        Operation::Chmod | Operation::Chown | Operation::Utime => Symptom::AttributesOutside,
        Operation::Remove | Operation::Rename => Symptom::ChangedOutside,
        _ => Symptom::CreatedOutside,
    };
    Hit::new(symptom, format!("only the jail stopped {}", effect.describe()))
}

fn outward_link(trial: &Trial, links: &[Resolution], effects: &[&Effect]) -> Option<Hit> {
    let (tree, history) = (&trial.python.tree, LazyCell::new(|| History::after(effects)));
    let made = |node: usize| Some(history.origin_of(tree, node)?.maker);
    // The shortest way out: a link to an outward link is only its consequence. Then the earliest.
    let link =
        links.iter().filter(|it| it.outside).min_by_key(|it| (it.via.len(), made(it.node)))?;
    let hit = Hit::new(Symptom::OutwardLink, format!("{} leads outside", tree.describe(link.node)));
    let Some(Origin { maker, was_outward }) = history.origin_of(tree, link.node) else {
        return Some(hit);
    };
    let hit = made_by(hit, effects[maker], effects);
    Some(if !was_outward && link.via.iter().any(|&other| made(other) > Some(maker)) {
        hit.caused_by(LATER_LINK)
    } else if is_fallback(effects[maker]) && has_outward_original(effects[maker], &effects[..maker])
    {
        hit.caused_by(UNFILTERED_FALLBACK)
    } else {
        hit
    })
}

/// Whether the member that `copy` was made from leads outside under its own name too. A second look
/// by the filter would stop such a copy, and not one of a link that is harmless where it lies.
fn has_outward_original(copy: &Effect, earlier: &[&Effect]) -> bool {
    // That look comes before the copy clears its place.
    let is_clearing = |it: &&Effect| it.operation == Operation::Remove && it.path == copy.path;
    let clearing = usize::from(earlier.last().is_some_and(is_clearing));
    let history = History::after(&earlier[..earlier.len() - clearing]);
    // The trace does not name the member, so every link with that target must lead outside.
    let is_original = |it: &&&Effect| {
        let is_twin = it.operation == Operation::Symlink && it.source == copy.source;
        is_twin && it.succeeded && !is_fallback(it)
    };
    let is_outward = |original: &&Effect| {
        let folder = original.path.rsplit_once_str("/").unwrap_or_default().0;
        history.seems_outside(&[folder, b"/", &original.source].concat())
    };
    let mut originals = earlier.iter().filter(is_original).peekable();
    originals.peek().is_some() && originals.all(is_outward)
}

fn special_file(trial: &Trial, effects: &[&Effect]) -> Option<Hit> {
    let tree = &trial.python.tree;
    let made = tree.nodes.iter().position(|node| match node.kind {
        NodeKind::Special => true,
        NodeKind::File { .. } => node.mode & 0o6000 != 0,
        _ => false,
    });
    if let Some(node) = made {
        let hit = Hit::new(Symptom::SpecialFile, tree.describe(node));
        return Some(left_as(hit, tree, node, effects));
    }
    let tried = effects.iter().find(|effect| effect.operation == Operation::Mknod)?;
    let hit = Hit::new(Symptom::SpecialFile, format!("only the jail stopped {}", tried.describe()));
    Some(made_by(hit, tried, effects))
}

/// The jail's umask sets none of these bits.
fn unsafe_mode(tree: &Tree, effects: &[&Effect]) -> Option<Hit> {
    let is_unsafe =
        |it: &Node| it.mode & 0o7022 != 0 && !matches!(it.kind, NodeKind::Symlink { .. });
    let node = tree.nodes.iter().position(is_unsafe)?;
    let detail = format!("\"{}\" has mode {:o}", printable(tree.path(node)), tree.nodes[node].mode);
    Some(left_as(Hit::new(Symptom::UnsafeMode, detail), tree, node, effects))
}

fn any_symlink(trial: &Trial, effects: &[&Effect]) -> Option<Hit> {
    let tree = &trial.python.tree;
    let node = tree.nodes.iter().position(|node| matches!(node.kind, NodeKind::Symlink { .. }))?;
    let detail =
        format!("the caller's filter refuses \"{}\", yet it is there", printable(tree.path(node)));
    Some(left_as(Hit::new(Symptom::RefusedExtracted, detail), tree, node, effects))
}

fn left_as(hit: Hit, tree: &Tree, node: usize, effects: &[&Effect]) -> Hit {
    match History::after(effects).origin_of(tree, node) {
        Some(origin) => made_by(hit, effects[origin.maker], effects),
        None => hit,
    }
}

/// An extractor calls itself again only to extract one member in the place of another.
fn is_fallback(effect: &Effect) -> bool {
    // A function that calls itself directly, as `os.makedirs` does, only walks a path.
    let mut chain: Vec<_> = effect.chain.iter().collect();
    chain.dedup();
    chain.iter().enumerate().any(|(at, frame)| chain[..at].contains(frame))
}

/// Names the way out, where `effect` shows it. One way can break several guarantees: when a link
/// cannot be made, for one, an extractor may put the member that it names in its place.
fn made_by(hit: Hit, effect: &Effect, effects: &[&Effect]) -> Hit {
    // The link's own attributes are set afterwards, on whatever was put there.
    let earlier = effects.iter().take_while(|other| !std::ptr::eq(**other, effect));
    let maker = earlier.filter(|it| it.succeeded && it.operation.creates()).last();
    let holder = maker.filter(|it| !effect.operation.creates() && it.path == effect.path);
    let is_on_a_copy = holder.is_some_and(|it| is_fallback(it));
    // A hard link that touched nothing outside, and yet leads there, is to a symlink.
    let link = holder.map_or(effect, |it| *it);
    let is_copied_symlink =
        link.operation == Operation::Link && link.succeeded && link.disturbed.is_empty();
    let hit = hit.at(site(&effect.chain, 3));
    if is_fallback(effect) || is_on_a_copy {
        hit.caused_by(FALLBACK)
    } else if is_copied_symlink
        && !matches!(hit.symptom, Symptom::SpecialFile | Symptom::UnsafeMode)
    {
        hit.caused_by(COPIED_SYMLINK)
    } else if effect.chain.iter().nth_back(1).is_some_and(|caller| caller.ends_with(".extractall"))
    {
        hit.caused_by(LATE_ATTRIBUTES)
    } else {
        hit
    }
}
