//! Work ends, and grows about linearly. One run can only raise a suspicion; [`exponent`] settles it.

use stdfuzz_case::{Ending, Observation, Outline, Place, Usage, Usual, printable};

use crate::trial::own_function;
use crate::{Busy, Hit, Symptom, Trial};

/// Linear work with a large fixed part fits 1 or less, and quadratic work tends to 2.
pub const SUPERLINEAR: f64 = 1.6;
/// In microseconds. An interrupt or a cold cache does not cost a run this much CPU time.
pub const NO_ACCIDENT: u64 = 150_000;
/// In bytes. A smaller input is slow only by work that is too steep to be measured.
pub const SCALABLE: u64 = 1 << 10;
/// In bytes. It takes about as long as a telling run.
pub const MUCH_COPYING: u64 = 1 << 29;
/// A loop is long if it turns this often each time that its function is called.
const LONG_LOOP: u32 = 64;

pub(crate) fn judge(trial: &Trial) -> Vec<Hit> {
    let python = trial.python;
    let hang = || Hit::new(Symptom::Hang, python.ending.describe());
    let busy = || busy(python, &trial.manifest.library, trial.outline);
    let loop_in = |chain| {
        let function = trial.outline.place_of(chain).map(Place::without_code);
        // A loop that never ends is at fault, whatever its turns spend their time on.
        let has_stalled = unexplained_micros(python) > python.steps;
        hang().busy_in((function, busy().1.filter(|_| has_stalled)))
    };
    let in_c = (!trial.entry.is_starved && is_slow_in_c(python, trial.weight))
        .then(|| slow(python).busy_in(busy()));
    let other = match &python.ending {
        Ending::OutOfSteps { chain } if trial.weight < SCALABLE => return vec![loop_in(chain)],
        // A large input can be slow in C, and then run out of steps for no fault at all.
        Ending::OutOfSteps { chain } => Some(loop_in(chain)),
        Ending::Unresponsive => Some(hang()),
        _ if trial.entry.is_starved || in_c.is_some() => None,
        _ => is_slow(python, trial.weight).then(|| slow(python)),
    };
    other.into_iter().chain(in_c).collect()
}

fn slow(python: &Observation) -> Hit {
    let millis = python.usage.cpu_micros / 1000;
    Hit::new(Symptom::Superlinear, format!("{} steps, and {millis} ms of CPU time", python.steps))
}

/// Where in `library` most of the CPU time went.
pub fn busy(python: &Observation, library: &str, outline: &Outline) -> Busy {
    let pattern = python.usage.slow_pattern.as_ref().and_then(|it| {
        let place = outline.place_of(std::slice::from_ref(it))?;
        Some(Place { function: printable(&it.function), ..place })
    });
    (own_function(&python.usage.busy_chain, library, outline), pattern)
}

/// The function of `library` whose own long loop was the busiest branch of all. Unlike samples of the
/// time, the counts are the same on every run.
pub fn looping_function(python: &Observation, library: &str, outline: &Outline) -> Option<Place> {
    let function = |probe: u16| {
        let (module, line, _) = outline.probes.get(usize::from(probe))?;
        let module = Some(&outline.modules[*module]).filter(|it| it.name.starts_with(library))?;
        Some(module.place(*line).without_code())
    };
    let &(busiest, turns) = python.coverage.iter().max_by_key(|it| it.1)?;
    let place = function(busiest)?;
    let is_its_start = |it: &&(u16, u32)| {
        outline.probes.get(usize::from(it.0)).is_some_and(|it| it.2.is_empty())
            && function(it.0).is_some_and(|it| it.key() == place.key() && it.file == place.file)
    };
    let calls = python.coverage.iter().find(is_its_start)?.1;
    (turns / calls >= LONG_LOOP).then_some(place)
}

pub fn is_slow(python: &Observation, weight: u64) -> bool {
    let fixed = (Usual::MARGIN * python.usual.steps).max(50_000);
    python.steps > fixed + 8 * weight || is_slow_in_c(python, weight) || copies_much(python, weight)
}

/// Copying is so quick that the time of a few steps hides thousands of bytes of it.
fn copies_much(python: &Observation, weight: u64) -> bool {
    python.usage.churn > MUCH_COPYING + 256 * bytes_handled(python, weight)
}

/// The peak also counts a request that was refused, which can be of any size.
fn bytes_handled(python: &Observation, weight: u64) -> u64 {
    weight + python.usage.output + python.usage.peak.min(1 << 28)
}

/// Whether it took several times the CPU time that its steps, bytes and file operations explain.
pub fn is_slow_in_c(python: &Observation, weight: u64) -> bool {
    let bytes = bytes_handled(python, weight);
    let fixed = (Usual::MARGIN * python.usual.micros).max(40_000);
    unexplained_micros(python) > fixed + bytes / 8 + 300 * python.trace.len() as u64
}

/// The CPU time that the steps do not explain: that of the whole run, or of one call into C.
pub fn unexplained_micros(python: &Observation) -> u64 {
    // A collection of garbage takes longer after more steps.
    let stall = python.usage.stall_micros.saturating_sub(python.steps / 16);
    stall.max(python.usage.cpu_micros.saturating_sub(Usage::MOST_MICROS_PER_STEP * python.steps))
}

/// The slope of the least-squares line through the logarithms of these sizes and costs.
pub fn exponent(points: &[(f64, f64)]) -> f64 {
    let logs = || points.iter().map(|(size, cost)| (size.ln(), cost.ln()));
    let mean = logs().map(|(x, _)| x).sum::<f64>() / points.len() as f64;
    logs().map(|(x, y)| (x - mean) * y).sum::<f64>()
        / logs().map(|(x, _)| (x - mean).powi(2)).sum::<f64>()
}

/// One run does not show growth. That `other` code is far quicker suggests that it lacks the growth.
pub fn is_far_quicker(other: &Observation, suspect: &Observation) -> bool {
    other.ending.is_answer() && 2 * other.usage.cpu_micros < suspect.usage.cpu_micros
}

#[cfg(test)]
mod tests {
    use stdfuzz_case::{Observation, Usage};

    #[test]
    fn many_steps_do_not_hide_one_long_call() {
        let is_slow = |stall_micros| {
            let usage = Usage { cpu_micros: 200_000, stall_micros, ..Usage::default() };
            super::is_slow_in_c(&Observation { steps: 70_000, usage, ..Default::default() }, 50_000)
        };
        assert!(is_slow(150_000) && !is_slow(10_000));
    }

    #[test]
    fn copying_is_slow_where_the_output_does_not_explain_it() {
        let is_slow = |output| {
            let usage = Usage { churn: 1 << 32, output, ..Usage::default() };
            super::is_slow(&Observation { usage, ..Default::default() }, 1 << 18)
        };
        assert!(is_slow(1 << 18) && !is_slow(1 << 30));
    }

    #[test]
    fn the_exponent_of_a_power_is_found() {
        for power in [1.0, 2.0, 3.0] {
            let points = [1.0, 2.0, 8.0].map(|size: f64| (size, 7.0 * size.powf(power)));
            assert!((super::exponent(&points) - power).abs() < 1e-9);
        }
    }
}
