//! Runs one part of an input at growing sizes, and gives the power with which the work grows.

use anyhow::Result;
use stdfuzz_case::Place;
use stdfuzz_oracles::Busy;
use stdfuzz_oracles::work::{self, NO_ACCIDENT, SUPERLINEAR};
use stdfuzz_targets::Case;
use stdfuzz_targets::scale::Part;

use crate::run::{Effort, Session};

const HEAVIEST: u64 = 1 << 23;
/// Less than these is mostly the fixed cost of a call; more is enough to be sure.
const MEASURABLE: Work = Work { steps: 5_000.0, micros: 4_000.0 };
pub const ENOUGH: Work = Work { steps: 1_200_000.0, micros: 160_000.0 };
const MEASURABLE_CHURN: f64 = 16e6;
const TOO_MUCH_MICROS: f64 = 8.0 * ENOUGH.micros;
/// Below this exponent, no larger size is tried.
pub const LINEAR: f64 = 1.25;
/// Far enough above that to be so again on another run.
pub const PLAIN_TO_SEE: f64 = 1.45;
/// How far the exponent of three timings may lie above that of the flatter two.
const MOST_BEND: f64 = 0.3;
/// The memory that a slow machine maps in a microsecond, in bytes.
const MAPPED_PER_MICRO: f64 = 64.0;

#[derive(Clone, Copy)]
pub struct Work {
    pub steps: f64,
    pub micros: f64,
}

pub struct Point {
    pub case: Case,
    pub factor: f64,
    pub work: Work,
    pub peak: u64,
    pub churn: u64,
    /// By the time, and by the steps.
    pub busy_in: Busy,
    pub looping_in: Option<Place>,
    pub is_suspect: bool,
}

impl Point {
    /// Linear work turns several times costlier where it outgrows the memory that the allocator
    /// keeps at hand. So time that fresh memory could explain proves nothing.
    pub fn enough_micros(&self) -> f64 {
        ENOUGH.micros + self.peak as f64 / MAPPED_PER_MICRO
    }

    pub fn has_enough_time(&self) -> bool {
        self.work.micros >= self.enough_micros()
    }
}

pub struct Series {
    pub points: Vec<Point>,
    /// The last size that got no answer.
    pub unfinished: Option<Case>,
}

/// Doubles the part for as long as the work looks as if it outgrew it.
pub fn measure(session: &mut Session, case: &Case, part: Part) -> Result<Series> {
    // A small size costs next to nothing, and one too large costs seconds.
    let first_factor = if matches!(part, Part::Records) { 0.25 } else { 0.0625 };
    let (mut points, mut factor, mut shrinks) = (Vec::<Point>::new(), first_factor, 0);
    let (mut before, mut unfinished) = (f64::INFINITY, None);
    while points.len() < 14 {
        let is_quick = points.last().is_none_or(|it| it.work.micros < MEASURABLE.micros / 2.0);
        let effort = if is_quick { Effort::QuickMeasure } else { Effort::Measure };
        let point = run(session, case, (part, factor), effort)?;
        unfinished = if point.is_none() { Some(factor) } else { unfinished };
        if points.is_empty()
            && point.as_ref().is_none_or(|it| {
                16.0 * it.work.steps > ENOUGH.steps || 4.0 * it.work.micros > ENOUGH.micros
            })
            && shrinks < 4
        {
            let cost = point.map_or(f64::INFINITY, |it| it.work.micros.max(it.work.steps));
            if cost > before / 2.0 {
                // The work lies in another part.
                break;
            }
            before = cost;
            (factor, shrinks) = (factor / 4.0, shrinks + 1);
            continue;
        }
        let Some(point) = point else { break };
        let (work, has_enough_time) = (point.work, point.has_enough_time());
        points.push(point);
        // Where the steps are few or linear, only the time can tell.
        let is_in_c =
            work.micros > work.steps || exponents(&points)[0].is_some_and(|it| it < LINEAR);
        let is_enough = work.steps >= ENOUGH.steps || (is_in_c && has_enough_time);
        // A margin keeps the finding steady, but is not worth a run of several seconds.
        let margin = if work.micros < 3.0 * ENOUGH.micros { 0.1 } else { 0.0 };
        let is_too_much = work.micros > TOO_MUCH_MICROS;
        // A linear part can hide a steeper one for a doubling or two.
        let steepest = steepest(&points);
        let is_telling =
            (is_enough || work.micros >= ENOUGH.micros || (factor >= 1.0 && !is_rising(&points)))
                && !copies_ever_more(&points);
        if is_too_much
            || copying_exponent(&points).is_some()
            || steepest.is_some_and(|it| {
                (is_telling && it < LINEAR) || (is_enough && it > SUPERLINEAR + margin)
            })
        {
            break;
        }
        // A full doubling of steep work would take far longer than is needed.
        let short_by = if is_in_c {
            1.4 * ENOUGH.micros / work.micros
        } else {
            1.1 * ENOUGH.steps / work.steps
        };
        let needed = steepest.map_or(2.0, |it| short_by.powf(it.recip()));
        factor *= if is_enough { 2.0 } else { needed.clamp(1.4, 2.0) };
    }
    let unfinished = unfinished.map(|it| case.scaled(part, it));
    Ok(Series { points, unfinished })
}

pub fn run(
    session: &mut Session,
    case: &Case,
    (part, factor): (Part, f64),
    effort: Effort,
) -> Result<Option<Point>> {
    let case = case.scaled(part, factor);
    let weight = case.input.weight();
    if weight > HEAVIEST {
        return Ok(None);
    }
    let mut python = session.observe(&case, effort)?;
    if !python.ending.is_answer() {
        return Ok(None);
    }
    // A busy machine only ever adds time, so the lesser of two runs is the truer.
    if (MEASURABLE.micros as u64 + python.steps..NO_ACCIDENT).contains(&python.usage.cpu_micros) {
        let again = session.observe(&case, effort)?;
        if again.ending.is_answer() && again.usage.cpu_micros < python.usage.cpu_micros {
            python = again;
        }
    }
    let work = Work { steps: python.steps as f64, micros: python.usage.cpu_micros as f64 };
    // With a margin, so that it is suspect on a faster machine too.
    python.usage.cpu_micros /= 3;
    python.usage.stall_micros /= 3;
    let (library, outline) = (&session.target.manifest.library, &session.ready.outline);
    Ok(Some(Point {
        case,
        factor,
        work,
        peak: python.usage.peak,
        churn: python.usage.churn,
        busy_in: work::busy(&python, library, outline),
        looping_in: work::looping_function(&python, library, outline),
        is_suspect: work::is_slow(&python, weight),
    }))
}

/// Of the steps and of the CPU time, over the last three sizes, where they are measurable.
pub fn exponents(points: &[Point]) -> [Option<f64>; 2] {
    let measures: [fn(&Work) -> f64; 2] = [|it| it.steps, |it| it.micros];
    let [steps, time] = measures.map(|measure| {
        let last = points.last_chunk::<3>()?.each_ref().map(|it| (it.factor, measure(&it.work)));
        (last[0].1 >= measure(&MEASURABLE)).then_some(last)
    });
    // Linear time jumps once where it outgrows a cache, or in a slow spell of the machine.
    let steady = |it: [(f64, f64); 3]| {
        let flatter = work::exponent(&it[..2]).min(work::exponent(&it[1..]));
        work::exponent(&it).min(flatter + MOST_BEND)
    };
    [steps.map(|it| work::exponent(&it)), time.map(steady)]
}

/// Whether the time of the last two sizes is steep, which shows before that of three can be measured.
fn is_rising(points: &[Point]) -> bool {
    let times =
        points.last_chunk::<2>().map(|it| it.each_ref().map(|it| (it.factor, it.work.micros)));
    times.is_some_and(|it| it[1].1 >= MEASURABLE.micros && work::exponent(&it) >= PLAIN_TO_SEE)
}

/// Of the bytes that the last `SIZES` copy, if that is steep.
fn steep_copying<const SIZES: usize>(points: &[Point]) -> Option<f64> {
    let bytes =
        points.last_chunk::<SIZES>()?.each_ref().map(|it| (it.factor, it.churn.max(1) as f64));
    let is_measurable = bytes[1].1 >= MEASURABLE_CHURN;
    Some(work::exponent(&bytes)).filter(|&it| is_measurable && it >= SUPERLINEAR)
}

/// Copying is so quick that linear work hides it in the time, long after the bytes have shown it.
fn copies_ever_more(points: &[Point]) -> bool {
    steep_copying::<2>(points).is_some()
}

/// The power with which the work grows, once the time has begun to follow the copied bytes.
pub fn copying_exponent(points: &[Point]) -> Option<f64> {
    let [smallest, _, largest] = points.last_chunk()?;
    let time =
        exponents(points)[1].filter(|&it| it >= PLAIN_TO_SEE && largest.has_enough_time())?;
    let bytes = steep_copying::<3>(points).filter(|_| smallest.churn as f64 >= MEASURABLE_CHURN)?;
    Some(bytes.max(time))
}

pub fn steepest(points: &[Point]) -> Option<f64> {
    exponents(points).into_iter().flatten().reduce(f64::max)
}

/// Whether the time is long enough to tell, and steep over four sizes, whatever lies between.
pub fn is_in_doubt(points: &[Point]) -> bool {
    let timed = points.iter().rev().take(4).map(|it| (it.factor, it.work.micros));
    let timed: Vec<_> = timed.take_while(|it| it.1 >= MEASURABLE.micros).collect();
    timed.len() >= 3
        && points[points.len() - 1].has_enough_time()
        && work::exponent(&timed) >= PLAIN_TO_SEE
}

#[cfg(test)]
pub mod tests {
    use super::*;

    /// `peak` is that of the smallest size.
    pub fn series_of(peak: u64, millis: [f64; 3]) -> [Point; 3] {
        let point = |at: usize| Point {
            case: Case::new("any", stdfuzz_targets::builtin::FORMATS[0], "any", b""),
            factor: f64::from(1 << at),
            work: Work { steps: 10.0, micros: 1000.0 * millis[at] },
            peak: peak << at,
            churn: 0,
            busy_in: (None, None),
            looping_in: None,
            is_suspect: false,
        };
        [0, 1, 2].map(point)
    }

    #[test]
    fn a_series_goes_on_while_its_last_step_is_steep() {
        assert!(is_rising(&series_of(0, [1.0, 3.0, 11.0])));
        assert!(
            !is_rising(&series_of(0, [3.0, 6.0, 12.0]))
                && !is_rising(&series_of(0, [0.1, 0.4, 1.6]))
        );
    }

    #[test]
    fn a_series_goes_on_while_the_copied_bytes_are_steep() {
        let goes_on = |megabytes: [u64; 3]| {
            let mut points = series_of(0, [1.0, 2.0, 4.0]);
            points.iter_mut().zip(megabytes).for_each(|(it, count)| it.churn = count << 20);
            copies_ever_more(&points)
        };
        assert!(goes_on([2, 8, 32]) && !goes_on([16, 32, 64]) && !goes_on([0, 1, 4]));
    }
}
