//! A finding's id: the hash of its signature and its branch, or of the hunk that it comes from.

use stdfuzz_case::{Place, printable};
use stdfuzz_oracles::{Hit, Oracle, Signature};
use stdfuzz_targets::Case;

use crate::out::short_hash;
use crate::run::hunks::Hunk;

/// Never from a line number or the input's data, so that it holds across runs and releases.
pub fn of(family: &str, signature: &Signature, branch: Option<&Place>) -> String {
    let (Signature { symptom, kind, place }, branch) = (signature, branch.map(Place::key));
    let text = format!("{family}\n{symptom}\n{kind}\n{place}\n{}", branch.unwrap_or_default());
    format!("{}-{}", symptom.oracle(), &short_hash(text.as_bytes())[..10])
}

/// All that one hunk of a patch does to one invariant has one fix, and so one id.
pub fn of_hunk(family: &str, oracle: Oracle, hunk: &Hunk) -> String {
    format!("{oracle}-{}", &short_hash(format!("{family}\n{}", hunk.key).as_bytes())[..10])
}

/// The id that follows from one run, if one does.
pub fn of_hit(case: &Case, hit: &Hit) -> Option<String> {
    (!hit.needs_branch).then(|| of(case.family(), &hit.signature(), None))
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
