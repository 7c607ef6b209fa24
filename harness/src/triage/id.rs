//! A finding's id: the hash of its signature and its branch, or of the code that must change.

use stdfuzz_case::{Call, Place, printable};
use stdfuzz_oracles::{Hit, Oracle, Signature, Symptom};
use stdfuzz_targets::Case;
use strum::VariantArray;

use crate::out::short_hash;

/// Never from a line number or the input's data, so that it holds across runs and releases.
pub fn of(case: &Case, hit: &Hit, branch: Option<&Place>) -> String {
    by_call(case.family(), &case.call, hit, branch)
}

fn by_call(family: &str, call: &Call, hit: &Hit, branch: Option<&Place>) -> String {
    let Signature { symptom, kind, place } = hit.signature();
    let mut cause = branch.map(Place::key).unwrap_or_default();
    // Otherwise an accepted escape from a lax filter could stand for one from a strict filter.
    let is_open = hit.needs_branch && branch.is_none_or(|it| it.code.is_empty());
    if is_open && symptom.oracle() == Oracle::Boundary {
        cause += &call.to_string();
    }
    cause.extend(options_of_growth(call, hit).map(|it| format!(" {it}")));
    let text = format!("{family}\n{symptom}\n{kind}\n{place}\n{cause}");
    format!("{}-{}", symptom.oracle(), &short_hash(text.as_bytes())[..10])
}

/// Where the place of growth is a whole function, work that needs an option has a cause of its own.
pub(super) fn options_of_growth<'a>(
    call: &'a Call,
    hit: &Hit,
) -> impl Iterator<Item = &'a String> + use<'a> {
    let is_growth = hit.symptom == Symptom::Superlinear && hit.caller.is_none();
    call.options.keys().filter(move |_| is_growth)
}

/// All that one hunk or one slip does has one fix, and so one hash. `code` is the key of either.
pub fn of_fix(family: &str, oracle: Oracle, code: &str) -> String {
    format!("{oracle}-{}", &short_hash(format!("{family}\n{code}").as_bytes())[..10])
}

/// The ids that its cause would have under the other oracles. Only the hash of a fix can be in two.
pub fn siblings(id: &str) -> impl Iterator<Item = String> {
    let hash = id.rsplit('-').next().unwrap_or_default();
    Oracle::VARIANTS.iter().map(move |it| format!("{it}-{hash}")).filter(move |it| it != id)
}

/// The ids that follow from one run. Growth in a function that has some without options is taken for
/// that, and growth in a pattern that can hang is taken for the hang.
pub fn of_hit(case: &Case, hit: &Hit) -> Vec<String> {
    let id = |call: &Call, hit: &Hit| by_call(case.family(), call, hit, None);
    let wider = match hit.symptom {
        _ if hit.needs_branch => return Vec::new(),
        Symptom::Superlinear if hit.caller.is_some() => {
            Some(id(&case.call, &Hit { symptom: Symptom::Hang, ..hit.clone() }))
        }
        _ => {
            options_of_growth(&case.call, hit).next().map(|_| id(&Call::new(&case.call.entry), hit))
        }
    };
    wider.into_iter().chain([id(&case.call, hit)]).collect()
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

#[cfg(test)]
mod tests {

    use super::*;

    #[test]
    fn escapes_through_two_calls_share_an_id_only_by_a_branch_of_their_own() {
        let case = Case::new("any", stdfuzz_targets::builtin::FORMATS[0], "lax", b"");
        let are_one = |symptom, code: &str| {
            let hit = Hit::new(symptom, String::new());
            let branch = Place { function: "check".into(), code: code.into(), ..Place::default() };
            let strict = case.with_call(Call::new("strict"));
            of(&case, &hit, Some(&branch)) == of(&strict, &hit, Some(&branch))
        };
        assert!(!are_one(Symptom::CreatedOutside, ""));
        assert!(are_one(Symptom::CreatedOutside, "if name:"));
        assert!(are_one(Symptom::DifferentListing, ""));
    }
}
