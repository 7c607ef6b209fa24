//! The result of `fuzz`, `replay` or `minimize`.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::path::Path;

use serde::Serialize;
use stdfuzz_oracles::blame::Party;
use stdfuzz_oracles::{Class, Oracle};

use super::Context;
use crate::error::shown;
use crate::run::Stats;
use crate::terminal::inert;
use crate::triage::accepted::{AcceptedList, Standing};
use crate::triage::baseline::Status;
use crate::triage::{Blame, Cost, Record, Ruling, TargetFile, route_table};

/// The object that `--json` prints. Scripts rely on it: add fields, and never rename one.
#[derive(Serialize)]
pub struct Summary {
    pub schema: u32,
    pub findings: Vec<Listed>,
    pub stats: Stats,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub inputs: Vec<InputResult>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seed: Option<u64>,
    #[serde(flatten)]
    pub context: Context,
}

#[derive(Serialize)]
pub struct Listed {
    pub id: String,
    pub title: String,
    pub target: String,
    pub oracle: Oracle,
    pub class: Class,
    pub status: Option<Status>,
    pub published: Option<String>,
    pub path: String,
    pub first_seen_s: f64,
    pub effect: String,
    pub call: crate::triage::CallRecord,
    pub unconfirmed_because: Option<String>,
    pub verdict: Option<Ruling>,
    pub blame: Option<Blame>,
    pub cost: Option<Cost>,
    pub routes: BTreeMap<String, bool>,
    /// Set with `--known`.
    pub known: Option<Standing>,
    pub is_gone: bool,
    pub is_received: bool,
    /// The version of CPython.
    pub found_on: String,
    /// Set for a user's target.
    pub target_file: Option<TargetFile>,
    #[serde(skip)]
    is_the_references: bool,
}

#[derive(Serialize)]
pub struct InputResult {
    pub path: String,
    pub result: Outcome,
    /// Set for an input of the catalogue.
    pub published: Option<String>,
    /// The ids of what it showed.
    pub findings: Vec<String>,
    pub known_differences: Vec<&'static str>,
    /// Who is at fault in each of those, if anyone is.
    pub known_blame: BTreeMap<&'static str, Party>,
    pub not_examined: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    #[strum(to_string = "reproduced")]
    Reproduced,
    #[strum(to_string = "not reproduced")]
    NotReproduced,
    #[strum(to_string = "could not tell")]
    CouldNotTell,
}

impl Listed {
    pub fn new(record: &Record, path: &Path) -> Self {
        let record = record.clone();
        Self {
            is_the_references: record.is_the_references(),
            id: record.id,
            title: record.title,
            target: record.target,
            oracle: record.oracle,
            class: record.class,
            status: record.status,
            published: record.published,
            path: path.to_string_lossy().into(),
            first_seen_s: record.first_seen_s,
            effect: record.effect,
            call: record.call,
            verdict: record.verdict,
            blame: record.blame,
            cost: record.cost,
            routes: record.routes,
            unconfirmed_because: record.unconfirmed_because,
            known: None,
            is_gone: record.is_gone,
            is_received: record.is_received,
            target_file: record.target_file,
            found_on: record.interpreter.version,
        }
    }

    /// With what the `--known` file says of it. A verdict given here stands above the file's, and
    /// so does a regression.
    pub fn against(known: Option<&AcceptedList>, record: &Record, path: &Path) -> Self {
        let is_decided = record.verdict.is_some() || record.class == Class::CorpusRegression;
        let class = known.filter(|_| !is_decided).and_then(|it| it.class(&record.id));
        Self {
            known: known.map(|known| known.standing(record)),
            class: class.unwrap_or(record.class),
            ..Self::new(record, path)
        }
    }

    /// Whether it can fail a run.
    pub fn is_open(&self) -> bool {
        self.known != Some(Standing::Accepted) && !self.is_the_references
    }
}

impl Display for Listed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let status = self.status.map(|status| format!(" ({status})")).unwrap_or_default();
        writeln!(f, "{}{status}  {}  {}", self.class, inert(&self.id), inert(&self.title))?;
        writeln!(f, "    {}", inert(&self.effect))?;
        route_table(&self.routes).try_for_each(|row| writeln!(f, "      {}", inert(&row)))?;
        self.cost.iter().try_for_each(|cost| writeln!(f, "    {cost}"))?;
        if let Some(blame) = self.blame.as_ref().filter(|it| !it.witnesses.is_empty()) {
            writeln!(f, "    at fault: {}", inert(&blame.to_string()))?;
        }
        if let Some(ruling) = &self.verdict {
            writeln!(f, "    verdict: {}", inert(&ruling.reason))?;
        }
        if let Some(id) = &self.published {
            writeln!(f, "    published as {}", inert(id))?;
        }
        if let Some(doubt) = &self.unconfirmed_because {
            writeln!(f, "    not confirmed, at the step {}", inert(doubt))?;
        }
        if self.is_the_references {
            writeln!(f, "    it is the reference's fault, and fails no run")?;
        } else if let Some(standing) = self.known {
            writeln!(f, "    --known: {standing}")?;
        }
        if self.is_gone {
            writeln!(f, "    it no longer reproduces")?;
        }
        if self.is_received {
            writeln!(f, "    from another campaign: read its repro.py before you run it")?;
        }
        write!(f, "    {}", shown(self.path.as_ref()))
    }
}

pub fn finding_lines(record: &Record, folder: &Path) -> String {
    Listed::new(record, folder).to_string()
}

impl Summary {
    pub fn new(mut findings: Vec<Listed>, stats: Stats, context: Context) -> Self {
        findings.sort_by(|a, b| (b.class, &a.id, &a.path).cmp(&(a.class, &b.id, &b.path)));
        Self { schema: 1, findings, stats, inputs: Vec::new(), seed: None, context }
    }

    fn has_grave_finding(&self, input: &InputResult) -> bool {
        let is_grave =
            |it: &Listed| it.class > Class::Hardening && it.status != Some(Status::Fixed);
        self.findings.iter().any(|it| it.path == input.path && is_grave(it))
    }
}

impl Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for input in &self.inputs {
            let result = match (&input.published, input.result) {
                (None, result) => result.to_string(),
                (_, Outcome::Reproduced) => "affected".into(),
                (_, Outcome::NotReproduced) if self.has_grave_finding(input) => {
                    "not affected, but its input shows another finding".into()
                }
                (_, Outcome::NotReproduced) => "not affected".into(),
                (_, Outcome::CouldNotTell) => "untestable".into(),
            };
            writeln!(f, "{}: {result}", shown(input.path.as_ref()))?;
            for (name, party) in &input.known_blame {
                writeln!(f, "    known difference {name}; at fault: {party}")?;
            }
            input.not_examined.iter().try_for_each(|gap| writeln!(f, "    not examined: {gap}"))?;
        }
        for finding in &self.findings {
            writeln!(f, "{finding}")?;
            if finding.found_on != self.context.python && finding.status.is_none() {
                writeln!(
                    f,
                    "    found on CPython {}, and this one may not have it",
                    inert(&finding.found_on)
                )?;
            }
        }
        if self.inputs.len() > 1 {
            let count = |outcome| {
                format!(
                    "{} {outcome}",
                    self.inputs.iter().filter(|it| it.result == outcome).count()
                )
            };
            writeln!(
                f,
                "{}",
                [Outcome::Reproduced, Outcome::NotReproduced, Outcome::CouldNotTell]
                    .map(count)
                    .join(", ")
            )?;
        }
        let stats = &self.stats;
        write!(
            f,
            "{} finding(s); {} executions in {:.1} s",
            self.findings.len(),
            stats.execs,
            stats.seconds
        )?;
        if let Some(seed) = self.seed {
            write!(
                f,
                ", {} compared with a reference; corpus {}, edges {}; seed {seed}",
                stats.compared, stats.corpus, stats.edges
            )?;
        }
        writeln!(f)?;
        if !stats.known_differences.is_empty() {
            let counts: Vec<_> = stats
                .known_differences
                .iter()
                .map(|(name, count)| format!("{name} {count}"))
                .collect();
            writeln!(f, "known differences: {}", counts.join(", "))?;
        }
        if self.seed.is_some() {
            stats.not_comparable.iter().try_for_each(|(why, count)| {
                writeln!(f, "not examined in {count} executions: {why}")
            })?;
        }
        if self.findings.iter().any(|it| it.known.is_some()) {
            let open = self.findings.iter().filter(|it| it.is_open()).count();
            writeln!(f, "{open} finding(s) are not accepted in --known")?;
        }
        if stats.pending > 0 {
            writeln!(
                f,
                "{} hit(s) are not reduced yet; run the same command again to go on",
                stats.pending
            )?;
        }
        if self.seed.is_some() && !self.findings.is_empty() {
            let file = self.findings.iter().find_map(|it| it.target_file.as_ref());
            let target =
                file.map(|it| format!(" --target {}", inert(&it.path))).unwrap_or_default();
            writeln!(
                f,
                "To see one again: stdfuzz replay FOLDER{target} --python {}",
                shown(self.context.executable.as_ref())
            )?;
        }
        Ok(())
    }
}
