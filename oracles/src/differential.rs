//! Readers that both accept an input see the same files. So does CPython, asked in two ways.

use stdfuzz_case::{Call, Content, Ending, Exception, Member, MemberKind, Observation, Tree};

use crate::known::{self, Side, View};
use crate::{Hit, Symptom, Trial, Verdict, resource};

pub fn judge(trial: &Trial) -> Vec<Verdict> {
    let mut verdicts: Vec<_> =
        trial.twin.iter().map(|&(call, twin)| against_twin(trial, call, twin)).collect();
    // When CPython disagrees with itself, one of its two views is bound to differ from the reference's.
    if let Some(reference) = trial.reference.filter(|_| trial.role.has_reference())
        && verdicts.iter().all(|verdict| verdict.hit().is_none())
    {
        verdicts.extend(against_reference(trial, reference));
    }
    verdicts
}

/// Both views, with the known differences evened out: whole if both readers accepted the input,
/// and as far as the reference got if it gave up for a known reason.
pub fn expected_view(trial: &Trial) -> Option<View> {
    let reference = trial
        .reference
        .filter(|_| trial.python.ending == Ending::Returned && trial.role.has_reference())?;
    let known = match &reference.ending {
        Ending::Returned => None,
        Ending::Raised(exception) => {
            Some(known::refusal(trial.format, Side::Reference, exception)?)
        }
        _ => return None,
    };
    let mut view = known::align(trial.format, &trial.python.members, &reference.members);
    if let Some(known) = known {
        view.explained.push(known);
        view.expected.extend(view.seen.iter().skip(view.expected.len()).cloned());
    }
    Some(view)
}

fn against_reference(trial: &Trial, reference: &Observation) -> Vec<Verdict> {
    let view = match (&trial.python.ending, &reference.ending) {
        _ if let Some(view) = expected_view(trial) => view,
        (Ending::Raised(_), Ending::Raised(_)) => return vec![Verdict::Agree],
        (Ending::Raised(exception), Ending::Returned) => {
            return vec![refusal(trial, Side::Cpython, exception)];
        }
        (Ending::Returned, Ending::Raised(exception)) => {
            return vec![refusal(trial, Side::Reference, exception)];
        }
        (Ending::Returned | Ending::Raised(_), ending) => {
            return vec![Verdict::NotComparable(format!("the reference {}", ending.describe()))];
        }
        (ending, _) => return vec![Verdict::NotComparable(ending.describe())],
    };
    let mut verdicts: Vec<_> = view.explained.iter().map(|&known| Verdict::Known(known)).collect();
    if let Some(detail) = listing_difference(&view.seen, &view.expected, "CPython", "the reference")
    {
        verdicts.push(Hit::new(Symptom::DifferentListing, detail).at(aspect(&view).into()).into());
        return verdicts;
    }
    for (ours, theirs) in view.seen.iter().zip(&view.expected) {
        let verdict = match (&ours.content, &theirs.content) {
            (Content::Skipped(reason), _) | (_, Content::Skipped(reason)) => {
                Verdict::NotComparable(reason.clone())
            }
            (Content::Refused(exception), Content::Read { .. }) => {
                refusal(trial, Side::Cpython, exception)
            }
            (Content::Read { .. }, Content::Refused(exception)) => {
                refusal(trial, Side::Reference, exception)
            }
            _ if contents_differ(ours, theirs) && !resource::reads_more(ours, theirs) => {
                let detail =
                    format!("CPython: {}; the reference: {}", ours.describe(), theirs.describe());
                Hit::new(Symptom::DifferentContent, detail).into()
            }
            _ => continue,
        };
        if !verdicts.iter().any(|earlier| is_same_kind(earlier, &verdict)) {
            verdicts.push(verdict);
        }
    }
    Verdict::or_agree(verdicts)
}

/// What differs first. A reduction that changed this would have slid to another cause.
fn aspect(view: &View) -> &'static str {
    match view.seen.iter().zip(&view.expected).find(|(ours, theirs)| !is_listed_alike(ours, theirs))
    {
        None => "count",
        Some((ours, theirs)) if ours.name != theirs.name => "name",
        Some((ours, theirs)) if ours.kind == theirs.kind => "size or link",
        Some((_, theirs)) if theirs.raw_name.ends_with(b"/") => "type, by a slash in the name",
        Some(_) => "type",
    }
}

fn is_same_kind(one: &Verdict, other: &Verdict) -> bool {
    match (one, other) {
        (Verdict::Hit(one), Verdict::Hit(other)) => {
            (one.symptom, &one.cause) == (other.symptom, &other.cause)
        }
        (Verdict::Known(one), Verdict::Known(other)) => one.name == other.name,
        (Verdict::NotComparable(one), Verdict::NotComparable(other)) => one == other,
        _ => false,
    }
}

fn refusal(trial: &Trial, side: Side, exception: &Exception) -> Verdict {
    if !exception.documented {
        return Verdict::NotComparable(
            "an undocumented exception, which the crash oracle reports".into(),
        );
    }
    if let Some(known) = known::refusal(trial.format, side, exception) {
        return Verdict::Known(known);
    }
    let symptom = match side {
        Side::Cpython => Symptom::CpythonRefuses,
        Side::Reference => Symptom::ReferenceRefuses,
    };
    Hit::new(symptom, exception.describe()).caused_by(known::area(trial.format, exception)).into()
}

fn is_listed_alike(one: &Member, other: &Member) -> bool {
    (&one.name, one.kind) == (&other.name, other.kind)
        && match one.kind {
            MemberKind::File => one.size == other.size,
            MemberKind::Symlink | MemberKind::Hardlink => one.link == other.link,
            _ => true,
        }
}

fn contents_differ(one: &Member, other: &Member) -> bool {
    matches!((&one.content, &other.content), (Content::Read { .. }, Content::Read { .. }))
        && one.content != other.content
}

fn listing_difference(
    one: &[Member],
    other: &[Member],
    one_name: &str,
    other_name: &str,
) -> Option<String> {
    let differs = |&index: &usize| {
        !one.get(index).zip(other.get(index)).is_some_and(|(a, b)| is_listed_alike(a, b))
    };
    let index = (0..one.len().max(other.len())).find(differs)?;
    let at =
        |members: &[Member]| members.get(index).map_or_else(|| "nothing".into(), Member::describe);
    Some(format!(
        "as member {}, {one_name} lists {}, and {other_name} lists {}",
        index + 1,
        at(one),
        at(other)
    ))
}

fn against_twin(trial: &Trial, twin_call: &Call, twin: &Observation) -> Verdict {
    let python = trial.python;
    if python.ending != Ending::Returned || twin.ending != Ending::Returned {
        return Verdict::NotComparable(
            "one of CPython's two calls did not accept the input".into(),
        );
    }
    if trial.call.options.get("errorlevel") == Some(&0.into()) {
        return Verdict::NotComparable("errorlevel=0 hides which members failed".into());
    }
    let (ours, theirs) = (trial.call.to_string(), twin_call.to_string());
    let content = || {
        let (one, other) = python
            .members
            .iter()
            .zip(&twin.members)
            .find(|(one, other)| contents_differ(one, other))?;
        Some(format!("{ours}: {}; {theirs}: {}", one.describe(), other.describe()))
    };
    (listing_difference(&python.members, &twin.members, &ours, &theirs))
        .or_else(content)
        .or_else(|| tree_difference(&python.tree, &twin.tree, &ours, &theirs))
        .map_or(Verdict::Agree, |detail| Hit::new(Symptom::SelfDisagreement, detail).into())
}

/// Modes are left out: `extractall` is documented to set those of folders last.
fn tree_difference(one: &Tree, other: &Tree, one_name: &str, other_name: &str) -> Option<String> {
    let facts = |tree: &Tree, index: usize| {
        tree.nodes.get(index).map(|it| (it.parent, it.name.clone(), it.kind.clone()))
    };
    let index = (0..one.nodes.len().max(other.nodes.len()))
        .find(|&at| facts(one, at) != facts(other, at))?;
    let at = |tree: &Tree| {
        if index < tree.nodes.len() { tree.describe(index) } else { "nothing".into() }
    };
    Some(format!("{one_name} leaves {}, where {other_name} leaves {}", at(one), at(other)))
}
