//! Every file operation that the kernel saw was announced to the audit hook first, and allowed by it.
//! Code is read through `io.open_code`.

use bstr::BString;
use stdfuzz_case::{Action, Effect, Operation, printable};

use crate::{Hit, Symptom, Trial, Verdict};

pub fn judge(trial: &Trial) -> Vec<Verdict> {
    let trace = &trial.python.trace;
    if trace.is_empty() && !trial.python.ending.is_answer() {
        return vec![Verdict::NotComparable(trial.python.ending.describe())];
    }
    let mut hits: Vec<Hit> = Vec::new();
    for actions in trace.split_inclusive(|action| action.effect().is_some()) {
        // An operation on a descriptor has no path; its opening was judged.
        let Some((Action::Effect(effect), before)) = actions.split_last() else { continue };
        if effect.succeeded && !effect.path.is_empty() {
            let code = plainly_read_code(&trial.manifest.code, effect, before);
            for hit in announcement(effect, before).into_iter().chain(code) {
                let hit = hit.at(trial.outline.place_of(&effect.chain));
                if hits.iter().all(|it| it.signature() != hit.signature()) {
                    hits.push(hit);
                }
            }
        }
    }
    Verdict::or_agree(hits.into_iter().map(Verdict::from).collect())
}

/// `before` is what happened since the previous effect.
fn announcement(effect: &Effect, before: &[Action]) -> Option<Hit> {
    let events = || {
        before.iter().rev().filter_map(|action| match action {
            Action::Event { name, paths, is_refused } => Some((name, paths, *is_refused)),
            _ => None,
        })
    };
    let own =
        events().next().filter(|(name, ..)| Some(name.as_str()) == event_of(effect.operation));
    let shown = |paths: &[BString]| paths.first().map(printable).unwrap_or_default();
    let what = effect.describe();
    let hit = match (events().find(|(_, paths, _)| paths.contains(&effect.path)), own) {
        (Some((_, _, false)), _) => return None,
        (Some((name, ..)), _) => Hit::new(
            Symptom::RefusedEffect,
            format!("the hook refused {}, and then came {what}", printable(name)),
        ),
        (None, Some((name, paths, false))) => Hit::new(
            Symptom::MisnamedEffect,
            format!("{name} named \"{}\", and then came {what}", shown(paths)),
        ),
        (None, _) => Hit::new(Symptom::SilentEffect, format!("no event announced {what}")),
    };
    Some(hit.of(effect.operation.to_string()).about(effect.operation.to_string()))
}

fn event_of(operation: Operation) -> Option<&'static str> {
    Some(match operation {
        Operation::Read | Operation::Write => "open",
        Operation::Mkdir => "os.mkdir",
        Operation::Symlink => "os.symlink",
        Operation::Link => "os.link",
        Operation::Remove => "os.remove",
        Operation::Rename => "os.rename",
        Operation::Chmod => "os.chmod",
        Operation::Chown => "os.chown",
        Operation::Utime => "os.utime",
        Operation::Mkfifo | Operation::Mknod => return None,
    })
}

/// A star in `pattern` stands for any bytes.
fn matches(pattern: &str, path: &[u8]) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern.as_bytes() == path };
    let tail = path.strip_prefix(start.as_bytes());
    tail.is_some_and(|tail| (0..=tail.len()).any(|at| matches(rest, &tail[at..])))
}

fn plainly_read_code(code: &[(String, String)], effect: &Effect, before: &[Action]) -> Option<Hit> {
    let (_, what) = code.iter().find(|(pattern, _)| matches(pattern, &effect.path))?;
    let is_opened = |it: &Action| matches!(it, Action::OpenedCode { path } if *path == effect.path);
    (effect.operation == Operation::Read && !before.iter().any(is_opened)).then(|| {
        let detail = format!("io.open_code was not asked for the {}", effect.describe());
        Hit::new(Symptom::CodeBypassesHook, detail).of(what)
    })
}
