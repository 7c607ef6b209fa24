//! One hunk or slip can break several invariants. A campaign keeps the finding that says most of the harm.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use stdfuzz_case::{Call, Place};
use stdfuzz_oracles::{Class, Hit, Oracle};

use super::Store;
use crate::error::shown;
use crate::triage::baseline::Status;
use crate::triage::{Record, id, joined_folders};

type Kind<'a> = (Oracle, Class, Option<&'a Place>);

impl Store {
    /// Those of the same fix under other oracles.
    fn siblings(&self, id: &str) -> impl Iterator<Item = &(Record, PathBuf)> {
        id::siblings(id).filter_map(|it| self.findings.get(&it)).filter(|it| self.is_ranked(&it.0))
    }

    /// Whether a campaign gains nothing from `hit`, whose id this would be.
    pub fn covers(&self, id: &str, status: Option<Status>, call: &Call, hit: &Hit) -> bool {
        self.is_settled(id, status, call, (hit.symptom, hit.class()))
            || self
                .outranked_by(id, status, (hit.symptom.oracle(), hit.class(), hit.place.as_ref()))
                .is_some()
    }

    /// The sibling that stands for a finding of this kind.
    fn outranked_by(&self, id: &str, status: Option<Status>, ours: Kind) -> Option<&Record> {
        self.siblings(id).map(|it| &it.0).find(|it| it.status >= status && outranks(it, ours))
    }

    /// Joins each finding of this fix to the one that outranks it.
    pub fn join_siblings(&mut self, id: &str) -> Result<()> {
        let all: Vec<_> = self.siblings(id).chain(self.get(id)).map(|it| it.0.clone()).collect();
        for it in all {
            if let Some(graver) = self.outranked_by(&it.id, it.status, kind(&it)) {
                self.join(&it.id, &graver.id.clone())?;
            }
        }
        Ok(())
    }

    /// Those that the finding of an edit could stand for, and whose cause nothing else has settled.
    pub fn that_may_join(&self, id: &str) -> impl Iterator<Item = &(Record, PathBuf)> {
        let graver = self.get(id).map(|it| &it.0).filter(|it| self.is_ranked(it));
        self.all().filter(move |(it, _)| {
            let is_open =
                it.goes_away_if.is_none() && it.published.is_none() && it.ids().count() == 1;
            graver.is_some_and(|graver| {
                (&it.target, it.status) == (&graver.target, graver.status)
                    && it.id != graver.id
                    && it.class <= graver.class
            }) && is_open
                && self.is_ranked(it)
                && !it.history.is_local()
        })
    }

    /// Moves a finding into the folder of another. A person, or another job, may have been first.
    pub fn join(&mut self, id: &str, other: &str) -> Result<()> {
        self.reread_verdicts();
        let ranked = |id: &str| self.findings.get(id).filter(|it| self.is_ranked(&it.0));
        let Some(((_, from), (_, holder))) = ranked(id).zip(ranked(other)) else { return Ok(()) };
        let mut to = holder.join(id);
        // It may have been joined before, and stored again.
        while to.exists() {
            to.push(id);
        }
        std::fs::rename(from, &to).with_context(|| format!("writing {}", shown(&to)))?;
        self.findings.remove(id);
        Ok(())
    }

    /// The finding that this one was joined to.
    pub(super) fn holder_of(&self, id: &str) -> Option<&str> {
        let holds_it = |folder: &Path| joined_folders(folder).iter().any(|it| it.ends_with(id));
        self.all().find(|it| holds_it(&it.1)).map(|it| &*it.0.id)
    }

    /// Any other neither stands for a sibling nor gives way to one.
    fn is_ranked(&self, record: &Record) -> bool {
        record.class != Class::Unconfirmed
            && record.verdict.is_none()
            && !self.false_positives.contains(&record.id)
            && !record.is_gone
            && !record.is_the_references()
    }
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
