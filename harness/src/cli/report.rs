//! `stdfuzz report`

use std::fmt::{self, Display};

use anyhow::Result;
use serde::Serialize;
use stdfuzz_targets::TARGETS;

use super::args::{Common, Report};
use super::{Sessions, Status, show};
use crate::clock::Clock;
use crate::error::{shown, usage};
use crate::out::{Area, Out, entries, read_case};
use crate::report::{CampaignRecord, Page, sarif};
use crate::triage::Store;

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

pub fn run(args: &Report, common: &Common, clock: &Clock) -> Result<Status> {
    if !Out::create(&args.out, &[])?.area(Area::Crashes).is_dir() {
        return Err(usage!(
            "--out {} has no crashes/ folder; run `stdfuzz fuzz` there first",
            shown(&args.out)
        ));
    }
    let out = Out::create(&args.out, &[Area::Reports])?;
    let (store, mut sessions) = (Store::open(&out), Sessions::open(common, clock)?);
    let mut findings = Vec::new();
    for (record, folder) in store.all() {
        let case = read_case(&folder.join("case")).ok();
        let views =
            case.map(|case| show::views(&case, std::slice::from_ref(&case.call), &mut sessions));
        findings.push((record, views.transpose()?));
    }
    findings.sort_by_key(|(record, _)| std::cmp::Reverse(record.class));
    let sarif = sarif(&findings.iter().map(|(record, _)| *record).collect::<Vec<_>>());
    let page = Page {
        findings,
        python: &sessions.context.python,
        campaign: CampaignRecord::load(&out)?,
        pending: TARGETS
            .iter()
            .map(|target| entries(&out.folder(Area::Pending, target)).len())
            .sum(),
    };
    let write = |name: &str, content: &[u8]| {
        let path = out.area(Area::Reports).join(name);
        out.replace(Area::Reports, &path, content).map(|()| shown(&path))
    };
    let html = write("index.html", page.render().as_bytes())?;
    let sarif = write("findings.sarif", &serde_json::to_vec_pretty(&sarif)?)?;
    common.print(&Written { schema: 1, html, sarif })?;
    Ok(Status::Done)
}
