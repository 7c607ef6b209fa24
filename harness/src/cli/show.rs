//! `stdfuzz show`

use std::fmt::{self, Display};

use anyhow::Result;
use serde::Serialize;
use stdfuzz_case::Call;
use stdfuzz_targets::{Case, Role};

use super::args::{Common, Show};
use super::{Sessions, Status, inputs};
use crate::clock::Clock;
use crate::report::Showing;
use crate::run::{Effort, Subject};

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
    let cases = inputs::single(&args.file)?.cases(args.target)?;
    let mut sessions = Sessions::open(common, clock)?;
    let mut shown = Shown { schema: 1, views: Vec::new() };
    for case in cases {
        let first = |role| case.format().first_call(role);
        let mut calls: Vec<_> = [Role::Reads, Role::Extracts, Role::Models, Role::Loads]
            .into_iter()
            .filter_map(first)
            .collect();
        let fields = case.format().entries.iter().filter(|entry| entry.role == Role::Validates);
        calls.extend(fields.map(|entry| Call::new(entry.name)));
        if !calls.contains(&case.call) && Some(&case.call) != first(Role::Lists).as_ref() {
            calls.push(case.call.clone());
        }
        shown.views.push(views(&case, &calls, &mut sessions)?);
    }
    common.print(&shown)?;
    Ok(Status::Done)
}

pub(super) fn views(case: &Case, calls: &[Call], sessions: &mut Sessions) -> Result<Showing> {
    let session = sessions.get(case.format())?;
    let (mut subject, mut showing) =
        (Subject::thorough(&*case.input, Effort::Full), Showing::new(case));
    for call in calls {
        let examination = session.examine(&mut subject, call)?;
        let role = case.format().entry(call).role;
        let extracted = (role == Role::Extracts).then(|| session.ask_reference(&subject, call));
        // What the reference makes of a route's output is no second view of the input.
        let read = examination.reference.as_ref().filter(|_| role != Role::Validates);
        showing.add(&examination, extracted.transpose()?.as_ref().or(read));
    }
    Ok(showing)
}
