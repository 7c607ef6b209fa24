//! `stdfuzz show`

use std::fmt::{self, Display};

use anyhow::Result;
use serde::Serialize;
use stdfuzz_targets::Role;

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
    let mut views = Vec::new();
    for case in cases {
        let (format, session) = (case.format(), sessions.get(case.format())?);
        let mut calls: Vec<_> = [Role::Reads, Role::Extracts]
            .into_iter()
            .filter_map(|role| format.first_call(role))
            .collect();
        if !calls.contains(&case.call)
            && Some(&case.call) != format.first_call(Role::Lists).as_ref()
        {
            calls.push(case.call.clone());
        }
        let (mut subject, mut showing) =
            (Subject::thorough(&*case.input, Effort::Full), Showing::new(&case));
        for call in calls {
            let examination = session.examine(&mut subject, &call)?;
            let extracts = format.entry(&call).role == Role::Extracts;
            let extracted =
                extracts.then(|| session.extract_with_reference(&subject, &call)).transpose()?;
            showing.add(&examination, extracted.as_ref().or(examination.reference.as_ref()));
        }
        views.push(showing);
    }
    common.print(&Shown { schema: 1, views })?;
    Ok(Status::Done)
}
