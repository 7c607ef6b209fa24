//! The result of `fuzz`, `replay` or `minimize`.

use std::collections::{BTreeMap, HashMap};
use std::fmt::{self, Display};

use serde::Serialize;
use stdfuzz_oracles::Class;
use stdfuzz_oracles::blame::Party;

use super::{Context, Listed, count_classes};
use crate::error::shown;
use crate::run::Stats;
use crate::terminal::{inert, is_verbose};
use crate::triage::baseline::Status;
use crate::triage::news::News;

/// The findings that fit on one screen with the rest of an ending.
const MOST_LISTED: usize = 8;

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
    /// What must be added to a command for it to see the same findings.
    #[serde(skip)]
    pub out_flag: String,
    #[serde(flatten)]
    pub context: Context,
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

impl Summary {
    pub fn new(mut findings: Vec<Listed>, stats: Stats, mut context: Context) -> Self {
        let is_unknown = |it: &Listed| it.is_untried();
        context.advice.take_if(|_| !findings.iter().any(is_unknown));
        context.notices.extend(context.advice.clone());
        findings.sort_by(|a, b| (b.class, &a.id, &a.path).cmp(&(a.class, &b.id, &b.path)));
        Self {
            schema: 1,
            findings,
            stats,
            inputs: Vec::new(),
            seed: None,
            out_flag: String::new(),
            context,
        }
    }

    fn has_grave_finding(&self, input: &InputResult) -> bool {
        let is_grave =
            |it: &Listed| it.class > Class::Hardening && it.status != Some(Status::Fixed);
        self.findings.iter().any(|it| it.path == input.path && is_grave(it))
    }

    fn ranked(&self) -> Vec<&Listed> {
        let mut all: Vec<_> = self.findings.iter().collect();
        all.sort_by_key(|it| it.rank());
        all
    }

    fn write_inputs(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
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
            for (name, party) in input.known_blame.iter().filter(|_| is_verbose()) {
                writeln!(f, "    known difference {name}; at fault: {party}")?;
            }
            input.not_examined.iter().try_for_each(|gap| writeln!(f, "    not examined: {gap}"))?;
        }
        if self.inputs.len() > 1 {
            let count = |outcome| self.inputs.iter().filter(|it| it.result == outcome).count();
            let outcomes = [Outcome::Reproduced, Outcome::NotReproduced, Outcome::CouldNotTell];
            writeln!(f, "{}", outcomes.map(|it| format!("{} {it}", count(it))).join(", "))?;
        }
        Ok(())
    }

    fn write_counts(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (stats, all) = (&self.stats, &self.findings);
        write!(
            f,
            "{} finding(s); {} executions in {:.1} s",
            all.len(),
            stats.execs,
            stats.seconds
        )?;
        if let Some(seed) = self.seed {
            write!(f, "; corpus {}, edges {}; seed {seed}", stats.corpus, stats.all_edges())?;
        }
        writeln!(f)?;
        let mut row = |parts: Vec<(usize, String)>| {
            let said =
                parts.iter().filter(|it| it.0 > 0).map(|(count, what)| format!("{count} {what}"));
            let said = said.collect::<Vec<_>>().join(", ");
            if all.len() > 1 { writeln!(f, "  {said}") } else { Ok(()) }
        };
        let classes = count_classes(all.iter().map(|it| it.class));
        row(classes.iter().rev().map(|(class, &count)| (count, class.to_string())).collect())?;
        let count = |news| all.iter().filter(|it| it.news == news).count();
        let untried = all.iter().filter(|it| it.is_untried()).count();
        let mut owners = BTreeMap::new();
        for it in all.iter().filter(|it| it.news == News::Unknown && !it.is_untried()) {
            let code = if it.is_local { "the changed code" } else { "the tested code" };
            let owner = it.package.as_ref().map_or(code.into(), ToString::to_string);
            *owners.entry(format!("in {}", inert(&owner))).or_default() += 1;
        }
        let others = [
            (count(News::Present), "still in a current release".into()),
            (untried, "not tried on a current release".into()),
            (count(News::Published), "published".into()),
            (count(News::Fixed), "already fixed".into()),
        ];
        row(owners.into_iter().map(|(owner, count)| (count, owner)).chain(others).collect())?;
        if self.context.baseline.is_some() {
            let count = |status| all.iter().filter(|it| it.status == Some(status)).count();
            let statuses = [Status::New, Status::AnalysisError, Status::Unchanged, Status::Fixed];
            row(statuses.map(|it| (count(it), it.to_string())).into())?;
        }
        let is_patched = self.context.modules.iter().any(|it| it.overlaid);
        if is_patched && !all.is_empty() && !all.iter().any(|it| it.is_local) {
            let more =
                "`stdfuzz diff` shows what it changes, and which of its lines no input reaches";
            writeln!(f, "  none is known to come with --stdlib; {more}")?;
        }
        Ok(())
    }

    fn write_findings(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut listed = self.ranked();
        let mut alike = HashMap::new();
        if self.seed.is_some() && !is_verbose() {
            listed.retain(|it| it.matters());
            // Beside what a patch brings, the findings that were there before are only counted.
            if listed.iter().any(|it| it.is_the_users()) {
                listed.retain(|it| it.fails || it.is_the_users());
            }
            alike = fold_titles(&mut listed);
        }
        listed.truncate(if is_verbose() { usize::MAX } else { MOST_LISTED });
        for it in &listed {
            match () {
                () if is_verbose() => writeln!(f, "{it}"),
                () if let Some(more @ 1..) = alike.get(&*it.title) => {
                    writeln!(f, "{}  and {more} with this title", it.line())
                }
                () if self.seed.is_some() => writeln!(f, "{}", it.line()),
                () if self.inputs.iter().any(|input| input.path != it.path) => {
                    writeln!(f, "{}\n    {}", it.brief(), shown(it.path.as_ref()))
                }
                () => writeln!(f, "{}", it.brief()),
            }?;
        }
        let (failing, more) = (
            self.findings.iter().filter(|it| it.fails).count(),
            self.findings.len() - listed.len(),
        );
        if more > 0 && self.seed.is_none() {
            writeln!(f, "and {more} more; --verbose lists them all")?;
        }
        if failing > 0 {
            writeln!(f, "{failing} finding(s) fail this run")?;
        }
        Ok(())
    }

    /// What a campaign did not examine, and the differences that it tolerated.
    fn write_gaps(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stats = &self.stats;
        if is_verbose() {
            for (name, count) in &stats.known_differences {
                writeln!(f, "known difference in {count} executions: {name}")?;
            }
            for (why, count) in &stats.not_comparable {
                writeln!(f, "not examined in {count} executions: {why}")?;
            }
        } else if let Some((why, _)) = stats.not_comparable.iter().max_by_key(|it| it.1)
            && self.seed.is_some()
        {
            let count: u64 = stats.not_comparable.values().sum();
            writeln!(f, "Something was not examined in {count} executions, most often: {why}")?;
        }
        if stats.pending > 0 {
            let next = if stats.is_all_pending_old {
                "none of them seems to come with the change"
            } else {
                "run it again to go on, with a longer --time if they stay"
            };
            writeln!(f, "{} hit(s) are not reduced yet; {next}", stats.pending)?;
        }
        Ok(())
    }
}

/// Leaves out each finding whose title has come before, unless it fails the run. Counts those by title.
fn fold_titles<'a>(listed: &mut Vec<&'a Listed>) -> HashMap<&'a str, usize> {
    let mut counts = HashMap::new();
    listed.retain(|it| {
        it.fails || *counts.entry(&*it.title).and_modify(|it| *it += 1).or_default() == 0
    });
    counts
}

impl Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_inputs(f)?;
        self.write_counts(f)?;
        self.write_findings(f)?;
        self.write_gaps(f)?;
        self.context.advice.iter().try_for_each(|it| writeln!(f, "Notice: {it}"))?;
        let first = self.ranked().into_iter().find(|it| it.status != Some(Status::Unchanged));
        if let Some(first) = first.filter(|_| self.seed.is_some()) {
            let (id, out) = (inert(&first.id), &self.out_flag);
            writeln!(
                f,
                "Next: `stdfuzz triage {id}{out}` explains the first, and `stdfuzz triage{out}` lists all"
            )?;
        }
        Ok(())
    }
}
