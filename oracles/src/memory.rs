//! Memory follows the bytes supplied and the size asked for.

use stdfuzz_case::protocol::Limits;
use stdfuzz_case::{Ending, Frame, Observation, Place};

use crate::trial::own_function;
use crate::{Class, Hit, Symptom, Trial};

/// Buffers, and a codec's tables.
const FIXED: u64 = 8 << 20;
/// Joining pieces of output takes a few copies of it.
const COPIES: u64 = 4;
/// A call that keeps some copies of its input, at four bytes for a character, comes to a hundred times its size.
const MOST_PER_BYTE: u64 = 256;
/// An input this heavy may honestly need all the memory that the jail allows.
const HEAVY: u64 = 1 << 26;

/// What any reader could need, apart from the output. Python's objects follow the work done, which
/// is judged by itself.
fn overhead(trial: &Trial) -> u64 {
    window(trial) + for_any_reader(trial.input.len() as u64, trial.python.steps)
}

fn for_any_reader(length: u64, steps: u64) -> u64 {
    FIXED + 16 * length + 64 * steps
}

fn window(trial: &Trial) -> u64 {
    // In such a decoder, a request far above all that the input holds can only be for a dictionary.
    let usage = &trial.python.usage;
    let most = unlisted_window(trial, &usage.memory_chain)
        .filter(|_| usage.largest_request > 8 * trial.weight);
    let unlisted = most.map_or(0, |most| usage.largest_request.min(most));
    trial.window.declared.min(trial.window.ordinary).max(unlisted)
}

fn unlisted_window(trial: &Trial, chain: &[Frame]) -> Option<u64> {
    let (module, most) = trial.window.unlisted?;
    chain.iter().any(|frame| frame.module.split('.').next() == Some(module)).then_some(most)
}

/// In bytes.
pub fn allowance(trial: &Trial) -> u64 {
    // The decoders of earlier members last until they are collected.
    let earlier = trial.python.usage.opened.saturating_sub(1) * window(trial);
    (overhead(trial) + earlier).saturating_add(trial.python.usage.asked.saturating_mul(COPIES))
}

/// The most that can be in proportion within `limits`, for an input that declares no dictionary.
pub fn most_for_a_text(length: u64, limits: &Limits) -> u64 {
    let allowance = for_any_reader(length, limits.steps) + COPIES * limits.assumed_output;
    allowance.max(MOST_PER_BYTE * length)
}

pub(crate) fn judge(trial: &Trial) -> Option<Hit> {
    let usage = &trial.python.usage;
    let (chain, is_refused) = match &trial.python.ending {
        _ if trial.entry.is_starved => return None,
        Ending::OutOfMemory { chain } => (chain, true),
        _ => (&usage.memory_chain, false),
    };
    // Asking for a lot of output excuses neither of the first two.
    let is_one_request = usage.largest_request > overhead(trial).max(8 * trial.weight + HEAVY);
    // A compressed file's own `read` allocates the size too, and never passes it on.
    let is_in_file = chain.last().is_some_and(|it| {
        it.function == "read" && !it.module.ends_with("_streams") && it.module != "_compression"
    });
    let is_read = (overhead(trial)..=usage.largest_request).contains(&usage.largest_read)
        || (is_one_request && is_in_file);
    let is_dictionary = (is_one_request && unlisted_window(trial, chain).is_some())
        || trial.window.declared.min(usage.largest_request) > overhead(trial);
    let is_unmetered = is_refused && usage.peak == 0 && trial.weight < HEAVY;
    let may_be_copies = !is_refused && usage.peak <= MOST_PER_BYTE * trial.input.len() as u64;
    let own = || own_function(chain, &trial.manifest.library, trial.outline);
    let asker = || requester(chain, trial).or_else(own);
    let (kind, place) = if is_read {
        ("one read of a declared size", asker())
    } else if is_dictionary {
        ("a declared dictionary", None)
    } else if usage.peak > allowance(trial) && usage.peak <= 8 * trial.weight {
        ("more output than was asked for", own())
    } else if (usage.peak > allowance(trial) && !may_be_copies) || is_unmetered {
        ("", asker())
    } else {
        return None;
    };
    // The named kinds grow as far as the input's author likes. Of others that is not known.
    let is_mild = kind.is_empty() && !is_refused && usage.peak < HEAVY;
    let detail = format!(
        "an input of {} bytes {} {} bytes of memory",
        trial.input.len(),
        if is_refused { "asked for" } else { "took" },
        usage.peak
    );
    let hit = Hit::new(Symptom::OutOfMemory, detail).of(kind).at(place);
    let ceiling = is_mild.then_some(Class::Hardening);
    Some(Hit { size: usage.peak, ceiling, needs_branch: false, ..hit })
}

/// The function that chose the size, and not the layers of a file object that passed it on.
fn requester(chain: &[Frame], trial: &Trial) -> Option<Place> {
    let passes_on = |frame: &Frame| {
        let name = frame.function.trim_matches(|it: char| !it.is_ascii_alphabetic());
        ["read", "readinto", "readall", "readline", "peek", "seek"].contains(&name)
    };
    let asker = chain.iter().rposition(|it| !passes_on(it))?;
    trial.outline.place_of(&chain[..=asker]).map(Place::without_code)
}

/// Code that takes much the same memory as a hit of this `size` may only lie on the other side of the limit.
pub fn is_near(other: &Observation, size: u64) -> bool {
    size > 0 && other.usage.peak > size / 2
}
