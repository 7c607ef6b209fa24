//! Memory follows the bytes supplied and the size asked for.

use stdfuzz_case::Ending;

use crate::trial::{own_site, site};
use crate::{Class, Hit, Symptom, Trial};

/// Buffers, and a codec's tables.
const FIXED: u64 = 8 << 20;
/// An input this heavy may honestly need all the memory that the jail allows.
const HEAVY: u64 = 1 << 26;

/// What any reader could need, apart from the output. Python's objects follow the work done, which
/// is judged by itself.
fn overhead(trial: &Trial) -> u64 {
    FIXED + window(trial) + 16 * trial.input.len() as u64 + 64 * trial.python.steps
}

fn window(trial: &Trial) -> u64 {
    // In such a decoder, a request far above all that the input holds can only be for a dictionary.
    let usage = &trial.python.usage;
    let most = unlisted_window(trial, &usage.memory_chain)
        .filter(|_| usage.largest_request > 8 * trial.weight);
    let unlisted = most.map_or(0, |most| usage.largest_request.min(most));
    trial.window.declared.min(trial.window.ordinary).max(unlisted)
}

fn unlisted_window(trial: &Trial, chain: &[String]) -> Option<u64> {
    let (module, most) = trial.window.unlisted?;
    chain.iter().any(|frame| frame.split('.').next() == Some(module)).then_some(most)
}

/// In bytes. Joining pieces of output takes a few copies of it.
pub fn allowance(trial: &Trial) -> u64 {
    // The decoders of earlier members last until they are collected.
    let earlier = trial.python.usage.opened.saturating_sub(1) * window(trial);
    (overhead(trial) + earlier).saturating_add(trial.python.usage.asked.saturating_mul(4))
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
        it.rsplit('.').next() == Some("read")
            && !it.contains("_streams.")
            && !it.starts_with("_compression.")
    });
    let is_read = (overhead(trial)..=usage.largest_request).contains(&usage.largest_read)
        || (is_one_request && is_in_file);
    let is_dictionary = (is_one_request && unlisted_window(trial, chain).is_some())
        || trial.window.declared.min(usage.largest_request) > overhead(trial);
    let is_unmetered = is_refused && usage.peak == 0 && trial.weight < HEAVY;
    let cause = if is_read {
        format!("a declared size is passed to read, in {}", requester(chain))
    } else if is_dictionary {
        "a declared dictionary size is allocated".into()
    } else if usage.peak > allowance(trial) && usage.peak <= 8 * trial.weight {
        format!(
            "more is inflated than was asked for, in {}",
            own_site(chain, &trial.manifest.library)
        )
    } else if usage.peak > allowance(trial) || is_unmetered {
        format!("in {}", requester(chain))
    } else {
        return None;
    };
    // The named causes grow as far as the input's author likes. Of others that is not known.
    let is_mild = cause.starts_with("in ") && !is_refused && usage.peak < HEAVY;
    let detail = format!(
        "an input of {} bytes {} {} bytes of memory",
        trial.input.len(),
        if is_refused { "asked for" } else { "took" },
        usage.peak
    );
    let hit = Hit::new(Symptom::OutOfMemory, detail).at(site(chain, 1)).caused_by(cause);
    Some(Hit { size: usage.peak, ceiling: is_mild.then_some(Class::Hardening), ..hit })
}

/// The function that chose the size, and not the layers of `read` that passed it on.
fn requester(chain: &[String]) -> String {
    let asker = chain.iter().rposition(|frame| !frame.contains("read") && !frame.contains("seek"));
    let site = site(&chain[..asker.map_or(chain.len(), |at| at + 1)], 1);
    if site.is_empty() { "C code".into() } else { site }
}
