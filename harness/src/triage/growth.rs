//! Tells work that outgrows its input from work that is only large, by running a suspect part of
//! the input at several sizes.

use anyhow::Result;
use stdfuzz_case::{Call, Place};
use stdfuzz_oracles::work::{self, NO_ACCIDENT, SUPERLINEAR};
use stdfuzz_oracles::{Busy, Class, Hit, Symptom};
use stdfuzz_targets::Case;
use stdfuzz_targets::scale::{self, Part};

use crate::run::{Effort, Session};

const HEAVIEST: u64 = 1 << 23;
/// Less than these is mostly the fixed cost of a call; more is enough to be sure.
const MEASURABLE: Work = Work { steps: 5_000.0, micros: 4_000.0 };
const ENOUGH: Work = Work { steps: 1_200_000.0, micros: 160_000.0 };
const MEASURABLE_CHURN: f64 = 16e6;
const TOO_MUCH_MICROS: f64 = 8.0 * ENOUGH.micros;
/// Growth is a hardening matter unless an input of this size would take this long.
const HARMFUL: (f64, f64) = (1_048_576.0, 10e6);
const MICROS_PER_STEP: f64 = 0.2;
/// Below this exponent, no larger size is tried.
const LINEAR: f64 = 1.25;
/// Far enough above that to be so again on another run.
const PLAIN_TO_SEE: f64 = 1.45;
/// How far the exponent of three timings may lie above that of the flatter two.
const MOST_BEND: f64 = 0.3;
/// What four times the size must do to the time: twice what is linear, and half what is quadratic.
const TIMED_AGAIN: f64 = 8.0;
const BEYOND_DOUBT: f64 = 1.9;
/// The memory that a slow machine maps in a microsecond, in bytes.
const MAPPED_PER_MICRO: f64 = 64.0;

#[derive(Clone, Copy)]
struct Work {
    steps: f64,
    micros: f64,
}

struct Point {
    case: Case,
    factor: f64,
    work: Work,
    peak: u64,
    churn: u64,
    /// By the time, and by the steps.
    busy_in: Busy,
    looping_in: Option<Place>,
    is_suspect: bool,
}

impl Point {
    /// Linear work turns several times costlier where it outgrows the memory that the allocator
    /// keeps at hand. So time that fresh memory could explain proves nothing.
    fn enough_micros(&self) -> f64 {
        ENOUGH.micros + self.peak as f64 / MAPPED_PER_MICRO
    }

    fn has_enough_time(&self) -> bool {
        self.work.micros >= self.enough_micros()
    }
}

#[derive(Clone)]
pub struct Growth {
    pub exponent: f64,
    /// It shows in the CPU time, and not in the steps.
    is_timed: bool,
    /// The smallest input that one run shows to be slow, and from which the growth is found again.
    pub suspect: Case,
    pub hit: Hit,
    /// The suspect part is four times as large in the second.
    pub pair: [Case; 2],
    /// The suspect part is too small to matter.
    pub control: Case,
}

pub enum Scaling {
    Superlinear(Box<Growth>),
    /// Linear, and of so many steps that it outlasts the patient budget.
    OnlyLong,
    /// Too steep to be measured: at this small size it does not end.
    Endless(Box<Case>),
    Unknown,
}

pub fn measure(session: &mut Session, case: &Case) -> Result<Option<Growth>> {
    let Scaling::Superlinear(growth) = scaling(session, case)? else { return Ok(None) };
    Ok(Some(*growth))
}

pub fn scaling(session: &mut Session, case: &Case) -> Result<Scaling> {
    let budget = Effort::Patient.limits(case.input.weight(), session.target.usual()).steps as f64;
    let mut scaling = Scaling::Unknown;
    for part in scale::suspect_parts(&*case.input) {
        let (points, unfinished) = series(session, case, part)?;
        if let Some(growth) = confirmed(session, case, part, &points)? {
            return Ok(Scaling::Superlinear(plainest(session, case, part, growth)?.into()));
        }
        let is_linear = exponents(&points)[0].is_some_and(|it| it < LINEAR);
        // With a margin, since a fixed part of the work does not grow.
        if is_linear && points.last().is_some_and(|it| it.work.steps / it.factor > 0.9 * budget) {
            scaling = Scaling::OnlyLong;
        } else if let Some(small) = unfinished.filter(|it| it.input.weight() < work::SCALABLE) {
            return Ok(Scaling::Endless(small.into()));
        }
    }
    Ok(scaling)
}

/// An option may only make it show sooner, or choose what another entry point does unasked. Reduction
/// could not take such a one away.
fn plainest(session: &mut Session, case: &Case, part: Part, growth: Growth) -> Result<Growth> {
    if case.call.options.is_empty() {
        return Ok(growth);
    }
    let target = std::sync::Arc::clone(&session.target);
    let others = target.manifest.entries.iter().filter(|it| it.weight > 0 && !it.is_starved);
    let others = others.map(|it| &it.name).filter(|it| **it != case.call.entry);
    for entry in [&case.call.entry].into_iter().chain(others) {
        let plain = case.with_call(Call::new(entry));
        let larger = growth.pair[1].with_call(plain.call.clone());
        if *entry != case.call.entry
            && !work::is_slow(
                &session.observe(&larger, Effort::QuickMeasure)?,
                larger.input.weight(),
            )
        {
            continue;
        }
        let (points, _) = series(session, &plain, part)?;
        let is_same =
            |it: &Growth| it.hit.place == growth.hit.place && it.hit.class() >= growth.hit.class();
        if let Some(plain) = confirmed(session, &plain, part, &points)?.filter(is_same) {
            return Ok(plain);
        }
    }
    Ok(growth)
}

fn confirmed(
    session: &mut Session,
    case: &Case,
    part: Part,
    points: &[Point],
) -> Result<Option<Growth>> {
    let Some(growth) = fit(case, part, points) else { return Ok(None) };
    if !growth.is_timed {
        return Ok(Some(growth));
    }
    // Fresh memory, or a machine that slows down, makes each later size of a series look costlier.
    // So a quarter of the size is timed again, and before it the whole, unless that was far too steep.
    let last = &points[points.len() - 1];
    let mut micros = |by: f64| {
        anyhow::Ok(
            run(session, case, (part, last.factor / by), Effort::Measure)?.map(|it| it.work.micros),
        )
    };
    let whole = if growth.exponent < BEYOND_DOUBT { micros(1.0)? } else { Some(last.work.micros) };
    let is_steep =
        whole.zip(micros(4.0)?).is_some_and(|(whole, quarter)| whole >= TIMED_AGAIN * quarter);
    Ok(is_steep.then_some(growth))
}

/// Doubles the part for as long as the work looks as if it outgrew it. It also gives the last size
/// that got no answer.
fn series(session: &mut Session, case: &Case, part: Part) -> Result<(Vec<Point>, Option<Case>)> {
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
        let (work, is_in_c) = (point.work, point.work.micros > point.work.steps);
        let is_enough = work.steps >= ENOUGH.steps || (is_in_c && point.has_enough_time());
        points.push(point);
        // A margin keeps the finding steady, but is not worth a run of several seconds.
        let margin = if work.micros < 3.0 * ENOUGH.micros { 0.1 } else { 0.0 };
        let is_too_much = work.micros > TOO_MUCH_MICROS;
        // A linear part can hide a steeper one for a doubling or two.
        let steepest = steepest(&points);
        let is_telling =
            (is_enough || work.micros >= ENOUGH.micros || (factor >= 1.0 && !is_rising(&points)))
                && !copies_ever_more(&points);
        if is_too_much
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
    Ok((points, unfinished.map(|it| case.with_input(scale::scaled(&*case.input, part, it)))))
}

fn run(
    session: &mut Session,
    case: &Case,
    (part, factor): (Part, f64),
    effort: Effort,
) -> Result<Option<Point>> {
    let case = case.with_input(scale::scaled(&*case.input, part, factor));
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
fn exponents(points: &[Point]) -> [Option<f64>; 2] {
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

/// Copying is so quick that linear work hides it in the time, long after the bytes have shown it.
fn copies_ever_more(points: &[Point]) -> bool {
    let bytes =
        points.last_chunk::<2>().map(|it| it.each_ref().map(|it| (it.factor, it.churn as f64)));
    bytes.is_some_and(|[(small, less), (large, more)]| {
        more >= MEASURABLE_CHURN.max(less * (large / small).powf(SUPERLINEAR))
    })
}

fn steepest(points: &[Point]) -> Option<f64> {
    exponents(points).into_iter().flatten().reduce(f64::max)
}

/// The first that one run shows to be slow, and that is past the sizes at which linear work hides the
/// growth. A series that is made from a smaller one would end there.
fn smallest_suspect(points: &[Point]) -> Option<&Point> {
    let is_hidden = |&at: &usize| steepest(&points[..=at]).is_some_and(|it| it < PLAIN_TO_SEE);
    let first = (0..points.len()).rfind(is_hidden).map_or(0, |at| at + 1);
    points[first..].iter().find(|it| it.is_suspect)
}

fn fit(case: &Case, part: Part, points: &[Point]) -> Option<Growth> {
    let last = points.last_chunk::<3>()?;
    let [.., larger] = last;
    let list = |value: &dyn Fn(&Point) -> f64| {
        last.each_ref().map(|it| format!("{:.0}", value(it))).join(", ")
    };
    let (exponent, is_timed) = match exponents(points) {
        [Some(steps @ SUPERLINEAR..), _] if larger.work.steps >= ENOUGH.steps => (steps, false),
        [_, Some(time @ SUPERLINEAR..)] if larger.has_enough_time() => (time, true),
        _ => return None,
    };
    let (micros, costs) = if is_timed {
        (larger.work.micros, list(&|it| it.work.micros / 1000.0) + " ms of CPU time")
    } else {
        (larger.work.steps * MICROS_PER_STEP, list(&|it| it.work.steps) + " steps")
    };
    let sizes = list(&|it| it.case.input.weight() as f64);
    let detail = format!(
        "work grows with {part} to the power {exponent:.1}: inputs of {sizes} bytes take {costs}"
    );
    let projected = micros * (HARMFUL.0 / larger.case.input.weight() as f64).powf(exponent);
    let ceiling = (projected < HARMFUL.1).then_some(Class::Hardening);
    let looping_in = larger.looping_in.clone().filter(|_| !is_timed);
    let busy = looping_in.map_or_else(|| larger.busy_in.clone(), |it| (Some(it), None));
    let hit = Hit { ceiling, ..Hit::new(Symptom::Superlinear, detail).busy_in(busy) };
    let suspect = smallest_suspect(points).unwrap_or(larger).case.clone();
    let factor = timely_factor(points, exponent);
    let shrunk = |by: f64| case.with_input(scale::scaled(&*case.input, part, factor / by));
    let (pair, control) = ([shrunk(4.0), shrunk(1.0)], shrunk(256.0));
    Some(Growth { exponent, is_timed, suspect, hit, pair, control })
}

/// A script times its larger input several times, so that is no larger than the clock needs.
fn timely_factor(points: &[Point], exponent: f64) -> f64 {
    let is_steep = |it: &[Point; 3]| exponents(&it[..])[1] > Some(BEYOND_DOUBT);
    let mut steep = points.array_windows().filter(|it| is_steep(it)).map(|[.., it]| it);
    // Nor smaller: a million steps of a bare loop are over too soon to be timed.
    let (timed, wanted, least) = match steep.find(|it| it.has_enough_time()) {
        Some(it) => (it, it.enough_micros(), 0.5),
        None => (&points[points.len() - 1], ENOUGH.micros, 1.0),
    };
    timed.factor * (wanted / timed.work.micros).powf(exponent.recip()).clamp(least, 2.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `peak` is that of the smallest size.
    fn series_of(peak: u64, millis: [f64; 3]) -> [Point; 3] {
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

    fn grows_with(peak: u64, millis: [f64; 3]) -> bool {
        let points = series_of(peak, millis);
        fit(&points[0].case, Part::Fields, &points).is_some()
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

    #[test]
    fn time_that_fresh_memory_explains_is_no_growth() {
        let millis = [16.0, 94.0, 280.0];
        assert!(!grows_with(25 << 20, millis) && grows_with(1 << 18, millis));
    }

    #[test]
    fn one_jump_in_time_is_no_growth() {
        let grows = |millis| grows_with(0, millis);
        assert!(!grows([22.0, 45.0, 266.0]) && !grows([20.0, 128.0, 279.0]));
        assert!(grows([16.0, 64.0, 256.0]) && grows([21.0, 64.0, 233.0]));
    }
}
