//! What `scan` prints: a campaign's summary, and the places.

use std::collections::BTreeSet;
use std::fmt::{self, Display};

use serde::Serialize;
use strum::VariantArray;

use super::{Place, Verdict};
use crate::report::Summary;
use crate::terminal::{inert, is_verbose};
use crate::triage::baseline::Status;

const MOST_LISTED: usize = 12;

#[derive(Serialize)]
pub struct Report<'a> {
    #[serde(flatten)]
    pub summary: &'a Summary,
    pub places: &'a [Place],
}

impl Report<'_> {
    fn write_counts(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:<12}", "places")?;
        Verdict::VARIANTS.iter().try_for_each(|it| write!(f, "{:>15}", it.to_string()))?;
        for kind in self.places.iter().map(|it| it.kind).collect::<BTreeSet<_>>() {
            write!(f, "\n  {:<10}", kind.to_string())?;
            for &result in Verdict::VARIANTS {
                let alike = self.places.iter().filter(|it| (it.kind, it.result) == (kind, result));
                write!(f, "{:>15}", alike.count())?;
            }
        }
        writeln!(f)
    }

    fn write_places(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut all: Vec<_> = self.places.iter().collect();
        let is_new = |it: &Place| it.status == Some(Status::New);
        all.sort_by_key(|it| (it.result != Verdict::AnalysisError, !is_new(it), it.result));
        if !is_verbose() && all.len() > MOST_LISTED {
            all.retain(|it| is_new(it) || !matches!(it.result, Verdict::Held | Verdict::Unreached));
            all.truncate(MOST_LISTED);
        }
        for Place { file, line, function, kind, result, status, code, reached_by, findings } in &all
        {
            let status = status.map(|it| format!(" ({it})")).unwrap_or_default();
            let what = match (result, findings.first()) {
                (Verdict::AnalysisError, _) => code.clone(),
                (_, Some(id)) => format!("{kind} in {function}: {id}"),
                (Verdict::Unreached, _) if !reached_by.is_empty() => {
                    format!("{kind} in {function}: it ran, in no target that can judge it")
                }
                (_, None) => format!("{kind} in {function}"),
            };
            writeln!(f, "{result}{status}  {}:{line}  {}", inert(file), inert(&what))?;
        }
        match self.places.len() - all.len() {
            0 => Ok(()),
            more => writeln!(f, "and {more} more places; --verbose or --json lists them all"),
        }
    }
}

impl Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_counts(f)?;
        self.write_places(f)?;
        write!(f, "\n{}", self.summary)
    }
}
