//! `stdfuzz coverage`

use std::fmt::{self, Display};

use anyhow::Result;
use serde::Serialize;

use super::args::{Common, Corpus};
use super::exit::Status;
use crate::clock::Clock;
use crate::error::shown;
use crate::out::Area;
use crate::report::{Context, Coverage, ModuleCoverage};
use crate::run::Tracer;

#[derive(Serialize)]
struct Written {
    schema: u32,
    cases: usize,
    files: Vec<ModuleCoverage>,
    html: String,
    lcov: String,
    #[serde(flatten)]
    context: Context,
}

impl Display for Written {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:>17} {:>17}  from {} cases", "lines", "branches", self.cases)?;
        for ModuleCoverage { path, lines, branches } in &self.files {
            writeln!(f, "{lines:>17} {branches:>17}  {path}")?;
        }
        writeln!(f, "{}\n{}", self.html, self.lcov)
    }
}

pub fn run(args: &Corpus, common: &Common, clock: &Clock) -> Result<Status> {
    let runtime = common.open_runtime(clock)?;
    let (out, mut targets) = args.open(&runtime)?;
    let out = out.with_area(Area::Reports)?;
    let (mut context, mut coverage) = (Context::announce(&runtime), Coverage::default());
    let (mut cases, mut silent) = (0, 0);
    targets.sort_by(|a, b| a.family().cmp(b.family()));
    for targets in targets.chunk_by(|a, b| a.family() == b.family()) {
        let mut tracer = Tracer::start(&runtime, &targets[0])?;
        if tracer.marks.is_empty() {
            context.notice(format!(
                "the {} target has no Python code to cover here",
                targets[0].name()
            ));
        }
        for (_, case) in targets.iter().flat_map(|target| out.cases(Area::Corpus, target)) {
            *if tracer.trace(&case)? { &mut cases } else { &mut silent } += 1;
        }
        coverage.add(tracer.marks);
    }
    if silent > 0 {
        context
            .notice(format!("{silent} case(s) are left out: the interpreter died or hung on them"));
    }
    let write = |name: &str, content: String| {
        let path = out.area(Area::Reports).join(name);
        out.replace(Area::Reports, &path, content.as_bytes()).map(|()| shown(&path))
    };
    let html = write("coverage.html", coverage.html(&context.python, cases))?;
    let lcov = write("coverage.lcov", coverage.lcov())?;
    common.print(&Written { schema: 1, cases, files: coverage.modules(), html, lcov, context })?;
    Ok(Status::Done)
}
