//! `stdfuzz triage`

use std::fmt::{self, Display};

use anyhow::Result;
use serde::Serialize;

use super::args::{Common, Triage};
use super::exit::Status;
use crate::out::Out;
use crate::report::Listed;
use crate::triage::{Ruling, Store};

#[derive(Serialize)]
struct Listing {
    schema: u32,
    findings: Vec<Listed>,
}

impl Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.findings.iter().try_for_each(|finding| writeln!(f, "{finding}"))?;
        let open = self.findings.iter().filter(|finding| finding.verdict.is_none()).count();
        writeln!(f, "{} finding(s), {open} without a verdict", self.findings.len())
    }
}

pub fn run(args: &Triage, common: &Common) -> Result<Status> {
    let mut store = Store::open(&Out::existing(&args.out, args.finding.as_deref())?);
    let id = args.finding.as_ref().map(|it| store.named(it)).transpose()?.map(|it| it.0.id.clone());
    if let Some(((id, class), reason)) = id.as_ref().zip(args.verdict).zip(args.reason.clone()) {
        store.rule(id, Ruling { class, reason })?;
    }
    let wanted = store.all().filter(|(record, _)| id.as_ref().is_none_or(|id| *id == record.id));
    let mut findings: Vec<_> = wanted.map(|(record, folder)| Listed::new(record, folder)).collect();
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.class));
    common.print(&Listing { schema: 1, findings })?;
    Ok(Status::done_if(id.is_some() || store.is_whole()))
}
