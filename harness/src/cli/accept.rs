//! `stdfuzz accept`

use std::fmt::{self, Display};

use anyhow::Result;
use serde::Serialize;

use super::Status;
use super::args::{Accept, Common};
use crate::error::{shown, usage};
use crate::out::Out;
use crate::terminal::say;
use crate::triage::Store;
use crate::triage::known::{Acceptance, Known, Standing, check_id};

#[derive(Serialize)]
struct Accepted {
    schema: u32,
    file: String,
    changed: Vec<String>,
}

impl Display for Accepted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.changed.iter().try_for_each(|id| writeln!(f, "{id}"))?;
        writeln!(f, "{} line(s) of {} added or changed", self.changed.len(), self.file)
    }
}

pub fn run(args: &Accept, common: &Common) -> Result<Status> {
    let mut known = if args.known.exists() { Known::read(&args.known)? } else { Known::default() };
    let mut chosen = Vec::new();
    if args.all {
        let store = Store::open(&Out::existing(&args.out, None)?);
        let open = store.all().filter(|(record, _)| known.standing(record) != Standing::Accepted);
        chosen.extend(open.map(|(record, _)| (record.id.clone(), Some(record.clone()))));
    }
    for finding in &args.findings {
        let id = finding.file_name().unwrap_or_default().to_string_lossy();
        check_id(&id).map_err(|why| usage!("{why}"))?;
        let out = Out::existing(&args.out, Some(finding)).ok();
        let record = out.and_then(|out| Some(Store::open(&out).get(&id)?.0.clone()));
        // An id from a libFuzzer target has no folder, so this is no error.
        if record.is_none() {
            say!(
                "warning: {id} is not under --out {}, so its verdict and its returns are not seen",
                shown(&args.out)
            );
        }
        chosen.push((id.to_string(), record));
    }
    let mut changed = Vec::new();
    for (id, record) in chosen {
        let ruled =
            record.as_ref().and_then(|it| Some(it.verdict.as_ref()?.class)).or(known.class(&id));
        let verdict = if args.fixed {
            Acceptance::Fixed
        } else {
            ruled.map_or(Acceptance::Accepted, Acceptance::As)
        };
        if known.accept(&id, verdict, record.map(|it| it.returns)) {
            changed.push(id);
        }
    }
    known.write(&args.known).map_err(|error| usage!("{error:#}"))?;
    common.print(&Accepted { schema: 1, file: shown(&args.known), changed })?;
    Ok(Status::Done)
}
