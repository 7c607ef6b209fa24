//! `stdfuzz show`

use std::fmt::{self, Display};

use anyhow::Result;
use serde::Serialize;
use stdfuzz_case::{Call, Observation, Value};
use stdfuzz_targets::Case;

use super::args::{Common, Show};
use super::exit::Status;
use super::inputs;
use super::sessions::Sessions;
use crate::clock::Clock;
use crate::report::Showing;
use crate::run::{Effort, Prepared};

#[derive(Serialize)]
struct Shown {
    schema: u32,
    views: Vec<Showing>,
}

impl Display for Shown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.views.iter().try_for_each(|view| writeln!(f, "{view}"))
    }
}

pub fn run(args: &Show, common: &Common, clock: &Clock) -> Result<Status> {
    let input = inputs::single(&args.file)?;
    let mut sessions = Sessions::open(common, clock, &args.target)?;
    let mut shown = Shown { schema: 1, views: Vec::new() };
    for case in input.cases(sessions.targets.first().map(|it| &**it), &sessions.runtime)? {
        let session = sessions.get(&case.target)?;
        let (target, mut prepared) =
            (session.target.clone(), Prepared::thorough(&case, Effort::Full));
        let mut calls = target.leading_calls();
        // Of the other entry points, those that send something or show something more.
        let mut symptoms = Vec::new();
        for call in calls
            .clone()
            .into_iter()
            .chain(target.plain_calls(|it| it.weight > 0 && !it.is_starved))
        {
            let examination = session.examine(&mut prepared, &call)?;
            let is_telling = examination.hits().any(|it| !symptoms.contains(&it.symptom));
            symptoms.extend(examination.hits().map(|it| it.symptom));
            if !calls.contains(&call)
                && (is_telling
                    || !examination.python.notes.sent.is_empty()
                    || !target.source.is_builtin)
            {
                calls.push(call);
            }
            if !examination.python.ending.is_answer() {
                prepared.hurry();
            }
        }
        if !calls.contains(&case.call) && case.call != target.lift(b"").call {
            calls.push(case.call.clone());
        }
        shown.views.push(views(&case, &calls, &mut sessions)?);
    }
    common.print(&shown)?;
    Ok(Status::Done)
}

pub(super) fn views(case: &Case, calls: &[Call], sessions: &mut Sessions) -> Result<Showing> {
    let session = sessions.get(&case.target)?;
    let (mut prepared, mut showing) =
        (Prepared::thorough(case, Effort::Full), Showing::new(case, &session.target));
    let extracting =
        session.target.plain_calls(|it| it.has_destination && it.reference.is_some()).next();
    for call in calls {
        let examination = session.examine(&mut prepared, call)?;
        // The reference models no filter, so beside any other extraction its tree is only evidence.
        let evidence = extracting
            .as_ref()
            .filter(|_| examination.entry().has_destination && examination.reference().is_none());
        let evidence =
            evidence.map(|it| session.ask_reference(&prepared, it)).transpose()?.flatten();
        let evidence = evidence.map(|it| Observation { value: Value::None, ..it });
        showing.add(&examination, examination.reference().or(evidence.as_ref()));
    }
    Ok(showing)
}
