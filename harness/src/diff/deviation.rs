//! From a deviation to a change: tell it from noise, reduce it, find its hunk, and write its script.

use std::collections::BTreeSet;
use std::slice::from_ref;
use std::sync::Arc;

use anyhow::Result;
use stdfuzz_case::printable;
use stdfuzz_oracles::change::{self, Deviation, Kind, Part};
use stdfuzz_oracles::{Class, Hit};
use stdfuzz_targets::Case;

use super::change::{Change, id_of};
use super::history::{History, Needs};
use super::outcome::{Outcome, blank, files, title};
use super::results::Results;
use super::sides::Sides;
use super::sighting::{Seen, Sighting, deviations};
use super::variants::Fix;
use crate::engine::BATCH;
use crate::run::{Effort, Examination, Prepared, Session, Without};
use crate::triage::reduce::{reduce_bulk, reduce_call, reduce_input};
use crate::triage::repro;

const ATTEMPTS: usize = 2000;
/// For one reduction, in steps.
const WORK: u64 = 2_000_000;

/// A case with a hit that only the old side has.
type Removed = (Case, Hit);

fn find(
    sides: &mut Sides,
    case: &Case,
    effort: Effort,
    wanted: &Deviation,
) -> Result<Option<(Examination, Deviation)>> {
    let examination = sides.examine(case, effort)?;
    let found = deviations(&examination).into_iter().find(|it| it.is_like(wanted));
    Ok(found.map(|it| (examination, it)))
}

pub fn as_deviation(
    sides: &mut Sides,
    sighting: &Sighting,
    wanted: &Deviation,
    results: &Results,
) -> Result<Outcome> {
    let history = sides.history.clone();
    let outcome = as_repeated(sides, sighting, wanted, results, true)?;
    outcome.map_or_else(|| after_an_earlier_call(sides, &history, sighting, wanted, results), Ok)
}

/// For a deviation that a fresh interpreter does not show.
pub fn after_an_earlier_call(
    sides: &mut Sides,
    history: &History,
    sighting: &Sighting,
    wanted: &Deviation,
    results: &Results,
) -> Result<Outcome> {
    let shows_after = |sides: &mut Sides, earlier: &[Case], is_fresh: bool| {
        if is_fresh {
            sides.restart();
        }
        earlier.chunks(BATCH).try_for_each(|it| sides.examine_all(it, Effort::Search).map(drop))?;
        Ok(find(sides, &sighting.case, Effort::Search, wanted)?.is_some())
    };
    let needs = history.needed_by(&sighting.case, |it| shows_after(sides, it, true))?;
    let mut outcome = Ok(None);
    if let Needs::One(earlier) = &needs {
        // The tries of a reduction leave their own state, so its result may not hold.
        let limit = sides.work() + WORK;
        let reduced = reduce_input(earlier, ATTEMPTS, |it| {
            (sides.work() <= limit).then(|| shows_after(sides, from_ref(it), false)).transpose()
        })?;
        let holds = shows_after(sides, from_ref(&reduced), true)?;
        sides.earlier = Some(if holds { reduced } else { Case::clone(earlier) });
        for may_reduce in [true, false] {
            if let Ok(None) = outcome {
                sides.restart();
                outcome = as_repeated(sides, sighting, wanted, results, may_reduce);
            }
        }
        sides.earlier = None;
    }
    Ok(outcome?.unwrap_or_else(|| {
        results.found().stats.noise += 1;
        if !matches!(needs, Needs::Nothing) {
            let name = sides.session.target.name();
            results.note_gap(format!("a difference in {name} that needs several earlier calls"));
        }
        Outcome::Nothing
    }))
}

/// `None` if it does not repeat.
fn as_repeated(
    sides: &mut Sides,
    sighting: &Sighting,
    wanted: &Deviation,
    results: &Results,
    may_reduce: bool,
) -> Result<Option<Outcome>> {
    // The search's short stack and budget can be all that differs.
    if find(sides, &sighting.case, Effort::Full, wanted)?.is_none() {
        return Ok(find(sides, &sighting.case, Effort::Search, wanted)?.map(|_| Outcome::Nothing));
    }
    let (mut case, mut wanted) = (sighting.case.clone(), wanted.clone());
    if may_reduce {
        (case, wanted) = reduce(sides, &case, &wanted)?;
    }
    let mut found = find(sides, &case, Effort::Full, &wanted)?;
    if found.is_none()
        && let Seen::Deviation(original) = &sighting.seen
    {
        (case, wanted) = (sighting.case.clone(), original.clone());
        found = find(sides, &case, Effort::Full, &wanted)?;
    }
    let Some((examination, deviation)) = found else { return Ok(None) };
    let sequence = sides.sequence(&case);
    let (old, all) = (examination.baseline.as_ref().expect("it differs"), deviations(&examination));
    let traced = sides.trace(&examination, |without| {
        let it = without.examine_alone(&sequence, Effort::Full)?.remove(sequence.len() - 1);
        // Other hunks may rely on this one, and then its loss only breaks them.
        let is_another =
            |it: &Deviation| !it.is_like(&deviation) && all.iter().any(|old| old.is_like(it));
        let mut left = change::deviations(&old.python, &it.python, it.trial().input);
        // An interpreter's first call has events of its own.
        left.retain(|it| it.part != Part::Events || it.is_like(&deviation));
        if left.iter().any(|it| deviation.is_repeated_by(it)) {
            return Ok(Without::StillThere);
        }
        let is_gone = it.python.ending.is_answer() && left.iter().all(is_another);
        Ok(if is_gone { Without::Gone } else { Without::Broken })
    })?;
    let origin = sides.origin(&examination, traced);
    let (kind, part) = (deviation.kind, subject(&deviation));
    let key = origin.as_ref().map_or(format!("{}\n{part}", case.family()), |it| it.key.clone());
    let id = id_of(&[&kind.to_string(), &key]);
    let changed = Some(&part[..]).filter(|it| kind == Kind::Different && !it.is_empty());
    if results.has(&id, changed) {
        return Ok(Some(Outcome::Nothing));
    }
    // An address, a process's number or the time differs between two runs of one side too.
    sides.restart();
    let again = deviations(&sides.examine(&case, Effort::Full)?);
    let repeats = |it: &Deviation| again.iter().any(|other| it.is_repeated_by(other));
    if !repeats(&deviation) {
        return Ok(None);
    }
    if changed.is_some_and(|it| results.add_part(&id, it)) {
        return Ok(Some(Outcome::Nothing));
    }
    let (script, doubt) = {
        let title = title(sides, kind, &part, origin.as_ref());
        repro::for_change(&mut sides.session, &title, &sequence, &examination, &deviation)?
    };
    let ([before, after], hunk) = (deviation.describe(), origin.as_ref().map(|it| it.hunk));
    let (reference, removed) = beside_the_reference(&mut sides.session, &case)?;
    let others = all.iter().filter(|it| it.kind == kind && kind == Kind::Different && repeats(it));
    let others: BTreeSet<_> =
        others.map(subject).filter(|it| *it != part && !it.is_empty()).collect();
    let change = Change {
        also: others.into_iter().collect(),
        reference,
        unconfirmed_because: doubt,
        is_sensitive: removed.is_some() || old.hits().any(|it| it.class() > Class::Hardening),
        before,
        after,
        ..blank(sides, sighting, &case, (id.clone(), kind, &part), origin)
    };
    results.add(change, &files(sides, &case, &script))?;
    Ok(Some(Outcome::New(hunk, removed.map(|(case, hit)| Fix::new(id, case, hit).into()))))
}

/// What differs, with nothing of the input.
fn subject(deviation: &Deviation) -> String {
    let refusal =
        [&deviation.after, &deviation.before].into_iter().find_map(|it| it.as_ref()?.refusal());
    let pattern = &deviation.pattern;
    printable(match deviation.part {
        _ if let Some(it) = refusal.filter(|_| deviation.kind != Kind::Different) => {
            it.kind.clone()
        }
        Part::Ending | Part::Value => pattern.trim_matches(['[', '*', ']', '.']).into(),
        Part::Form => match pattern.trim_matches(['[', '*', ']', '.']) {
            "" => "its class, order or attributes".into(),
            field => format!("the class, order or attributes of {field}"),
        },
        Part::Printed if pattern == "warnings" => "a warning".into(),
        Part::Printed => format!("what it prints on {pattern}"),
        Part::Sent => format!("what {pattern} sends"),
        Part::Files => match pattern.split('.').nth(1) {
            Some(field) => format!("the {field} of an extracted file"),
            None => "which files are extracted".into(),
        },
        Part::Events => format!("the audit event {pattern}"),
    })
}

fn reduce(sides: &mut Sides, case: &Case, wanted: &Deviation) -> Result<(Case, Deviation)> {
    let (mut case, mut wanted, limit) = (case.clone(), wanted.clone(), sides.work() + WORK);
    let target = Arc::clone(&sides.session.target);
    let calls: Vec<_> = target.calls().filter(|it| target.entry(it).weight > 0).cloned().collect();
    let holds = |sides: &mut Sides, case: &Case, wanted: &Deviation| {
        Ok(find(sides, case, Effort::Search, wanted)?.is_some())
    };
    case = reduce_bulk(&case, |it| holds(sides, it, &wanted))?;
    for _ in 0..2 {
        // With several hunks, another call could show another hunk's change.
        let is_alone = sides.aim.hunks.len() == 1;
        let call = case.call.clone();
        case = reduce_call(&case, calls.clone(), |it| {
            let all = deviations(&sides.examine(it, Effort::Search)?).into_iter();
            let found =
                { all }.find(|it| it.is_like(&wanted) || (is_alone && it.kind == wanted.kind));
            Ok(found.map(|it| wanted = it).is_some())
        })?;
        case.script =
            target.entry(&case.call).is_scripted.then(|| target.script(case.script.as_ref()));
        let before = case.encode();
        case = reduce_input(&case, ATTEMPTS, |it| {
            (sides.work() <= limit).then(|| holds(sides, it, &wanted)).transpose()
        })?;
        if case.call == call && case.encode() == before {
            break;
        }
    }
    Ok((case, wanted))
}

/// Which side is nearer to it, and any grave disagreement with it that only the old side has.
fn beside_the_reference(
    session: &mut Session,
    case: &Case,
) -> Result<(Option<String>, Option<Removed>)> {
    let target = Arc::clone(&session.target);
    let calls = [case.call.clone()].into_iter().chain(target.leading_calls());
    for case in calls.filter(|it| target.entry(it).is_compared()).map(|it| case.with_call(it)) {
        let new = session.examine_both(&mut Prepared::thorough(&case, Effort::Full), &case.call)?;
        let old = new.baseline.as_ref().expect("there are two sides");
        let nearer =
            new.reference().and_then(|it| change::is_nearer([&old.python, &new.python], it));
        if let Some((is_new, name)) = nearer.zip(target.reference_name(&case.call)) {
            let is_gone =
                |it: &&Hit| it.class() > Class::Hardening && !new.hits().any(|new| new.is_like(it));
            let words = format!(
                "{} agrees with the {} side",
                printable(name),
                if is_new { "new" } else { "old" }
            );
            return Ok((
                Some(words),
                old.hits().find(is_gone).map(|it| (case.clone(), it.clone())),
            ));
        }
    }
    Ok((None, None))
}
