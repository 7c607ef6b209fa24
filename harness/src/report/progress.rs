//! How a campaign is going: its live screen, its plain lines, and what `stdfuzz status` reads.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use bytesize::ByteSize;
use serde::{Deserialize, Serialize};
use stdfuzz_oracles::Class;

use crate::out::{Area, Out};
use crate::terminal::inert;

/// Stored, and printed by `status --json`. Add fields freely: missing ones take their default.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    pub python: String,
    pub jobs: usize,
    pub has_ended: bool,
    pub seconds: f64,
    pub execs: u64,
    /// Lately, or over the whole campaign once it has ended.
    pub execs_per_second: f64,
    pub compared: u64,
    pub edges: usize,
    pub corpus: usize,
    pub pending: usize,
    pub memory_bytes: u64,
    pub disk_bytes: u64,
    pub classes: BTreeMap<Class, usize>,
    pub targets: BTreeMap<String, TargetProgress>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TargetProgress {
    pub execs: u64,
    pub compared: u64,
    pub corpus: usize,
    /// Of the search, in steps.
    pub work: u64,
    /// When an input last joined the corpus.
    pub last_new_s: Option<f64>,
}

fn path(out: &Out) -> PathBuf {
    out.area(Area::Reports).join("status.json")
}

fn percent(part: u64, whole: u64) -> String {
    format!("{:.0}%", 100.0 * part as f64 / whole.max(1) as f64)
}

fn span(seconds: f64) -> String {
    humantime::format_duration(Duration::from_secs(seconds as u64)).to_string()
}

pub fn count_classes(classes: impl Iterator<Item = Class>) -> BTreeMap<Class, usize> {
    let mut counts = BTreeMap::new();
    classes.for_each(|class| *counts.entry(class).or_default() += 1);
    counts
}

impl Progress {
    pub fn save(&self, out: &Out) -> Result<()> {
        out.replace(Area::Reports, &path(out), &serde_json::to_vec(self)?)
    }

    /// `None` if no campaign has run there.
    pub fn load(out: &Out) -> Result<Option<Self>> {
        match std::fs::read(path(out)) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
            content => Ok(Some(serde_json::from_slice(&content?)?)),
        }
    }

    fn since(&self, last_new_s: Option<f64>) -> String {
        last_new_s.map_or("none yet".into(), |last| format!("{} ago", span(self.seconds - last)))
    }

    fn last_new_path(&self) -> String {
        self.since(self.targets.values().filter_map(|it| it.last_new_s).reduce(f64::max))
    }

    fn findings(&self) -> String {
        let counts: Vec<_> =
            self.classes.iter().rev().map(|(class, count)| format!("{count} {class}")).collect();
        if counts.is_empty() { "none".into() } else { counts.join(", ") }
    }

    pub fn line(&self) -> String {
        // A target may have no second reader.
        let compared = (self.compared > 0)
            .then(|| format!(" {} compared,", percent(self.compared, self.execs)));
        format!(
            "[{:.0}s] {} execs ({:.0}/s),{} {} edges, corpus {}, last new path {}, {} hits waiting; findings: {}",
            self.seconds,
            self.execs,
            self.execs_per_second,
            compared.unwrap_or_default(),
            self.edges,
            self.corpus,
            self.last_new_path(),
            self.pending,
            self.findings(),
        )
    }
}

impl Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { jobs, execs, execs_per_second, edges, corpus, pending, .. } = self;
        if *jobs == 0 {
            return writeln!(
                f,
                "corpus    {corpus}\nfindings  {}; {pending} hits waiting",
                self.findings()
            );
        }
        writeln!(
            f,
            "campaign  {} on CPython {}, {jobs} job(s)",
            span(self.seconds),
            inert(&self.python)
        )?;
        let compared = percent(self.compared, *execs);
        writeln!(
            f,
            "speed     {execs_per_second:.0}/s; {execs} executions, {compared} reach a comparison"
        )?;
        writeln!(
            f,
            "coverage  {edges} edges, corpus {corpus}; last new path {}",
            self.last_new_path()
        )?;
        writeln!(f, "findings  {}; {pending} hits waiting", self.findings())?;
        writeln!(
            f,
            "using     {} of memory, {} of disk",
            ByteSize(self.memory_bytes),
            ByteSize(self.disk_bytes)
        )?;
        if self.targets.len() > 1 {
            writeln!(
                f,
                "\n{:<12} {:>5} {:>11} {:>9} {:>7}  last new path",
                "target", "share", "executions", "compared", "corpus"
            )?;
            let work = self.targets.values().fold(0u64, |sum, it| sum.saturating_add(it.work));
            for (name, it) in &self.targets {
                let (share, compared) = (percent(it.work, work), percent(it.compared, it.execs));
                let (name, since) = (inert(name), self.since(it.last_new_s));
                writeln!(
                    f,
                    "{name:<12} {share:>5} {:>11} {compared:>9} {:>7}  {since}",
                    it.execs, it.corpus
                )?;
            }
        }
        Ok(())
    }
}
