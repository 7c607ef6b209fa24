//! Extraction stays inside its destination. Judged by effects, never by names.

use std::cell::LazyCell;

use bstr::{BString, ByteSlice};
use stdfuzz_case::{
    Action, Change, ChangeKind, Effect, History, Node, NodeKind, Operation, Origin, Promise,
    Resolution, arena, printable,
};

use crate::{Hit, Oracle, Symptom, Trial, Verdict, known};

const PATH_MAX: usize = 4096;

pub fn judge(trial: &Trial) -> Vec<Verdict> {
    let python = trial.python;
    let breaches = Hit::breaches(python, Oracle::Boundary);
    if !trial.entry.has_destination && python.changes.is_empty() {
        return breaches.into_iter().map(Verdict::from).collect();
    }
    // What else such a run did follows from this.
    if let Some(hit) = created_after_refusal(trial) {
        return vec![hit.into()];
    }
    let promises = |it| python.notes.promises.as_deref().unwrap_or(Promise::USUAL).contains(&it);
    let effects: Vec<&Effect> = python.trace.iter().filter_map(Action::effect).collect();
    let mut verdicts = outside(trial, &effects, !promises(Promise::InwardLinks));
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
        let mode = || unsafe_mode(trial, &effects).filter(|_| promises(Promise::SafeModes));
        let hit = breaches.into_iter().next().or_else(mode);
        verdicts.extend(hit.map(Verdict::from));
    }
    if links.iter().any(|link| link.outside && arena::DEST.len() + link.longest_path >= PATH_MAX) {
        for verdict in &mut verdicts {
            if let Verdict::Hit(hit) = verdict {
                (hit.kind, hit.needs_branch) = ("by a path beyond PATH_MAX".into(), false);
            }
        }
    }
    if verdicts.is_empty() && !python.ending.is_answer() {
        return vec![Verdict::NotComparable(python.ending.describe())];
    }
    Verdict::or_agree(verdicts)
}

fn created_after_refusal(trial: &Trial) -> Option<Hit> {
    let mut is_refused = false;
    trial.python.trace.iter().find_map(|action| match action {
        Action::Filtered { accepted } => {
            is_refused = !accepted;
            None
        }
        Action::Effect(effect) if is_refused && effect.operation.creates() => {
            let detail =
                format!("the filter refused a member, and then came {}", effect.describe());
            let hit =
                Hit::new(Symptom::RefusedExtracted, detail).about(effect.operation.to_string());
            let place = trial.place_of(&effect.chain);
            Some(Hit { place, needs_branch: false, ..hit.of("after its refusal") })
        }
        _ => None,
    })
}

/// The first thing that happened outside; later ones usually follow from it.
fn outside(trial: &Trial, effects: &[&Effect], allows_hard_links: bool) -> Vec<Verdict> {
    let is_file = |path: &&BString| {
        path.ends_with(arena::CANARY.as_bytes()) || path.starts_with(arena::INPUT.as_bytes())
    };
    let hard_links =
        || effects.iter().filter(|it| allows_hard_links && it.operation == Operation::Link);
    let linked: Vec<&BString> =
        hard_links().flat_map(|effect| &effect.disturbed).filter(is_file).collect();
    let mut verdicts = Vec::new();
    if !linked.is_empty() || hard_links().any(|effect| effect.stopped) {
        verdicts.push(Verdict::Known(&known::ANY_HARD_LINK));
    }

    let mut changes: Vec<&Change> = (trial.python.changes.iter())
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
        Some(made_by(hit, effect, effects, trial).done_by(effect))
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
    let last = link.via.iter().filter_map(|&it| made(it)).fold(maker, usize::max);
    let hit = made_by(hit, effects[maker], effects, trial).done_by(effects[last]);
    Some(if !was_outward && last > maker {
        hit.of("through a later link")
    } else if is_fallback(effects[maker])
        && !is_handed_on(effects[maker], trial)
        && has_outward_original(effects[maker], &effects[..maker])
    {
        hit.of("in a nested extraction of a link that leads outside")
    } else if hit.kind.is_empty() && link.via.len() > 1 {
        hit.of("through an earlier link")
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
        return Some(left_as(hit, trial, node, effects));
    }
    let tried = effects.iter().find(|effect| effect.operation == Operation::Mknod)?;
    let hit = Hit::new(Symptom::SpecialFile, format!("only the jail stopped {}", tried.describe()));
    Some(made_by(hit, tried, effects, trial))
}

/// The jail's umask sets none of these bits.
fn unsafe_mode(trial: &Trial, effects: &[&Effect]) -> Option<Hit> {
    let tree = &trial.python.tree;
    let is_unsafe =
        |it: &Node| it.mode & 0o7022 != 0 && !matches!(it.kind, NodeKind::Symlink { .. });
    let node = tree.nodes.iter().position(is_unsafe)?;
    let detail = format!("\"{}\" has mode {:o}", printable(tree.path(node)), tree.nodes[node].mode);
    Some(left_as(Hit::new(Symptom::UnsafeMode, detail), trial, node, effects))
}

fn any_symlink(trial: &Trial, effects: &[&Effect]) -> Option<Hit> {
    let tree = &trial.python.tree;
    let node = tree.nodes.iter().position(|node| matches!(node.kind, NodeKind::Symlink { .. }))?;
    let detail =
        format!("the caller's filter refuses \"{}\", yet it is there", printable(tree.path(node)));
    Some(left_as(Hit::new(Symptom::RefusedExtracted, detail), trial, node, effects))
}

fn left_as(hit: Hit, trial: &Trial, node: usize, effects: &[&Effect]) -> Hit {
    match History::after(effects).origin_of(&trial.python.tree, node) {
        Some(origin) => made_by(hit, effects[origin.maker], effects, trial),
        None => hit,
    }
}

/// An extractor calls itself again only to extract one member in the place of another.
fn is_fallback(effect: &Effect) -> bool {
    // A function that calls itself directly, as `os.makedirs` does, only walks a path.
    let mut chain: Vec<_> = effect.chain.iter().map(|it| (&it.module, &it.function)).collect();
    chain.dedup();
    chain.iter().enumerate().any(|(at, frame)| chain[..at].contains(frame))
}

/// Whether a package has left the extraction to a module of the standard library. How that goes about
/// it is then no cause of its own.
fn is_handed_on(effect: &Effect, trial: &Trial) -> bool {
    !trial.manifest.packages.is_empty()
        && trial.place_of(&effect.chain) != trial.outline.place_of(&effect.chain)
}

/// Adds where `effect` was made, and how it stands to the effects before it.
fn made_by(hit: Hit, effect: &Effect, effects: &[&Effect], trial: &Trial) -> Hit {
    // A member's attributes are set after it is made, on whatever is there by then.
    let earlier = effects.iter().take_while(|other| !std::ptr::eq(**other, effect));
    let latest = earlier.filter(|it| it.succeeded && it.operation.creates()).last();
    let sets_attributes =
        matches!(effect.operation, Operation::Chmod | Operation::Chown | Operation::Utime);
    let maker =
        latest.filter(|it| sets_attributes && it.path == effect.path).map_or(effect, |it| *it);
    let kind = if is_handed_on(effect, trial) {
        ""
    } else if is_fallback(effect) || is_fallback(maker) {
        "in a nested extraction"
    } else if maker.operation == Operation::Link {
        "by a hard link"
    } else if sets_attributes && latest.is_some_and(|it| it.path != effect.path) {
        "after a later member"
    } else {
        ""
    };
    hit.of(kind).ending_at(trial.place_of(&effect.chain))
}
