//! Tells work that outgrows its input from work that is only large, by running a suspect part of
//! the input at several sizes.

use anyhow::Result;
use stdfuzz_case::Place;
use stdfuzz_oracles::work::{self, NO_ACCIDENT, SUPERLINEAR};
use stdfuzz_oracles::{Class, Hit, Symptom};
use stdfuzz_targets::Case;
use stdfuzz_targets::scale::{self, Part};

use crate::run::{Effort, Session};

const HEAVIEST: u64 = 1 << 23;
/// Less than these is mostly the fixed cost of a call; more is enough to be sure.
const MEASURABLE: Work = Work { steps: 5_000.0, micros: 4_000.0 };
const ENOUGH: Work = Work { steps: 1_200_000.0, micros: 160_000.0 };
const TOO_MUCH_MICROS: f64 = 8.0 * ENOUGH.micros;
/// Growth is a hardening matter unless an input of this size would take this long.
const HARMFUL: (f64, f64) = (1_048_576.0, 10e6);
const MICROS_PER_STEP: f64 = 0.2;

#[derive(Clone, Copy)]
struct Work {
    steps: f64,
    micros: f64,
}

struct Point {
    case: Case,
    factor: f64,
    work: Work,
    place: Option<Place>,
    is_suspect: bool,
}

pub struct Growth {
    pub exponent: f64,
    /// The smallest input that one run shows to be slow.
    pub suspect: Case,
    pub hit: Hit,
    /// The suspect part is four times as large in the second.
    pub pair: [Case; 2],
    /// The suspect part is too small to matter.
    pub control: Case,
}

pub fn measure(session: &mut Session, case: &Case) -> Result<Option<Growth>> {
    for part in scale::suspect_parts(&*case.input) {
        if let Some(growth) = fit(case, part, &series(session, case, part)?) {
            return Ok(Some(growth));
        }
    }
    Ok(None)
}

/// Doubles the part for as long as the work looks as if it outgrew it.
fn series(session: &mut Session, case: &Case, part: Part) -> Result<Vec<Point>> {
    // A small size costs next to nothing, and one too large costs seconds.
    let first_factor = if matches!(part, Part::Records) { 0.25 } else { 0.0625 };
    let (mut points, mut factor, mut shrinks) = (Vec::<Point>::new(), first_factor, 0);
    let mut before = f64::INFINITY;
    while points.len() < 14 {
        let point = run(session, case, part, factor)?;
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
        points.push(point);
        if rests_on_one_timing(&points)
            && let Some(again) = run(session, case, part, factor)?
        {
            let last = &mut points.last_mut().expect("one was just added").work;
            last.micros = last.micros.min(again.work.micros);
        }
        let work = points[points.len() - 1].work;
        let is_in_c = work.micros > work.steps;
        let is_enough = work.steps >= ENOUGH.steps || (is_in_c && work.micros >= ENOUGH.micros);
        let is_too_much = work.micros > TOO_MUCH_MICROS;
        // A linear part can hide a steeper one for a doubling or two.
        let steepest = exponents(&points).into_iter().flatten().reduce(f64::max);
        let is_telling = is_enough || factor >= 1.0;
        if is_too_much
            || steepest.is_some_and(|it| {
                (is_telling && it < 1.25) || (is_enough && it > SUPERLINEAR + 0.1)
            })
        {
            break;
        }
        // A full doubling of steep work in C would take far longer than is needed.
        let needed =
            steepest.map_or(2.0, |it| (1.4 * ENOUGH.micros / work.micros).powf(it.recip()));
        factor *= if is_in_c && !is_enough { needed.clamp(1.4, 2.0) } else { 2.0 };
    }
    Ok(points)
}

/// Whether one slow spell of the machine, in the last run, could make linear work a finding.
fn rests_on_one_timing(points: &[Point]) -> bool {
    let is_decisive = |it: &Point| (ENOUGH.micros..TOO_MUCH_MICROS).contains(&it.work.micros);
    let is_steep = exponents(points).map(|it| it.is_some_and(|it| it >= SUPERLINEAR));
    is_steep == [false, true] && points.last().is_some_and(is_decisive)
}

fn run(session: &mut Session, case: &Case, part: Part, factor: f64) -> Result<Option<Point>> {
    let case = case.with_input(scale::scaled(&*case.input, part, factor));
    let weight = case.input.weight();
    if weight > HEAVIEST {
        return Ok(None);
    }
    let mut python = session.observe(&case, Effort::Measure)?;
    if !python.ending.is_answer() {
        return Ok(None);
    }
    // A busy machine only ever adds time, so the lesser of two runs is the truer.
    if (MEASURABLE.micros as u64 + python.steps..NO_ACCIDENT).contains(&python.usage.cpu_micros) {
        let again = session.observe(&case, Effort::Measure)?;
        if again.ending.is_answer() && again.usage.cpu_micros < python.usage.cpu_micros {
            python = again;
        }
    }
    let work = Work { steps: python.steps as f64, micros: python.usage.cpu_micros as f64 };
    // With a margin, so that it is suspect on a faster machine too.
    python.usage.cpu_micros /= 3;
    python.usage.stall_micros /= 3;
    let (is_suspect, place) = (
        work::is_slow(&python, weight),
        work::busy_function(&python, &session.target.manifest.library, &session.ready.outline),
    );
    Ok(Some(Point { case, factor, work, place, is_suspect }))
}

/// Of the steps and of the CPU time, over the last three sizes, where they are measurable.
fn exponents(points: &[Point]) -> [Option<f64>; 2] {
    let measures: [fn(&Work) -> f64; 2] = [|it| it.steps, |it| it.micros];
    measures.map(|measure| {
        let last = points.last_chunk::<3>()?.each_ref().map(|it| (it.factor, measure(&it.work)));
        (last[0].1 >= measure(&MEASURABLE)).then(|| work::exponent(&last))
    })
}

fn fit(case: &Case, part: Part, points: &[Point]) -> Option<Growth> {
    let last = points.last_chunk::<3>()?;
    let [.., larger] = last;
    let list = |value: &dyn Fn(&Point) -> f64| {
        last.each_ref().map(|it| format!("{:.0}", value(it))).join(", ")
    };
    let (exponent, micros, costs) = match exponents(points) {
        [Some(steps @ SUPERLINEAR..), _] if larger.work.steps >= ENOUGH.steps => {
            (steps, larger.work.steps * MICROS_PER_STEP, list(&|it| it.work.steps) + " steps")
        }
        [_, Some(time @ SUPERLINEAR..)] if larger.work.micros >= ENOUGH.micros => {
            (time, larger.work.micros, list(&|it| it.work.micros / 1000.0) + " ms of CPU time")
        }
        _ => return None,
    };
    let sizes = list(&|it| it.case.input.weight() as f64);
    let detail = format!(
        "work grows with {part} to the power {exponent:.1}: inputs of {sizes} bytes take {costs}"
    );
    let projected = micros * (HARMFUL.0 / larger.case.input.weight() as f64).powf(exponent);
    let ceiling = (projected < HARMFUL.1).then_some(Class::Hardening);
    let hit = Hit { ceiling, ..Hit::new(Symptom::Superlinear, detail).at(larger.place.clone()) };
    let suspect = points.iter().find(|it| it.is_suspect).unwrap_or(larger).case.clone();
    let shrunk = |by: f64| case.with_input(scale::scaled(&*case.input, part, larger.factor / by));
    let (pair, control) = ([shrunk(4.0), larger.case.clone()], shrunk(256.0));
    Some(Growth { exponent, suspect, hit, pair, control })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn growth_that_only_the_clock_shows_is_timed_again() {
        let is_timed_again = |steps: [f64; 3], millis: [f64; 3]| {
            let point = |at: usize| Point {
                case: Case::new("any", stdfuzz_targets::builtin::FORMATS[0], "any", b""),
                factor: f64::from(1 << at),
                work: Work { steps: 1e5 * steps[at], micros: 1000.0 * millis[at] },
                place: None,
                is_suspect: false,
            };
            rests_on_one_timing(&[0, 1, 2].map(point))
        };
        assert!(is_timed_again([5.0, 10.0, 20.0], [22.0, 45.0, 266.0]));
        assert!(!is_timed_again([5.0, 10.0, 20.0], [50.0, 100.0, 200.0]));
        assert!(!is_timed_again([1.0, 4.0, 16.0], [16.0, 64.0, 256.0]));
    }
}
