//! `stdfuzz triage`

use std::fmt::{self, Display};

use anyhow::Result;
use serde::Serialize;

use super::args::{Common, Triage};
use super::exit::Status;
use crate::out::Out;
use crate::report::{CampaignRecord, Listed, destination};
use crate::terminal::inert;
use crate::triage::{Ruling, Store};

#[derive(Serialize)]
struct Listing {
    schema: u32,
    findings: Vec<Listed>,
    /// Where the finding should go, if one was named.
    #[serde(skip_serializing_if = "Option::is_none")]
    next: Option<String>,
}

impl Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(next) = &self.next {
            return self.findings.iter().try_for_each(|it| writeln!(f, "{it}\n{next}"));
        }
        for it in &self.findings {
            let verdict = it.verdict.as_ref().map(|it| format!("; verdict: {}", inert(&it.reason)));
            writeln!(f, "{}{}", it.line(), verdict.unwrap_or_default())?;
        }
        let open = self.findings.iter().filter(|finding| finding.verdict.is_none()).count();
        writeln!(f, "{} finding(s), {open} without a verdict", self.findings.len())
    }
}

pub fn run(args: &Triage, common: &Common) -> Result<Status> {
    let out = Out::existing(&args.out, args.finding.as_deref())?;
    let (mut store, campaign) = (Store::open(&out), CampaignRecord::load(&out).unwrap_or_default());
    let id = args.finding.as_ref().map(|it| store.named(it)).transpose()?.map(|it| it.0.id.clone());
    if let Some(((id, class), reason)) = id.as_ref().zip(args.verdict).zip(args.reason.clone()) {
        store.rule(id, Ruling { class, reason })?;
    }
    let wanted = store.all().filter(|(record, _)| id.as_ref().is_none_or(|id| *id == record.id));
    let mut findings: Vec<_> =
        wanted.map(|(record, folder)| campaign.list(record, folder)).collect();
    findings.sort_by_key(Listed::rank);
    let next = id.as_ref().and_then(|it| store.get(it)).map(|it| destination(&it.0));
    common.print(&Listing { schema: 1, findings, next })?;
    Ok(Status::done_if(id.is_some() || store.is_whole()))
}
