//! `stdfuzz bisect`

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;

use super::args::{Bisect, Common};
use super::exit::Status;
use super::inputs;
use super::inputs::Input;
use crate::clock::Clock;
use crate::error::{Stopped, shown, usage};
use crate::out::Out;
use crate::python::installed::{self, Release};
use crate::run::{Runtime, Session};
use crate::terminal::say;
use crate::triage::Store;

#[derive(Serialize)]
struct History {
    schema: u32,
    branches: Vec<Branch>,
}

#[derive(Debug, Serialize)]
struct Branch {
    name: String,
    last_affected: Option<Release>,
    /// The first release tried after `last_affected` that does not have it.
    first_fixed: Option<Release>,
    /// The releases between those two that were not tried, or could not tell.
    gaps: Vec<Release>,
    /// Whether each release is affected; null if it could not tell.
    tried: BTreeMap<Release, Option<bool>>,
}

impl Branch {
    fn of(minor: u32, tried: BTreeMap<Release, Option<bool>>) -> Self {
        let with = |answer| {
            tried.iter().filter(move |(_, it)| **it == Some(answer)).map(|(&release, _)| release)
        };
        let last_affected = with(true).next_back();
        let first_fixed =
            last_affected.and_then(|last| with(false).find(|&release| release > last));
        let between = last_affected
            .zip(first_fixed)
            .map_or(0..0, |(last, first)| last.micro + 1..first.micro);
        let gaps = between.map(|micro| Release { minor, micro }).collect();
        Self { name: format!("3.{minor}"), last_affected, first_fixed, gaps, tried }
    }

    fn middle_gap(&self, asked: &BTreeSet<Release>) -> Option<Release> {
        let is_open = |it: &&Release| !asked.contains(*it) && !self.tried.contains_key(it);
        let open: Vec<_> = self.gaps.iter().filter(is_open).collect();
        open.get(open.len() / 2).map(|&&middle| middle)
    }
}

impl Display for History {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |releases: Vec<&Release>| {
            releases.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
        };
        for it in &self.branches {
            let with = |answer| {
                list(
                    it.tried
                        .iter()
                        .filter(|(_, it)| **it == answer)
                        .map(|(release, _)| release)
                        .collect(),
                )
            };
            let mut parts = match (it.last_affected, it.first_fixed) {
                (Some(last), Some(first)) => {
                    vec![format!("last affected {last}, first fixed {first}")]
                }
                (Some(last), None) => {
                    vec![format!("affected up to {last}; no later release showed a fix")]
                }
                _ => vec![format!("not affected in {}", with(Some(false)))],
            };
            parts.extend([
                format!("not tried between them: {}", list(it.gaps.iter().collect())),
                format!("could not tell in {}", with(None)),
            ]);
            parts.retain(|part| !part.ends_with(' '));
            writeln!(f, "{}: {}", it.name, parts.join("; "))?;
        }
        writeln!(f, "Only installed releases are tried; --download fills the gaps.")
    }
}

pub fn run(args: &Bisect, common: &Common, clock: &Clock) -> Result<Status> {
    let is_id = args.finding.components().count() == 1 && !args.finding.exists();
    let stored = || {
        anyhow::Ok(Store::open(&Out::existing(&args.out, None)?).named(&args.finding)?.1.clone())
    };
    let input = inputs::single(&if is_id { stored()? } else { args.finding.clone() })?;
    if input.symptom().is_none() {
        return Err(usage!(
            "{} is not a finding; `stdfuzz minimize` makes one",
            shown(&input.path)
        ));
    }
    if input.record.as_ref().is_some_and(|it| it.target_file.is_some()) && args.target.is_none() {
        return Err(usage!(
            "{} is for a target that is not built in; name its file with --target",
            shown(&input.path)
        ));
    }
    let is_affected = |python: &Path| match is_affected(python, args, &input, common, clock) {
        Err(error) if !error.is::<Stopped>() => {
            say!("warning: {}: {error:#}", shown(python));
            Ok(None)
        }
        answer => answer,
    };
    let mut by_minor = BTreeMap::<u32, BTreeMap<_, _>>::new();
    for it in installed::list() {
        say!("trying {}", it.version);
        by_minor
            .entry(it.version.minor)
            .or_default()
            .insert(it.version, is_affected(&it.executable)?);
    }
    let mut branches = Vec::new();
    for (minor, tried) in by_minor {
        let (mut branch, mut asked) = (Branch::of(minor, tried), BTreeSet::new());
        while let Some(middle) = branch.middle_gap(&asked).filter(|_| args.download) {
            asked.insert(middle);
            match installed::install(&middle.to_string()) {
                Ok(it) => _ = branch.tried.insert(middle, is_affected(&it.executable)?),
                Err(error) => say!("warning: {error:#}"),
            }
            branch = Branch::of(minor, branch.tried);
        }
        branches.push(branch);
    }
    let has_answer = branches.iter().any(|branch| branch.tried.values().any(Option::is_some));
    common.print(&History { schema: 1, branches })?;
    anyhow::ensure!(has_answer, "no installed release could tell; see `stdfuzz python`");
    Ok(Status::Done)
}

fn is_affected(
    python: &Path,
    args: &Bisect,
    input: &Input,
    common: &Common,
    clock: &Clock,
) -> Result<Option<bool>> {
    let runtime = Arc::new(Runtime::open(python, None, common.jail, clock.clone())?);
    // Its seeds may raise on a release that has the bug, so they are not checked.
    let wanted = args.target.as_ref().map(|it| it.load(&runtime)).transpose()?;
    let case = &input.cases(wanted.as_deref(), &runtime)?.remove(0);
    let mut session =
        Session::start(&runtime, &runtime.target(&case.target)?.expect("it has just been loaded"))?;
    match (&input.record, input.bug) {
        (Some(record), _) => record.trigger(case).shows(&mut session),
        (_, bug) => bug.map_or(Ok(None), |it| it.shows(&mut session)),
    }
}

#[cfg(test)]
mod tests {
    use super::{Branch, Release};

    #[test]
    fn a_release_that_could_not_tell_is_a_gap() {
        let release = |micro| Release { minor: 13, micro };
        let tried =
            [(0, Some(false)), (3, Some(true)), (4, None), (6, Some(false)), (9, Some(false))];
        let branch = Branch::of(13, tried.map(|(micro, answer)| (release(micro), answer)).into());
        assert_eq!(
            (branch.last_affected, branch.first_fixed),
            (Some(release(3)), Some(release(6)))
        );
        assert_eq!(branch.gaps, [release(4), release(5)]);
    }
}
