//! From a sighting to a change: tell it from noise, reduce it, find its hunk, and write its script.

use std::collections::BTreeSet;
use std::slice::from_ref;
use std::sync::Arc;

use anyhow::Result;
use stdfuzz_case::printable;
use stdfuzz_oracles::change::{self, Deviation, Kind, Part};
use stdfuzz_oracles::{Class, Hit, Symptom};
use stdfuzz_targets::Case;

use super::change::{Change, id_of};
use super::history::{History, Needs};
use super::results::Results;
use super::sides::{Origin, Sides};
use super::sighting::{Seen, Sighting, breaks_another_route, deviations, fails_anew};
use super::variants::Fix;
use crate::engine::BATCH;
use crate::run::{Effort, Examination, Prepared, Session, Without};
use crate::triage::baseline::Status;
use crate::triage::reduce::{reduce_bulk, reduce_call, reduce_input};
use crate::triage::trigger::Trigger;
use crate::triage::{self, Candidate, repro};

const ATTEMPTS: usize = 2000;
/// For one reduction, in steps.
const WORK: u64 = 2_000_000;

/// A case with a hit that only the old side has.
type Removed = (Case, Hit);

pub enum Outcome {
    /// It did not repeat, or is a change that is known.
    Nothing,
    /// With its hunk, and the finding that it removes.
    New(Option<usize>, Option<Box<Fix>>),
}

pub fn investigate(sides: &mut Sides, sighting: &Sighting, results: &Results) -> Result<Outcome> {
    match &sighting.seen {
        Seen::Deviation(deviation) => as_deviation(sides, sighting, deviation, results),
        Seen::Flip(kind, hit) => as_flip(sides, sighting, (*kind, hit), results),
        Seen::CutShort(_) => {
            let mut patient = Seen::all_in(&sides.examine(&sighting.case, Effort::Patient)?);
            patient.retain(|it| !matches!(it, Seen::CutShort(_)));
            // What is certain says more than the slowness on the way to it.
            let Some(seen) = patient.into_iter().min_by_key(Seen::is_a_suspicion) else {
                return Ok(Outcome::Nothing);
            };
            investigate(sides, &Sighting { seen, ..sighting.clone() }, results)
        }
    }
}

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

fn as_deviation(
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
fn after_an_earlier_call(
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
    results.add(change, &sides.session.target, &case, &script)?;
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
        Part::Sent => format!("what {pattern} sends"),
        Part::Files => match pattern.split('.').nth(1) {
            Some(field) => format!("the {field} of an extracted file"),
            None => "which files are extracted".into(),
        },
        Part::Events if pattern == "warning" => "a warning".into(),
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

fn as_flip(
    sides: &mut Sides,
    sighting: &Sighting,
    (kind, hit): (Kind, &Hit),
    results: &Results,
) -> Result<Outcome> {
    let is_fix = kind == Kind::InvariantRestored;
    let status = Some(if is_fix { Status::Fixed } else { Status::New });
    let candidate = Candidate {
        status,
        seen_s: sighting.seen_s,
        ..Candidate::new(sighting.case.clone(), hit.clone())
    };
    let history = sides.history.clone();
    let reduced = candidate.reduce(&mut sides.session, &|_| false)?;
    let Some(mut reduced) = reduced.filter(|it| it.repeats) else { return Ok(Outcome::Nothing) };
    let (case, hit) = (reduced.candidate.case.clone(), reduced.candidate.hit.clone());
    let trigger = Trigger::of(&case, &hit);
    if !hit.symptom.is_slowness() {
        let first = deviations(&sides.examine(&sighting.case, Effort::Search)?).into_iter().next();
        sides.restart();
        let [own, other] = [is_fix, !is_fix]
            .map(|is_old| sides.session.on_side(is_old, |side| trigger.shows(side)));
        if (own?, other?) != (Some(true), Some(false)) {
            return first.map_or(Ok(Outcome::Nothing), |it| {
                after_an_earlier_call(sides, &history, sighting, &it, results)
            });
        }
    } else if trigger.shows(if is_fix { &mut sides.session } else { sides.old() })? != Some(false) {
        return Ok(Outcome::Nothing);
    }
    reduced.candidate.status = status;
    let examination = sides.examine(&case, reduced.effort)?;
    if is_fix && (breaks_another_route(&examination) || fails_anew(&examination)) {
        return Ok(Outcome::Nothing);
    }
    let key = reduced.hunk.as_ref().map(|it| &it.key).filter(|_| !is_fix);
    let traced = match sides.aim.hunks.iter().position(|it| Some(&it.key) == key) {
        None => trace_flip(sides, &examination, (&trigger, &hit), is_fix)?,
        Some(by_the_reduction) => Some(sides.note_traced(by_the_reduction)),
    };
    let origin = sides.origin(&examination, traced);
    let key = origin.as_ref().map_or(&reduced.id, |it| &it.key);
    let id = id_of(&[
        &kind.to_string(),
        key,
        &hit.symptom.oracle().to_string(),
        &hit.class().to_string(),
    ]);
    let is_told = |it: &Change| it.finding.as_ref() == Some(&reduced.id);
    if results.has(&id, None) || results.found().changes.iter().any(is_told) {
        return Ok(Outcome::Nothing);
    }
    let hunk = origin.as_ref().map(|it| it.hunk);
    let finding = triage::confirm(&mut sides.session, reduced)?;
    // A guessed number can make honest work long.
    if sides.is_guessed() && finding.record.unconfirmed_because.is_some() {
        return Ok(Outcome::Nothing);
    }
    let sound = if is_fix { Some(&examination) } else { examination.baseline.as_deref() };
    let seen =
        deviations(&examination).first().map(|it| it.describe()[usize::from(is_fix)].clone());
    let caught = sound.filter(|_| sides.session.target.source.is_rewritten());
    let caught = caught.and_then(|it| it.python.refusals().first().map(|it| it.describe()));
    let other = caught.or(seen).or(sound.map(|it| it.python.ending.describe())).unwrap_or_default();
    let (record, effect) = (finding.record.clone(), finding.record.effect.clone());
    let [before, after] = if is_fix { [effect, other] } else { [other, effect] };
    let what = record.title.split_once(' ').map_or("", |it| it.1);
    let script = if is_fix {
        repro::inverted(&finding.scripts.repro)
    } else {
        finding.scripts.repro.clone()
    };
    // No later command has the target of a guess.
    let can_store = !sides.is_guessed();
    let mut change = Change {
        before,
        after,
        // The other side is its control.
        unconfirmed_because: record.unconfirmed_because.filter(|it| !it.starts_with("control")),
        finding: (!is_fix && can_store).then(|| results.add_finding(finding)).transpose()?,
        is_sensitive: !is_fix || hit.class() > Class::Hardening,
        ..blank(sides, sighting, &case, (id.clone(), kind, ""), origin)
    };
    let library = printable(&sides.session.target.manifest.library);
    change.title = format!("{library} {} {what}", if is_fix { "no longer" } else { "now" });
    results.add(change, &sides.session.target, &case, &script)?;
    let has_variants = is_fix && can_store && hit.class() > Class::Hardening;
    Ok(Outcome::New(hunk, has_variants.then(|| Fix::new(id, case, hit).into())))
}

fn trace_flip(
    sides: &mut Sides,
    examination: &Examination,
    (trigger, hit): (&Trigger, &Hit),
    is_fix: bool,
) -> Result<Option<usize>> {
    let cost = if is_fix { None } else { trigger.cost(&mut sides.session)? };
    sides.trace(examination, |without| {
        let is_new = |it: &Hit| it.symptom == Symptom::UndocumentedException && !it.is_like(hit);
        let is_broken = without.examine_case(trigger.case, Effort::Search)?.hits().any(is_new);
        let shows = if is_broken { None } else { trigger.shows_beside(without, cost)? };
        Ok(Without::of(shows.map(|it| it != is_fix)))
    })
}

fn title(sides: &Sides, kind: Kind, subject: &str, origin: Option<&Origin>) -> String {
    let library = printable(&sides.session.target.manifest.library);
    let subject = stdfuzz_case::with_plain_quotes(subject);
    let colon = if subject.is_empty() { "" } else { ": " };
    let place = origin.map(|it| format!(", by way of {}", it.places[0].name()));
    format!("{library} {}{colon}{subject}{}", kind.summary(), place.unwrap_or_default())
}

/// With its call, unless the `next` case has the same.
fn described(case: &Case, next: &Case) -> Vec<String> {
    let call = (case.call != next.call).then(|| format!("as {}", case.call));
    case.describe().into_iter().chain(call).collect()
}

fn blank(
    sides: &Sides,
    sighting: &Sighting,
    case: &Case,
    (id, kind, subject): (String, Kind, &str),
    origin: Option<Origin>,
) -> Change {
    let (entry, call) = (sides.session.target.entry(&case.call), &case.call);
    let api = stdfuzz_case::prose(&entry.api);
    Change {
        id,
        title: title(sides, kind, subject, origin.as_ref()),
        target: case.target.clone(),
        kind,
        earlier: sides.earlier.iter().flat_map(|it| described(it, case)).collect(),
        input: case.describe(),
        call: match () {
            () if sides.is_guessed() => api,
            () if api == entry.function => call.to_string(),
            () => format!("{api}, as {call}"),
        },
        before: String::new(),
        after: String::new(),
        also: Vec::new(),
        reference: None,
        is_a_guess: origin.as_ref().is_some_and(|it| !it.is_certain),
        suspects: origin.map(|it| it.places).unwrap_or_default(),
        path: String::new(),
        first_seen_s: sighting.seen_s,
        unconfirmed_because: None,
        finding: None,
        variants: Vec::new(),
        is_meant: false,
        is_sensitive: false,
    }
}
