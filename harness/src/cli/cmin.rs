//! `stdfuzz cmin`

use std::collections::HashSet;
use std::fmt::{self, Display};
use std::sync::Arc;

use anyhow::{Context as _, Result};
use serde::Serialize;
use stdfuzz_targets::Target;

use super::args::{Common, Corpus};
use super::exit::Status;
use super::selection::{self, Named};
use crate::clock::Clock;
use crate::engine::prune::{self, Reach};
use crate::error::{shown, usage};
use crate::out::{Area, Out, entries};
use crate::report::Context;
use crate::run::{Runtime, Session};

#[derive(Serialize)]
struct Pruned {
    schema: u32,
    targets: Vec<Row>,
    #[serde(flatten)]
    context: Context,
}

#[derive(Serialize)]
struct Row {
    target: String,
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
    pub(super) fn open(&self, runtime: &Arc<Runtime>) -> Result<(Out, Vec<Arc<Target>>)> {
        let out = Out::create(&self.out, &[])?;
        let has_corpus = |name: &str| !entries(&out.folder(Area::Corpus, name)).is_empty();
        let mut named = self.targets.clone();
        for it in &mut named {
            if let Named::Builtins(names) = it {
                names.retain(|name| has_corpus(name));
            }
        }
        let mut targets = selection::load(&named, runtime)?;
        targets.retain(|target| has_corpus(target.name()));
        if targets.is_empty() {
            return Err(usage!(
                "--out {} has no corpus for these targets; a target of your own must be named",
                shown(&self.out)
            ));
        }
        Ok((out, targets))
    }
}

pub fn run(args: &Corpus, common: &Common, clock: &Clock) -> Result<Status> {
    let runtime = common.open_runtime(clock)?;
    let (out, targets) = args.open(&runtime)?;
    let _lock = out.lock()?;
    let (mut context, mut rows) = (Context::announce(&runtime), Vec::new());
    for target in targets {
        let mut session = Session::start(&runtime, &target)?;
        context.introduce(&session);
        // Every entry would seem to do the same.
        if let Some(reason) = session.absence()?.or(session.overlay_failure.clone()) {
            context.notice(format!("the {} corpus is left as it is: {reason}", target.name()));
            continue;
        }
        let (mut files, mut reaches) = (Vec::new(), Vec::new());
        for (file, case) in out.cases(Area::Corpus, &target) {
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
            target: target.name().into(),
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
