//! `stdfuzz check`

use std::fmt::{self, Display};

use anyhow::Result;
use serde::Serialize;

use super::args::Common;
use super::exit::Status;
use super::sessions::Sessions;
use crate::clock::Clock;
use crate::python::installed::Release;
use crate::report::Context;
use crate::triage::Bug;

#[derive(Serialize)]
struct Table {
    schema: u32,
    bugs: Vec<Row>,
    #[serde(flatten)]
    context: Context,
}

#[derive(Serialize)]
struct Row {
    id: &'static str,
    module: String,
    summary: &'static str,
    verdict: Verdict,
    /// The first release with the fix, on this interpreter's branch or else on the nearest one.
    fixed_in: Option<Release>,
    link: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
enum Verdict {
    #[strum(to_string = "affected")]
    Affected,
    #[strum(to_string = "not affected")]
    NotAffected,
    #[strum(to_string = "untestable")]
    Untestable,
}

impl Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut row = |[id, module, verdict, fixed_in, summary]: [&str; 5]| {
            writeln!(f, "{id:<16} {module:<13} {verdict:<13} {fixed_in:<9} {summary}")
        };
        row(["id", "module", "verdict", "fixed in", "what it is"])?;
        for it in &self.bugs {
            let fixed_in = it.fixed_in.map_or("-".into(), |it| it.to_string());
            row([
                it.id,
                &it.module,
                &it.verdict.to_string(),
                &fixed_in,
                &it.summary.replace('`', ""),
            ])?;
        }
        let affected = self.bugs.iter().filter(|it| it.verdict == Verdict::Affected);
        let fixable = affected.clone().filter(|it| it.fixed_in.is_some()).count();
        let (python, count, all) = (&self.context.python, affected.count(), self.bugs.len());
        writeln!(
            f,
            "CPython {python} has {count} of {all} published bugs; {fixable} of those have a known fix"
        )
    }
}

pub fn run(common: &Common, clock: &Clock) -> Result<Status> {
    let mut sessions = Sessions::open(common, clock, [])?;
    let branch = Release::of(&sessions.runtime.interpreter.version).map_or(0, |it| it.0.minor);
    let (mut bugs, mut lacks_a_fix) = (Vec::new(), false);
    for bug in Bug::all() {
        let session = sessions.get(&bug.case().target)?;
        let verdict = match bug.shows(session)? {
            Some(true) => Verdict::Affected,
            Some(false) => Verdict::NotAffected,
            None => Verdict::Untestable,
        };
        // Otherwise the newest release of a branch could fail, with no upgrade at hand.
        lacks_a_fix |= verdict == Verdict::Affected && bug.fixes().any(|it| it.minor <= branch);
        bugs.push(Row {
            id: &bug.id,
            module: session.target.manifest.library.clone(),
            summary: &bug.summary,
            verdict,
            fixed_in: bug.fixes().min_by_key(|it| (it.minor < branch, it.minor.abs_diff(branch))),
            link: Bug::link(&bug.id),
        });
    }
    let is_complete = bugs.iter().all(|it| it.verdict != Verdict::Untestable);
    common.print(&Table { schema: 1, bugs, context: sessions.context })?;
    Ok(if lacks_a_fix { Status::Finding } else { Status::done_if(is_complete) })
}
