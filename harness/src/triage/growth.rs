//! Tells work that outgrows its input from work that is only large, by running a suspect part of
//! the input at several sizes.

use anyhow::Result;
use stdfuzz_case::Call;
use stdfuzz_oracles::work::{self, SUPERLINEAR};
use stdfuzz_oracles::{Class, Hit, Symptom};
use stdfuzz_targets::Case;
use stdfuzz_targets::scale::{self, Part};

use super::series::{self, ENOUGH, LINEAR, PLAIN_TO_SEE, Point, Series, exponents, steepest};
use crate::run::{Effort, Growth, Scaling, Session};

/// Growth is a hardening matter unless an input of this size would take this long.
const HARMFUL: (f64, f64) = (1_048_576.0, 10e6);
const MICROS_PER_STEP: f64 = 0.2;
/// What four times the size must do to the time: twice what is linear, and half what is quadratic.
const TIMED_AGAIN: f64 = 8.0;
/// How often a series is timed while it is in doubt.
const MOST_SERIES: usize = 3;
const BEYOND_DOUBT: f64 = 1.9;
/// A script has only the time to go by. Where that is barely steep, its input is this much larger.
const PAST_THE_LINEAR_PART: f64 = 1.4;

/// What shows the growth. Only the time differs from run to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Measure {
    Steps,
    CopiedBytes,
    Time,
}

pub fn measure(session: &mut Session, case: &Case) -> Result<Option<Growth>> {
    let Scaling::Superlinear(growth) = scaling(session, case)? else { return Ok(None) };
    Ok(Some(*growth))
}

pub fn scaling(session: &mut Session, case: &Case) -> Result<Scaling> {
    let mut scaling = Scaling::Unknown;
    for part in scale::suspect_parts(&*case.input) {
        match of_part(session, case, part)? {
            Scaling::Superlinear(it) => {
                return Ok(Scaling::Superlinear(plainest(session, case, part, *it)?.into()));
            }
            endless @ Scaling::Endless(_) => return Ok(endless),
            steep @ Scaling::Steep(_) => scaling = steep,
            Scaling::OnlyLong if !matches!(scaling, Scaling::Steep(_)) => {
                scaling = Scaling::OnlyLong;
            }
            Scaling::OnlyLong | Scaling::Unknown => {}
        }
    }
    Ok(scaling)
}

/// Whether half of some part takes about half of the `micros` that the whole does, or more.
pub fn is_only_long(session: &mut Session, case: &Case, micros: u64) -> Result<bool> {
    for part in scale::suspect_parts(&*case.input) {
        let half = series::run(session, case, (part, 0.5), Effort::Full)?;
        if half.is_some_and(|it| 3.0 * it.work.micros > micros as f64) {
            return Ok(true);
        }
    }
    Ok(false)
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
        let seen = session.observe(&larger, Effort::QuickMeasure)?;
        let is_slow = work::is_slow(&seen, larger.input.weight());
        let (_, pattern) = work::busy(&seen, &target.manifest.library, &session.ready.outline);
        let is_another_pattern = is_slow && pattern.is_some() && pattern != growth.hit.place;
        if is_another_pattern || (!is_slow && *entry != case.call.entry) {
            continue;
        }
        if let Scaling::Superlinear(it) = of_part(session, &plain, part)?
            && it.hit.place == growth.hit.place
            && it.hit.class() >= growth.hit.class()
        {
            return Ok(*it);
        }
    }
    Ok(growth)
}

fn of_part(session: &mut Session, case: &Case, part: Part) -> Result<Scaling> {
    if let Some(known) = session.scalings.get(case, part) {
        return Ok(known);
    }
    let scaling = settle(session, case, part)?;
    session.scalings.keep(case, part, &scaling);
    Ok(scaling)
}

/// A machine's speed can halve from one size to the next, which bends a steep series as a jump in
/// linear work does. But only the jump comes again.
fn settle(session: &mut Session, case: &Case, part: Part) -> Result<Scaling> {
    let mut left = MOST_SERIES;
    let Series { points, unfinished } = loop {
        let series = series::measure(session, case, part)?;
        if let Some(growth) = confirmed(session, case, part, &series.points)? {
            return Ok(Scaling::Superlinear(growth.into()));
        }
        left -= 1;
        if left == 0 || !series::is_in_doubt(&series.points) {
            break series;
        }
    };
    let budget = Effort::Patient.limits(case.input.weight(), session.target.usual()).steps as f64;
    let is_linear = exponents(&points)[0].is_some_and(|it| it < LINEAR);
    // With a margin, since a fixed part of the work does not grow.
    if is_linear && points.last().is_some_and(|it| it.work.steps / it.factor > 0.9 * budget) {
        return Ok(Scaling::OnlyLong);
    }
    let small = unfinished.filter(|it| it.input.weight() < work::SCALABLE);
    let endless = small.map(|it| Scaling::Endless(it.into()));
    Ok(endless.or_else(|| steep(part, &points)).unwrap_or(Scaling::Unknown))
}

fn steep(part: Part, points: &[Point]) -> Option<Scaling> {
    let last = points.last().filter(|it| it.work.steps >= ENOUGH.steps || it.has_enough_time())?;
    let exponent = steepest(points).filter(|&it| it >= PLAIN_TO_SEE)?;
    let detail = format!("work grows with {part} to the power {exponent:.1}");
    Some(Scaling::Steep(
        Hit::new(Symptom::Superlinear, detail).busy_in(last.busy_in.clone()).into(),
    ))
}

fn confirmed(
    session: &mut Session,
    case: &Case,
    part: Part,
    points: &[Point],
) -> Result<Option<Growth>> {
    let Some((mut growth, measure)) = fit(case, part, points) else { return Ok(None) };
    let last = &points[points.len() - 1];
    // A size past the series may pass a limit, such as that of recursion, and be refused at once.
    if measure == Measure::Steps && growth.pair[1].input.weight() > last.case.input.weight() {
        let run = session.observe(&growth.pair[1], Effort::Measure)?;
        if run.ending.is_answer() && run.steps as f64 <= last.work.steps {
            growth.pair = [4.0, 1.0].map(|by| case.scaled(part, last.factor / by));
            growth.hit.ceiling = Some(Class::Hardening);
        }
    }
    if measure != Measure::Time {
        return Ok(Some(growth));
    }
    // Fresh memory, or a machine that slows down, makes each later size of a series look costlier.
    // So a quarter of the size is timed again, and before it the whole, unless that was far too steep.
    let mut micros = |by: f64| {
        anyhow::Ok(
            series::run(session, case, (part, last.factor / by), Effort::Measure)?
                .map(|it| it.work.micros),
        )
    };
    let whole = if growth.exponent < BEYOND_DOUBT { micros(1.0)? } else { Some(last.work.micros) };
    let is_steep =
        whole.zip(micros(4.0)?).is_some_and(|(whole, quarter)| whole >= TIMED_AGAIN * quarter);
    Ok(is_steep.then_some(growth))
}

/// The first that one run shows to be slow, and that is past the sizes at which linear work hides the
/// growth. A series that is made from a smaller one would end there.
fn smallest_suspect(points: &[Point]) -> Option<&Point> {
    let is_hidden = |&at: &usize| steepest(&points[..=at]).is_some_and(|it| it < PLAIN_TO_SEE);
    let first = (0..points.len()).rfind(is_hidden).map_or(0, |at| at + 1);
    points[first..].iter().find(|it| it.is_suspect)
}

fn fit(case: &Case, part: Part, points: &[Point]) -> Option<(Growth, Measure)> {
    let last = points.last_chunk::<3>()?;
    let [.., larger] = last;
    let list = |value: &dyn Fn(&Point) -> f64| {
        last.each_ref().map(|it| format!("{:.0}", value(it))).join(", ")
    };
    let (exponent, measure) = match exponents(points) {
        [Some(steps @ SUPERLINEAR..), _] if larger.work.steps >= ENOUGH.steps => {
            (steps, Measure::Steps)
        }
        _ if let Some(copying) = series::copying_exponent(points) => {
            (copying, Measure::CopiedBytes)
        }
        [_, Some(time @ SUPERLINEAR..)] if larger.has_enough_time() => (time, Measure::Time),
        _ => return None,
    };
    let millis = list(&|it| it.work.micros / 1000.0) + " ms of CPU time";
    let (micros, costs) = match measure {
        Measure::Steps => {
            (larger.work.steps * MICROS_PER_STEP, list(&|it| it.work.steps) + " steps")
        }
        Measure::CopiedBytes => {
            let copied = list(&|it| (it.churn >> 20) as f64);
            (larger.work.micros, format!("{millis}, and copy {copied} MiB"))
        }
        Measure::Time => (larger.work.micros, millis),
    };
    let sizes = list(&|it| it.case.input.weight() as f64);
    let detail = format!(
        "work grows with {part} to the power {exponent:.1}: inputs of {sizes} bytes take {costs}"
    );
    let projected = micros * (HARMFUL.0 / larger.case.input.weight() as f64).powf(exponent);
    let ceiling = (projected < HARMFUL.1).then_some(Class::Hardening);
    let looping_in = larger.looping_in.clone().filter(|_| measure == Measure::Steps);
    let busy = looping_in.map_or_else(|| larger.busy_in.clone(), |it| (Some(it), None));
    let hit = Hit { ceiling, ..Hit::new(Symptom::Superlinear, detail).busy_in(busy) };
    let suspect = smallest_suspect(points).unwrap_or(larger).case.clone();
    let factor = timely_factor(points, exponent);
    let shrunk = |by: f64| case.scaled(part, factor / by);
    let (pair, control) = ([shrunk(4.0), shrunk(1.0)], shrunk(256.0));
    Some((Growth { exponent, suspect, hit, pair, control }, measure))
}

/// A script times its larger input several times, so that is no larger than the clock needs.
fn timely_factor(points: &[Point], exponent: f64) -> f64 {
    let is_steep = |it: &[Point; 3]| exponents(&it[..])[1] > Some(BEYOND_DOUBT);
    let mut steep = points.array_windows().filter(|it| is_steep(it)).map(|[.., it]| it);
    // Nor smaller: a million steps of a bare loop are over too soon to be timed.
    let (timed, wanted, least) = match steep.find(|it| it.has_enough_time()) {
        Some(it) => (it, it.enough_micros(), 0.5),
        None if exponents(points)[1].is_some_and(|it| it < SUPERLINEAR) => {
            (&points[points.len() - 1], ENOUGH.micros, PAST_THE_LINEAR_PART)
        }
        None => (&points[points.len() - 1], ENOUGH.micros, 1.0),
    };
    timed.factor * (wanted / timed.work.micros).powf(exponent.recip()).clamp(least, 2.0)
}

#[cfg(test)]
mod tests {
    use super::series::is_in_doubt;
    use super::series::tests::series_of;
    use super::*;

    fn grows_with(peak: u64, millis: [f64; 3]) -> bool {
        let points = series_of(peak, millis);
        fit(&points[0].case, Part::Fields, &points).is_some()
    }

    #[test]
    fn time_that_fresh_memory_explains_is_no_growth() {
        let millis = [16.0, 94.0, 280.0];
        assert!(!grows_with(25 << 20, millis) && grows_with(1 << 18, millis));
    }

    #[test]
    fn a_steep_series_that_a_change_of_speed_bends_is_timed_again() {
        // A quadratic pattern, on a machine that sped up after the second size.
        let mut points = Vec::from(series_of(0, [47.6, 156.1, 215.6]));
        points.extend(series_of(0, [1091.0; 3]).into_iter().take(1));
        (points[2].factor, points[3].factor) = (2.8, 5.6);
        assert!(fit(&points[0].case, Part::Fields, &points).is_none() && is_in_doubt(&points));
        assert!(!is_in_doubt(&series_of(0, [60.0, 120.0, 400.0])));
        assert!(!is_in_doubt(&series_of(25 << 20, [16.0, 94.0, 280.0])));
    }

    #[test]
    fn copied_bytes_settle_a_time_that_is_barely_steep() {
        let fitted = |millis, gigabytes: [u64; 3]| {
            let mut points = series_of(0, millis);
            points.iter_mut().zip(gigabytes).for_each(|(it, count)| it.churn = count << 30);
            fit(&points[0].case, Part::Fields, &points).map(|it| (it.0.exponent.round(), it.1))
        };
        assert_eq!(fitted([94.0, 247.0, 750.0], [1, 4, 16]), Some((2.0, Measure::CopiedBytes)));
        assert_eq!(fitted([94.0, 247.0, 750.0], [1, 2, 4]), None);
        assert_eq!(fitted([94.0, 190.0, 390.0], [1, 4, 16]), None);
    }

    #[test]
    fn one_jump_in_time_is_no_growth() {
        let grows = |millis| grows_with(0, millis);
        assert!(!grows([22.0, 45.0, 266.0]) && !grows([20.0, 128.0, 279.0]));
        assert!(grows([16.0, 64.0, 256.0]) && grows([21.0, 64.0, 233.0]));
    }
}
