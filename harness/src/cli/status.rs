//! `stdfuzz status`. As text it gives counts alone, so that it is safe in a public log.

use std::fmt::{self, Display};

use anyhow::Result;
use serde::Serialize;

use super::Status;
use super::args::{Campaign, Common};
use crate::error::{shown, usage};
use crate::out::Out;
use crate::report::{Listed, Progress, count_classes};
use crate::triage::Store;
use crate::triage::known::{Known, Standing};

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
    let known = args.known.as_deref().map(Known::read).transpose()?;
    let out = Out::existing(&args.out, None)?;
    let progress = Progress::load(&out);
    let state = match &progress {
        // If the lock is held, then by `cmin` or `merge`, or by a campaign that is still starting.
        Some(progress) if progress.has_ended => State::Finished,
        _ if out.is_locked() => State::Running,
        Some(_) => State::Interrupted,
        None => {
            return Err(usage!(
                "no campaign has run on --out {}; `stdfuzz triage` lists findings",
                shown(&args.out)
            ));
        }
    };
    let store = Store::open(&out);
    let findings: Vec<_> =
        store.all().map(|(it, folder)| Listed::against(known.as_ref(), it, folder)).collect();
    let classes = count_classes(findings.iter().map(|it| it.class));
    let stats = Progress { classes, ..progress.unwrap_or_default() };
    common.print(&Report { schema: 1, state, stats, findings, has_known: known.is_some() })?;
    Ok(Status::Done)
}
