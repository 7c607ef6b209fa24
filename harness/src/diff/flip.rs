//! From an invariant that only one side breaks to a change, and to its finding.

use anyhow::Result;
use stdfuzz_case::printable;
use stdfuzz_oracles::change::Kind;
use stdfuzz_oracles::{Class, Hit};

use super::change::{Change, id_of};
use super::deviation::after_an_earlier_call;
use super::outcome::{Outcome, blank, files};
use super::results::Results;
use super::sides::Sides;
use super::sighting::{Sighting, breaks_another_route, deviations, fails_anew};
use super::variants::Fix;
use crate::run::{Effort, Examination, Without};
use crate::triage::baseline::Status;
use crate::triage::patch::is_intact;
use crate::triage::trigger::Trigger;
use crate::triage::{self, Candidate, repro};

pub fn as_flip(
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
    let shows = |sides: &mut Sides, is_old| sides.session.on_side(is_old, |it| trigger.shows(it));
    // An earlier call may have left what makes the difference. A run with no answer has no deviation.
    let seen = (!hit.symptom.is_slowness()).then(|| sides.examine(&sighting.case, Effort::Search));
    if let Some(deviation) = seen.transpose()?.and_then(|it| deviations(&it).into_iter().next()) {
        sides.restart();
        if (shows(sides, is_fix)?, shows(sides, !is_fix)?) != (Some(true), Some(false)) {
            return after_an_earlier_call(sides, &history, sighting, &deviation, results);
        }
    } else if shows(sides, !is_fix)? != Some(false) {
        return Ok(Outcome::Nothing);
    }
    reduced.candidate.status = status;
    let examination = sides.examine(&case, reduced.effort)?;
    if is_fix && (breaks_another_route(&examination) || fails_anew(&examination)) {
        return Ok(Outcome::Nothing);
    }
    let key = reduced.hunk.as_ref().map(|it| &it.key).filter(|_| !is_fix);
    let traced = match sides.aim.hunks.iter().position(|it| Some(&it.key) == key) {
        None => trace_flip(sides, &examination, &trigger, is_fix)?,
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
    results.add(change, &files(sides, &case, &script))?;
    let has_variants = is_fix && can_store && hit.class() > Class::Hardening;
    Ok(Outcome::New(hunk, has_variants.then(|| Fix::new(id, case, hit).into())))
}

fn trace_flip(
    sides: &mut Sides,
    examination: &Examination,
    trigger: &Trigger,
    is_fix: bool,
) -> Result<Option<usize>> {
    let cost = if is_fix { None } else { trigger.cost(&mut sides.session)? };
    let seen: Vec<_> = examination.baseline.as_deref().into_iter().chain([examination]).collect();
    sides.trace(examination, |without| {
        let is_intact = is_intact(&without.examine_case(trigger.case, Effort::Search)?, &seen);
        let shows = if is_intact { trigger.shows_beside(without, cost)? } else { None };
        Ok(Without::of(shows.map(|it| it != is_fix)))
    })
}
