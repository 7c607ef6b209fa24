//! A finding's id, and the cause in words from which it is made.

use std::collections::BTreeSet;

use stdfuzz_case::printable;
use stdfuzz_oracles::{Hit, Oracle, Symptom};
use stdfuzz_targets::{Case, kinds_of};

use crate::out::short_hash;

/// The id that follows from the observation alone, if one does.
pub fn by_cause(case: &Case, hit: &Hit) -> Option<String> {
    (hit.named_cause().is_some() || is_named_by_path(case, hit))
        .then(|| of(case, hit, &BTreeSet::new()))
}

/// Where the input model names no ambiguities, what differs is all that there is to go by.
fn is_named_by_path(case: &Case, hit: &Hit) -> bool {
    hit.symptom.is_two_views() && case.format.ambiguities.is_empty()
}

/// The cause in words, where the observation or a named ambiguity gives it.
pub fn cause(case: &Case, hit: &Hit, traits: &BTreeSet<String>) -> Option<String> {
    if hit.symptom.oracle() == Oracle::Validation && hit.cause.is_none() {
        let what = kinds_of(case.format.ambiguities, traits).first().copied();
        return Some(format!("{} in the {}", what.unwrap_or_default(), hit.observed));
    }
    let kinds = match hit.symptom {
        _ if is_named_by_path(case, hit) => return Some(hit.site.clone()),
        symptom if symptom.is_two_views() => case.format.ambiguities,
        Symptom::SelfDisagreement if case.format.is_opaque => case.format.ambiguities,
        symptom if symptom.oracle() == Oracle::Boundary => case.format.escapes,
        _ => &[],
    };
    hit.named_cause().or_else(|| kinds_of(kinds, traits).first().map(|&kind| kind.into()))
}

/// Never from a line number, a name or a size, so that it holds across runs and releases.
pub fn of(case: &Case, hit: &Hit, traits: &BTreeSet<String>) -> String {
    let named = cause(case, hit, traits);
    // One way out can show in any escape.
    let symptom = match hit.symptom {
        Symptom::WindowsEscape => Symptom::WindowsEscape,
        symptom if symptom.oracle() == Oracle::Boundary && named.is_some() => {
            Symptom::RefusedExtracted
        }
        symptom => symptom,
    };
    let words = named.unwrap_or_else(|| {
        // The filter only decides whether extraction gets as far as a disagreement.
        let matters =
            |(key, _): &(&String, _)| symptom != Symptom::SelfDisagreement || *key != "filter";
        let options =
            case.call.options.iter().filter(matters).map(|(key, value)| format!("{key}={value}"));
        options.chain(traits.iter().cloned()).collect::<Vec<_>>().join(", ")
    });
    let hash = short_hash(format!("{}\n{symptom}\n{words}", case.family()).as_bytes());
    format!("{}-{}", symptom.oracle(), &hash[..10])
}

pub fn is_id(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}

pub fn check_id(id: &str) -> Result<(), String> {
    let is_hash = |hash: &str| hash.len() == 10 && hex::decode(hash).is_ok();
    if is_id(id) && id.rsplit_once('-').is_some_and(|(_, hash)| is_hash(hash)) {
        Ok(())
    } else {
        Err(format!("\"{}\" is not a finding's id, such as audit-0123456789", printable(id)))
    }
}
