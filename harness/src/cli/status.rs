//! `stdfuzz status`

use std::fmt::{self, Display};

use anyhow::Result;
use serde::Serialize;

use super::args::{Campaign, Common};
use super::exit::Status;
use crate::out::{Area, Out, case_files};
use crate::report::{Listed, Progress, count_classes};
use crate::triage::Store;
use crate::triage::accepted::{AcceptedList, Standing};

#[derive(Serialize)]
struct Report {
    schema: u32,
    state: State,
    stats: Progress,
    findings: Vec<Listed>,
    #[serde(skip)]
    has_known: bool,
}

#[derive(Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
enum State {
    #[strum(to_string = "running")]
    Running,
    #[strum(to_string = "finished")]
    Finished,
    #[strum(to_string = "interrupted before its summary; the same command resumes it")]
    Interrupted,
    #[strum(to_string = "no search has run here")]
    Idle,
    #[strum(to_string = "not known: its status file is damaged, and the next run rewrites it")]
    Unknown,
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "state     {}", self.state)?;
        if self.has_known {
            let counts =
                [Standing::Accepted, Standing::NotAccepted, Standing::Returned].map(|standing| {
                    format!(
                        "{} {standing}",
                        self.findings.iter().filter(|it| it.known == Some(standing)).count()
                    )
                });
            writeln!(f, "known     {}", counts.join(", "))?;
        }
        let gone = self.findings.iter().filter(|it| it.is_gone).count();
        if gone > 0 {
            writeln!(f, "gone      {gone} of the findings no longer reproduce")?;
        }
        self.stats.fmt(f)
    }
}

pub fn run(args: &Campaign, common: &Common) -> Result<Status> {
    let known = args.known.as_deref().map(AcceptedList::read).transpose()?;
    let out = Out::existing(&args.out, None)?;
    let progress = Progress::load(&out);
    let state = match &progress {
        // If the lock is held, then by `cmin` or `merge`, or by a campaign that is still starting.
        Ok(Some(progress)) if progress.has_ended => State::Finished,
        _ if out.is_locked() => State::Running,
        Ok(Some(_)) => State::Interrupted,
        Ok(None) => State::Idle,
        Err(_) => State::Unknown,
    };
    let store = Store::open(&out);
    let findings: Vec<_> =
        store.all().map(|(it, folder)| Listed::against(known.as_ref(), it, folder)).collect();
    let classes = count_classes(findings.iter().map(|it| it.class));
    let is_whole = progress.is_ok() && store.is_whole();
    let stats = progress.ok().flatten().unwrap_or_else(|| {
        let count = |area| case_files(&out.area(area)).len();
        Progress {
            corpus: count(Area::Corpus),
            pending: count(Area::Pending),
            ..Progress::default()
        }
    });
    let stats = Progress { classes, ..stats };
    common.print(&Report { schema: 1, state, stats, findings, has_known: known.is_some() })?;
    Ok(Status::done_if(is_whole))
}
