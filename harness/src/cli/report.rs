//! `stdfuzz report`

use std::fmt::{self, Display};
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Serialize;

use super::analysis::analyse;
use super::args::{Common, Report};
use super::exit::Status;
use super::inputs;
use super::sessions::Sessions;
use super::show;
use crate::clock::Clock;
use crate::error::shown;
use crate::out::{Area, Out, case_files, read_case};
use crate::report::{CampaignRecord, Page, sarif};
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
    let out = Out::existing(&args.out, args.unittest.as_deref())?.with_area(Area::Reports)?;
    let store = Store::open(&out);
    if let Some(finding) = &args.unittest {
        return regression(
            store.named(finding)?,
            &out,
            Sessions::open(common, clock, &args.target)?,
            common,
        );
    }
    let mut sessions = Sessions::open(common, clock, &args.target)?;
    let (campaign, mut findings) = (CampaignRecord::load(&out), Vec::new());
    for (record, folder) in store.all() {
        let listed = campaign.as_ref().unwrap_or(&CampaignRecord::default()).list(record, folder);
        let record = Record { status: listed.status, ..record.clone() };
        let target = sessions.runtime.target(&record.target)?;
        let case = read_case(&folder.join("case")).ok().and_then(|it| target?.adopt(it));
        let views =
            case.map(|case| show::views(&case, std::slice::from_ref(&case.call), &mut sessions));
        findings.push((record, listed, views.transpose()?));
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
    let html = write("index.html", page.render().as_bytes())?;
    let sarif = write("findings.sarif", &serde_json::to_vec_pretty(&sarif)?)?;
    common.print(&Written { schema: 1, html, sarif })?;
    Ok(Status::done_if(store.is_whole()))
}

/// Made afresh from the case, since the folder's own script may have come from anyone.
fn regression(
    (record, folder): &(Record, PathBuf),
    out: &Out,
    mut sessions: Sessions,
    common: &Common,
) -> Result<Status> {
    let input = inputs::single(folder)?;
    let analysis = analyse(&input, None, &mut sessions, &mut Stats::default())?;
    let finding =
        analysis.findings.iter().find(|it| it.record.id == record.id).with_context(|| {
            format!("{} does not show on this Python; give a --python that has it", record.id)
        })?;
    let path = out.area(Area::Reports).join(format!("test_{}.py", record.id.replace('-', "_")));
    out.replace(Area::Reports, &path, finding.scripts.unittest.as_bytes())?;
    common.print(&Regression { schema: 1, unittest: shown(&path) })?;
    Ok(Status::Done)
}
