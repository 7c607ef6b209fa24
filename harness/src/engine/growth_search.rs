//! Looks for work that outgrows an input. It repeats a part of a corpus entry 4, 16 and 64 times, and
//! goes on for as long as that is cheap, or the work grows faster than the copies.

use std::collections::HashMap;

use anyhow::Result;
use libafl_bolts::generic_hash_std;
use stdfuzz_case::Observation;
use stdfuzz_oracles::{Hit, Oracle, Symptom, Verdict, work};
use stdfuzz_targets::Case;
use stdfuzz_targets::scale::Repetition;

use super::Mutator;
use super::share::Share;
use crate::run::{Effort, Examination, Prepared, Session};
use crate::tally::Tally;

const HEAVIEST_PARENT: u64 = 4 << 10;
/// Readers of records have few loops over the bytes of one field.
const LESS_FOR_RECORDS: u64 = 3;
const HEAVIEST: u64 = 1 << 20;
/// Where more copies take no more steps, the series goes straight on to this many bytes of them.
const BYTES_FOR_C: f64 = 2048.0;
/// A series ends once its copies cost this many steps.
const SHORT_SERIES: u64 = 1500;
/// Copying the rest of the input in each turn of a loop shows only in a long one.
const LONG_SERIES: u64 = 25_000;
/// What four times the copies do to the work: more than if it were linear, and nearly quadratic.
const STEEP: f64 = 5.0;
const SUSPECT: f64 = 8.0;
/// Less than these is noise.
const LEAST_MICROS: u64 = 400;
const LEAST_CHURN: u64 = 1 << 22;
/// Enough for the samples of the stack to name a place.
const TELLING_MICROS: u64 = 25_000;
const TELLING_STEPS: u64 = 200_000;

/// Why a series goes on past [`SHORT_SERIES`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Reason {
    NewLoop,
    Steps,
    Copying,
    Time,
}

#[derive(Default)]
pub struct GrowthSearch {
    /// By entry point, so that a costly one leaves the others their share.
    shares: HashMap<String, Share<3>>,
    long_series: Share<8>,
    tallies: HashMap<(u64, Reason), Tally<4>>,
}

struct Point {
    case: Case,
    examination: Examination,
    micros: u64,
}

impl Point {
    fn run(session: &mut Session, case: Case) -> Result<Self> {
        let mut prepared = Prepared::for_symptom(&case, Effort::Series, Symptom::Superlinear);
        let examination = session.examine(&mut prepared, &case.call)?;
        Ok(Self { case, micros: examination.python.usage.cpu_micros, examination })
    }

    fn python(&self) -> &Observation {
        &self.examination.python
    }
}

impl GrowthSearch {
    /// Gives the suspects, on both sides if there are two. `work` is what the mutants of `parent` have just taken.
    pub fn take_turn(
        &mut self,
        session: &mut Session,
        mutator: &mut Mutator,
        parent: &Case,
        work: u64,
    ) -> Result<Vec<(Case, Examination)>> {
        let mut suspects = Vec::new();
        if parent.input.weight() > HEAVIEST_PARENT {
            return Ok(suspects);
        }
        let work = if parent.format.is_flat() { work } else { work / LESS_FOR_RECORDS };
        self.long_series.earn(work);
        let mut share = self.shares.remove(&parent.call.entry).unwrap_or_default();
        share.earn(work);
        while share.is_left() {
            let (work, credit) = (session.work, self.long_series.credit());
            let suspect = self.series(session, parent, &mutator.repetition(parent))?;
            let on_long_series = credit.abs_diff(self.long_series.credit());
            share.spend(session.work.saturating_sub(work + on_long_series));
            suspects.extend(suspect.map(|it| beside_the_baseline(session, it)).transpose()?);
        }
        self.shares.insert(parent.call.entry.clone(), share);
        Ok(suspects)
    }

    /// Its last point, if that is suspect.
    fn series(
        &mut self,
        session: &mut Session,
        parent: &Case,
        repetition: &Repetition,
    ) -> Result<Option<Point>> {
        let (mut points, mut reasons) = (Vec::<Point>::new(), Vec::new());
        // What only the clock asked for is not counted, so that a campaign can be repeated.
        let mut counted = None;
        let mut copies = 1.0;
        while points.len() < 10 {
            let is_in_c = matches!(&points[..], [a, b] if a.python().steps == b.python().steps);
            let many = BYTES_FOR_C / repetition.bytes(&*parent.input) as f64;
            copies = if is_in_c { (many / 4.0).round().max(16.0) } else { copies } * 4.0;
            let case = parent.with_input(repetition.applied(&*parent.input, copies));
            if case.input.weight() > HEAVIEST {
                break;
            }
            let mut point = Point::run(session, case)?;
            if !reasons.is_empty() && counted.is_none() {
                self.long_series.spend(point.examination.cost);
            }
            let [.., first, second] = &points[..] else {
                if !point.python().ending.is_answer() {
                    return Ok(Some(unfinished(point)));
                }
                points.push(point);
                continue;
            };
            let time = |it: &Point| it.micros as f64 / second.micros.max(LEAST_MICROS / 5) as f64;
            let is_ended = point.python().ending.is_answer();
            // The session has run a slow one twice already.
            let is_sure = point.micros >= work::NO_ACCIDENT
                || work::is_slow_in_c(point.python(), point.case.input.weight());
            if is_ended && !is_sure && time(&point) >= STEEP {
                let work = session.work;
                point.micros = point.micros.min(Point::run(session, point.case.clone())?.micros);
                session.work = work;
            }
            let [a, b, c] = [first, second, &point].map(|it| it.python().steps as f64);
            let (steps, time) = ((c - b) / ((b - a).abs() + 4.0), time(&point));
            let churn = point.python().usage.churn;
            let copies_more = churn as f64 > SUSPECT * second.python().usage.churn as f64;
            let key = loop_of(points[0].python(), points[1].python());
            if (reasons.iter().any(|it| *it != Reason::NewLoop) && !is_ended)
                || (steps >= SUSPECT && c >= TELLING_STEPS as f64 && is_ended)
                || (copies_more && churn >= work::MUCH_COPYING && is_ended)
                || (time >= SUSPECT && point.micros >= TELLING_MICROS && is_ended)
                || (time >= STEEP && point.micros >= 16 * TELLING_MICROS && is_ended)
            {
                self.tallies.entry((key, Reason::Time)).or_default().note_taken();
                session.work += point.micros.saturating_sub(point.examination.cost);
                return Ok(Some(suspected(point)));
            }
            if !is_ended {
                return Ok(Some(unfinished(point)));
            }
            let cost = point.examination.cost.saturating_sub(points[0].examination.cost);
            let is_in_credit = self.long_series.is_left();
            let mut follows = |reason| self.follows(key, reason, &mut reasons);
            let goes_on = counted.is_none()
                && ((cost < SHORT_SERIES && c > b)
                    || (steps >= 4.4 && c < 4.0 * TELLING_STEPS as f64 && follows(Reason::Steps))
                    || (copies_more && churn >= LEAST_CHURN && follows(Reason::Copying))
                    || (cost < LONG_SERIES && is_in_credit && follows(Reason::NewLoop)));
            if !goes_on {
                counted.get_or_insert(session.work);
                if time < STEEP || !follows(Reason::Time) {
                    break;
                }
            }
            points.push(point);
        }
        session.work = counted.unwrap_or(session.work);
        Ok(None)
    }

    /// Ever more rarely for one loop. `reasons` are those that this series has followed already.
    fn follows(&mut self, key: u64, reason: Reason, reasons: &mut Vec<Reason>) -> bool {
        if !reasons.contains(&reason) {
            let tally = self.tallies.entry((key, reason)).or_default();
            if !tally.is_due() {
                return false;
            }
            // The clock can be wrong, so its reason counts only once it has led to a suspect.
            if reason != Reason::Time {
                tally.note_taken();
            }
            reasons.push(reason);
        }
        true
    }
}

/// Stands for the branches that more copies take more often. If the loop is in C, for all branches.
fn loop_of(fewer: &Observation, more: &Observation) -> u64 {
    let turns = |it: &&(u16, u32)| !fewer.coverage.contains(it);
    let is_in_c = !more.coverage.iter().any(|it| turns(&it));
    let probes = more.coverage.iter().filter(|it| is_in_c || turns(it));
    probes.fold(0, |key, it| key ^ generic_hash_std(&it.0))
}

/// Triage settles whether the work grows.
fn suspected(mut point: Point) -> Point {
    let Examination { python, target, outline, verdicts, .. } = &mut point.examination;
    let busy = work::busy(python, &target.manifest.library, outline);
    let hit = Hit::new(Symptom::Superlinear, "its work grew faster than its copies".into());
    *verdicts = vec![(Oracle::Resource, hit.busy_in(busy).into())];
    point
}

/// The baseline is suspected of the same slowness, unless it is far quicker.
fn beside_the_baseline(session: &mut Session, point: Point) -> Result<(Case, Examination)> {
    let Point { case, mut examination, .. } = point;
    if let Some(baseline) = &mut session.baseline {
        let mut there = unfinished(Point::run(baseline, case.clone())?).examination;
        let is_slowness = |it: &(_, Verdict)| it.1.hit().is_some_and(|it| it.symptom.is_slowness());
        there.verdicts.retain(|it| !is_slowness(it));
        if !work::is_far_quicker(&there.python, &examination.python) {
            there
                .verdicts
                .extend(examination.verdicts.iter().filter(|it| is_slowness(it)).cloned());
        }
        examination.baseline = Some(there.into());
    }
    Ok((case, examination))
}

/// The other oracles need a reference, which was not asked.
fn unfinished(mut point: Point) -> Point {
    point.examination.verdicts.retain(|it| matches!(it.0, Oracle::Resource | Oracle::Crash));
    point
}
