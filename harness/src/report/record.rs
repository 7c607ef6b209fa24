//! What a campaign leaves for `stdfuzz report`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use stdfuzz_targets::builtin::{BUILTINS, family_of};

use super::{Listed, Summary};
use crate::error::shown;
use crate::out::{Area, Out};
use crate::terminal::say;
use crate::triage::Record;
use crate::triage::baseline::Status;

/// The latest campaign under `--out`. Add fields freely: missing ones take their default.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CampaignRecord {
    pub python: String,
    pub execs: u64,
    pub seconds: f64,
    /// Seconds, and the edges covered by then.
    pub timeline: Vec<(f64, usize)>,
    /// By family and entry point: the executions that CPython answered.
    pub answered: BTreeMap<String, u64>,
    /// For the same keys: the library, and the API.
    pub apis: BTreeMap<String, (String, String)>,
    pub known_differences: BTreeMap<String, u64>,
    pub not_examined: BTreeMap<String, u64>,
    pub notices: Vec<String>,
    /// By id, if it had a baseline.
    pub statuses: BTreeMap<String, Status>,
    /// The ids of the findings that made it exit 1.
    pub failing: Vec<String>,
}

fn path(out: &Out) -> PathBuf {
    out.area(Area::Reports).join("campaign.json")
}

impl CampaignRecord {
    pub fn save(summary: &Summary, out: &Out) -> Result<()> {
        let stats = &summary.stats;
        let (mut answered, mut apis) = (BTreeMap::new(), BTreeMap::new());
        for (name, family) in &stats.families {
            let manifest = &family.target.manifest;
            for (entry, &count) in
                manifest.entries.iter().zip(&family.answered).filter(|it| it.0.weight > 0)
            {
                let key = format!("{name} {}", entry.name);
                apis.insert(key.clone(), (manifest.library.clone(), entry.api.clone()));
                answered.insert(key, count);
            }
        }
        let record = Self {
            python: summary.context.python.clone(),
            execs: stats.execs,
            seconds: stats.seconds,
            timeline: stats.timeline.clone(),
            answered,
            apis,
            known_differences: stats
                .known_differences
                .iter()
                .map(|(&name, &n)| (name.into(), n))
                .collect(),
            not_examined: stats.not_comparable.clone(),
            notices: summary.context.notices.clone(),
            failing: summary
                .findings
                .iter()
                .filter(|it| it.fails)
                .map(|it| it.id.clone())
                .collect(),
            statuses: summary
                .findings
                .iter()
                .filter_map(|it| Some((it.id.clone(), it.status?)))
                .collect(),
        };
        out.replace(Area::Reports, &path(out), &serde_json::to_vec(&record)?)
    }

    pub fn targets_not_run(&self) -> impl Iterator<Item = &'static str> {
        let is_run =
            |name| self.answered.keys().any(|key| key.split(' ').next() == Some(family_of(name)));
        BUILTINS.iter().map(|it| it.name).filter(move |it| !is_run(it))
    }

    /// With what this campaign said of it.
    pub fn list(&self, record: &Record, folder: &Path) -> Listed {
        let mut listed = Listed::new(record, folder);
        (listed.status, listed.fails) =
            (self.statuses.get(&record.id).copied(), self.failing.contains(&record.id));
        listed
    }

    /// `None` if no campaign has ended there, or its record is damaged.
    pub fn load(out: &Out) -> Option<Self> {
        let record = serde_json::from_slice(&std::fs::read(path(out)).ok()?);
        record.inspect_err(|_| say!("warning: {} is damaged", shown(&path(out)))).ok()
    }
}
