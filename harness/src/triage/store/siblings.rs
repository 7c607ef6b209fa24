//! One hunk or slip can break several invariants. A campaign keeps the finding that says most of the harm.

use std::path::PathBuf;

use anyhow::Result;
use stdfuzz_case::{Call, Place};
use stdfuzz_oracles::{Class, Hit, Oracle};

use super::Store;
use crate::triage::baseline::Status;
use crate::triage::{Record, id};

type Kind<'a> = (Oracle, Class, Option<&'a Place>);

impl Store {
    /// Those of the same fix under other oracles.
    pub(super) fn siblings(&self, id: &str) -> impl Iterator<Item = &(Record, PathBuf)> {
        id::siblings(id).filter_map(|it| self.findings.get(&it)).filter(|it| is_ranked(&it.0))
    }

    /// Whether a campaign gains nothing from `hit`, whose id this would be.
    pub fn covers(&self, id: &str, status: Option<Status>, call: &Call, hit: &Hit) -> bool {
        self.is_settled(id, status, call, (hit.symptom, hit.class()))
            || self
                .outranked_by(id, status, (hit.symptom.oracle(), hit.class(), hit.place.as_ref()))
                .is_some()
    }

    /// The folder of the sibling that stands for a finding of this kind.
    fn outranked_by(&self, id: &str, status: Option<Status>, ours: Kind) -> Option<&PathBuf> {
        let mut siblings = self.siblings(id).filter(|it| it.0.status >= status);
        siblings.find(|it| outranks(&it.0, ours)).map(|it| &it.1)
    }

    /// Moves each finding of this fix into the folder of the one that outranks it.
    pub fn join_siblings(&mut self, id: &str) -> Result<()> {
        let all: Vec<_> = self.siblings(id).chain(self.get(id)).cloned().collect();
        for (it, folder) in all.into_iter().filter(|it| is_ranked(&it.0)) {
            if let Some(graver) = self.outranked_by(&it.id, it.status, kind(&it)) {
                std::fs::rename(folder, graver.join(&it.id))?;
                self.findings.remove(&it.id);
            }
        }
        Ok(())
    }
}

/// Any other neither stands for a sibling nor gives way to one.
fn is_ranked(record: &Record) -> bool {
    record.class != Class::Unconfirmed
        && record.verdict.is_none()
        && !record.is_gone
        && !record.is_the_references()
}

fn kind(record: &Record) -> Kind<'_> {
    (record.oracle, record.class, record.signature.as_ref().and_then(|it| it.place.as_ref()))
}

/// Within a class a difference gives way, since it does not say what harm is done. But harm in another
/// function than the fix may be an old bug that new inputs reach, so that stands only for its like.
fn outranks(record: &Record, (oracle, class, place): Kind) -> bool {
    let fixed = record.suspects.first().map(|it| &it.function);
    let is_at_the_fix = |it: Option<&Place>| it.is_none_or(|it| Some(&it.function) == fixed);
    let order = |it: Oracle| (it == Oracle::Differential, it);
    record.class > class
        || (record.class == class
            && order(record.oracle) < order(oracle)
            && is_at_the_fix(kind(record).2) >= is_at_the_fix(place))
}
