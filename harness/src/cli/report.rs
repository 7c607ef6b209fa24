//! `stdfuzz report`

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;

use super::analysis::analyse;
use super::args::{Common, Report};
use super::exit::Status;
use super::inputs;
use super::sessions::Sessions;
use super::show;
use crate::clock::Clock;
use crate::error::{shown, usage};
use crate::out::{Area, Out, case_files, read_case};
use crate::report::{CampaignRecord, Page, Showing, audit, sarif};
use crate::run::Stats;
use crate::triage::{Record, Store};

#[derive(Serialize)]
struct Written {
    schema: u32,
    html: String,
    sarif: String,
}

impl Display for Written {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n{}", self.html, self.sarif)
    }
}

#[derive(Serialize)]
struct Regression {
    schema: u32,
    unittest: String,
}

impl Display for Regression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.unittest)
    }
}

pub fn run(args: &Report, common: &Common, clock: &Clock) -> Result<Status> {
    let named = args.unittest.as_deref().or(args.uts.as_deref());
    let out = Out::existing(&args.out, named)?.with_area(Area::Reports)?;
    let store = Store::open(&out);
    if let Some(finding) = named {
        return regression(
            store.named(finding)?,
            &out,
            Sessions::open(common, clock, &args.target)?,
            common,
            args.uts.is_some(),
        );
    }
    let mut sessions = Sessions::open(common, clock, &args.target)?;
    let (campaign, mut findings) = (CampaignRecord::load(&out), Vec::new());
    for (record, folder) in store.all() {
        let listed = campaign.as_ref().unwrap_or(&CampaignRecord::default()).list(record, folder);
        let record = Record { status: listed.status, ..record.clone() };
        let views = if args.markdown { None } else { views(&record, folder, &mut sessions)? };
        findings.push((record, listed, views));
    }
    findings.sort_by_key(|(_, listed, _)| listed.rank());
    let unreadable: Vec<_> = store.damaged().collect();
    let sarif = sarif(findings.iter().map(|(record, ..)| record), &unreadable);
    let page = Page {
        findings,
        python: &sessions.context.python,
        campaign,
        unreadable: &unreadable,
        pending: case_files(&out.area(Area::Pending)).len(),
    };
    let write = |name: &str, content: &[u8]| {
        let path = out.area(Area::Reports).join(name);
        out.replace(Area::Reports, &path, content).map(|()| shown(&path))
    };
    if args.markdown {
        let text = audit(&page);
        write("audit.md", text.as_bytes())?;
        common.print(&text)?;
        return Ok(Status::done_if(store.is_whole()));
    }
    let html = write("index.html", page.render().as_bytes())?;
    let sarif = write("findings.sarif", &serde_json::to_vec_pretty(&sarif)?)?;
    common.print(&Written { schema: 1, html, sarif })?;
    Ok(Status::done_if(store.is_whole()))
}

/// `None` if the case is damaged, or its target was not named.
fn views(record: &Record, folder: &Path, sessions: &mut Sessions) -> Result<Option<Showing>> {
    let target = sessions.runtime.target(&record.target)?;
    let case = read_case(&folder.join("case")).ok().and_then(|it| target?.adopt(it));
    case.map(|case| show::views(&case, std::slice::from_ref(&case.call), sessions)).transpose()
}

/// Made afresh from the case, since the folder's own script may have come from anyone.
fn regression(
    (record, folder): &(Record, PathBuf),
    out: &Out,
    mut sessions: Sessions,
    common: &Common,
    is_uts: bool,
) -> Result<Status> {
    let input = inputs::single(folder)?;
    let analysis = analyse(&input, None, &mut sessions, &mut Stats::default())?;
    let finding =
        analysis.findings.iter().find(|it| it.record.id == record.id).with_context(|| {
            format!("{} does not show on this Python; give a --python that has it", record.id)
        })?;
    let (suffix, text) =
        if is_uts { ("uts", &finding.scripts.uts) } else { ("py", &finding.scripts.unittest) };
    if text.is_empty() {
        return Err(usage!("--uts is for a confirmed finding of a target of your own"));
    }
    let path =
        out.area(Area::Reports).join(format!("test_{}.{suffix}", record.id.replace('-', "_")));
    out.replace(Area::Reports, &path, text.as_bytes())?;
    common.print(&Regression { schema: 1, unittest: shown(&path) })?;
    Ok(Status::Done)
}
