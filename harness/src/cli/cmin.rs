//! `stdfuzz cmin`

use std::collections::HashSet;
use std::fmt::{self, Display};

use anyhow::{Context as _, Result};
use serde::Serialize;
use stdfuzz_targets::Target;

use super::Status;
use super::args::{Common, Corpus};
use super::values::distinct;
use crate::clock::Clock;
use crate::engine::prune::{self, Reach};
use crate::error::{shown, usage};
use crate::out::{Area, Out, entries};
use crate::report::Context;
use crate::run::Session;

#[derive(Serialize)]
struct Pruned {
    schema: u32,
    targets: Vec<Row>,
    #[serde(flatten)]
    context: Context,
}

#[derive(Serialize)]
struct Row {
    target: &'static str,
    before: usize,
    after: usize,
    edges_before: usize,
    edges_after: usize,
}

impl Display for Pruned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Row { target, before, after, edges_before, edges_after } in &self.targets {
            writeln!(
                f,
                "{target}: kept {after} of {before} entries, and {edges_after} of {edges_before} edges"
            )?;
        }
        Ok(())
    }
}

impl Corpus {
    /// The folder, and those of the targets that have a corpus in it.
    pub(super) fn open(&self) -> Result<(Out, Vec<&'static Target>)> {
        let (out, mut targets) = (Out::create(&self.out, &[])?, distinct(&self.targets));
        targets.retain(|target| !entries(&out.folder(Area::Corpus, target)).is_empty());
        if targets.is_empty() {
            return Err(usage!("--out {} has no corpus for these targets", shown(&self.out)));
        }
        Ok((out, targets))
    }
}

pub fn run(args: &Corpus, common: &Common, clock: &Clock) -> Result<Status> {
    let (out, targets) = args.open()?;
    let _lock = out.lock()?;
    let lab = common.open_lab(clock, None)?;
    let (mut context, mut rows) = (Context::announce(&lab), Vec::new());
    for target in targets {
        let mut session = Session::start(&lab, target.format)?;
        context.introduce(&session);
        // Every entry would seem to do the same.
        if let Some(reason) = session.absence()?.or(session.overlay_failure.clone()) {
            context.notice(format!("the {} corpus is left as it is: {reason}", target.name));
            continue;
        }
        let (mut files, mut reaches) = (Vec::new(), Vec::new());
        for (file, case) in out.cases(Area::Corpus, target) {
            reaches.push(Reach::measure(&mut session, &case)?);
            files.push(file);
        }
        let is_kept = prune::choose(&reaches);
        for (file, _) in files.iter().zip(&is_kept).filter(|(_, is_kept)| !**is_kept) {
            std::fs::remove_file(file).with_context(|| format!("deleting {}", shown(file)))?;
        }
        let kept: Vec<_> = reaches.iter().zip(is_kept).filter(|it| it.1).map(|it| it.0).collect();
        let edges = |reaches: &[&Reach]| {
            reaches.iter().flat_map(|it| it.edges()).collect::<HashSet<_>>().len()
        };
        rows.push(Row {
            target: target.name,
            before: files.len(),
            after: kept.len(),
            edges_before: edges(&reaches.iter().collect::<Vec<_>>()),
            edges_after: edges(&kept),
        });
    }
    let status = Status::done_if(!rows.is_empty());
    common.print(&Pruned { schema: 1, targets: rows, context })?;
    Ok(status)
}
