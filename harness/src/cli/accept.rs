//! `stdfuzz accept`

use std::fmt::{self, Display};

use anyhow::Result;
use serde::Serialize;
use stdfuzz_oracles::Class;

use super::args::{Accept, Common};
use super::exit::Status;
use crate::error::{shown, usage};
use crate::out::Out;
use crate::report::Listed;
use crate::terminal::say;
use crate::triage::accepted::{Acceptance, AcceptedList};
use crate::triage::id::check_id;
use crate::triage::{Record, Store};

#[derive(Serialize)]
struct Accepted {
    schema: u32,
    file: String,
    changed: Vec<String>,
    private_file: String,
    /// Those of `changed` that are in `private_file`.
    private: Vec<String>,
}

impl Display for Accepted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.changed.iter().try_for_each(|id| writeln!(f, "{id}"))?;
        let (private, shared) = (self.private.len(), self.changed.len() - self.private.len());
        writeln!(f, "{shared} line(s) of {} added or changed", self.file)?;
        if private > 0 {
            writeln!(
                f,
                "{private} line(s) may tell of undisclosed bugs, and are in {}\n\
                 Git ignores that file. Give it to CI as a secret: see docs/ci.md.",
                self.private_file
            )?;
        }
        Ok(())
    }
}

/// Each id, with its record if it has a folder.
fn named(args: &Accept) -> Result<Vec<(String, Option<Record>)>> {
    let mut named = Vec::new();
    for finding in &args.findings {
        let id = finding.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        check_id(&id).map_err(|why| usage!("{why}"))?;
        let out = Out::existing(&args.out, Some(finding)).ok();
        let record = out.and_then(|out| Some(Store::open(&out).get(&id)?.0.clone()));
        // An id from a libFuzzer target has no folder, so this is no error.
        if record.is_none() {
            say!(
                "warning: {id} is not under --out {}, so its class and its returns are not seen",
                shown(&args.out)
            );
        }
        named.push((id, record));
    }
    Ok(named)
}

fn verdict(known: &AcceptedList, id: &str, record: Option<&Record>) -> Acceptance {
    let is_ruled = |it: &&Record| it.verdict.is_some() || it.class == Class::CorpusRegression;
    let class = record.filter(is_ruled).map(|it| it.class).or(known.class(id));
    class.map_or(Acceptance::Accepted, Acceptance::As)
}

pub fn run(args: &Accept, common: &Common) -> Result<Status> {
    let mut chosen = named(args)?;
    let store = args.all.then(|| Out::existing(&args.out, None)).transpose()?;
    let store = store.as_ref().map(Store::open);
    let accepted = AcceptedList::edit(&args.known, |known| {
        let mut changed = Vec::new();
        for (record, folder) in store.iter().flat_map(Store::all) {
            if Listed::against(Some(known), record, folder).is_open() {
                chosen.push((record.id.clone(), Some(record.clone())));
            } else if record.may_be_undisclosed() && known.make_private(&record.id) {
                changed.push(record.id.clone());
            }
            changed.extend(known.carry_over(record));
        }
        for (id, record) in chosen {
            let record = record.as_ref();
            // What no longer reproduces must not come back unseen, in any --out.
            let is_fixed = args.fixed || record.is_some_and(|it| it.is_gone);
            let verdict = if is_fixed { Acceptance::Fixed } else { verdict(known, &id, record) };
            let is_private = record.map_or(known.is_in_a_checkout(), Record::may_be_undisclosed);
            for id in record.map_or(vec![&*id], |it| it.ids().collect()) {
                if known.accept(id, verdict, record.map(|it| it.returns), is_private) {
                    changed.push(id.into());
                }
            }
        }
        let private = changed.iter().filter(|id| known.is_private(id)).cloned().collect();
        let (file, private_file) = (shown(&args.known), shown(&known.private_path()));
        Ok(Accepted { schema: 1, file, changed, private_file, private })
    });
    common.print(&accepted.map_err(|error| usage!("{error:#}"))?)?;
    Ok(Status::done_if(store.is_none_or(|it| it.is_whole())))
}
