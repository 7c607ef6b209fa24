//! One hunk or slip can break several invariants. A campaign keeps the finding that says most of the harm.

use std::cmp::Reverse;
use std::path::PathBuf;

use anyhow::Result;
use stdfuzz_case::Call;
use stdfuzz_oracles::{Class, Hit, Oracle};

use super::Store;
use crate::triage::baseline::Status;
use crate::triage::{Record, id};

impl Store {
    /// Those of the same fix under other oracles.
    pub(super) fn siblings(&self, id: &str) -> impl Iterator<Item = &(Record, PathBuf)> {
        id::siblings(id).filter_map(|it| self.findings.get(&it)).filter(|it| is_ranked(&it.0))
    }

    /// Whether a campaign gains nothing from `hit`, whose id this would be.
    pub fn covers(&self, id: &str, status: Option<Status>, call: &Call, hit: &Hit) -> bool {
        self.is_settled(id, status, call, (hit.symptom, hit.class()))
            || self.outranked_by(id, status, (hit.symptom.oracle(), hit.class())).is_some()
    }

    /// The folder of the sibling that stands for a finding of this kind.
    fn outranked_by(
        &self,
        id: &str,
        status: Option<Status>,
        (oracle, class): (Oracle, Class),
    ) -> Option<&PathBuf> {
        let siblings = self.siblings(id).filter(|it| it.0.status >= status);
        let best = siblings.max_by_key(|it| rank(it.0.oracle, it.0.class))?;
        (rank(best.0.oracle, best.0.class) > rank(oracle, class)).then_some(&best.1)
    }

    /// Moves each finding of this fix into the folder of the one that outranks it.
    pub fn join_siblings(&mut self, id: &str) -> Result<()> {
        let all: Vec<_> = self.siblings(id).chain(self.get(id)).cloned().collect();
        for (it, folder) in all.into_iter().filter(|it| is_ranked(&it.0)) {
            if let Some(graver) = self.outranked_by(&it.id, it.status, (it.oracle, it.class)) {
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

/// Within a class a difference comes last, since it does not say what harm is done.
fn rank(oracle: Oracle, class: Class) -> impl Ord {
    (class, oracle != Oracle::Differential, Reverse(oracle))
}
