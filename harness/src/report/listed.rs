//! A finding as the terminal and `--json` list it.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::path::Path;

use serde::Serialize;
use stdfuzz_case::Place;
use stdfuzz_oracles::{Class, Oracle};

use super::advice;
use crate::error::shown;
use crate::python::distribution::Distribution;
use crate::terminal::{inert, is_verbose, say};
use crate::triage::accepted::{AcceptedList, Standing};
use crate::triage::baseline::Status;
use crate::triage::news::News;
use crate::triage::{Blame, Bug, Consequence, Cost, Record, Ruling, TargetFile, route_table};

#[derive(Serialize)]
#[expect(clippy::struct_excessive_bools, reason = "most are fields of the JSON")]
pub struct Listed {
    pub id: String,
    pub title: String,
    pub target: String,
    pub oracle: Oracle,
    pub class: Class,
    pub status: Option<Status>,
    pub published: Option<String>,
    pub path: String,
    pub first_seen_s: f64,
    pub effect: String,
    pub call: crate::triage::CallRecord,
    pub unconfirmed_because: Option<String>,
    pub verdict: Option<Ruling>,
    pub blame: Option<Blame>,
    pub cost: Option<Cost>,
    #[serde(flatten)]
    pub consequence: Consequence,
    pub routes: BTreeMap<String, bool>,
    /// Set with `--known`.
    pub known: Option<Standing>,
    pub is_gone: bool,
    pub is_received: bool,
    /// The version of CPython.
    pub found_on: String,
    /// Set for a user's target.
    pub target_file: Option<TargetFile>,
    pub package: Option<Distribution>,
    #[serde(rename = "where")]
    pub suspects: Vec<Place>,
    /// Nothing but the rarity of its branches points to those places.
    #[serde(rename = "where_is_a_guess")]
    pub is_a_guess: bool,
    pub goes_away_if: Option<String>,
    pub news: News,
    pub fixed_in: Option<String>,
    /// To the public report.
    pub link: Option<String>,
    /// It makes this run exit 1, or made the latest campaign do so.
    pub fails: bool,
    #[serde(skip)]
    news_in_words: String,
    /// It comes with `--stdlib`, or a baseline of the same release lacks it.
    pub(super) is_local: bool,
    #[serde(skip)]
    is_the_references: bool,
    #[serde(skip)]
    lacks_a_backport: bool,
    /// What it would be if it were confirmed.
    #[serde(skip)]
    suspected: Class,
}

impl Listed {
    pub fn new(record: &Record, path: &Path) -> Self {
        let record = record.clone();
        Self {
            is_the_references: record.is_the_references(),
            suspected: record.symptom.class(),
            news: record.news(),
            news_in_words: advice::news(&record),
            link: record.published.as_deref().map(Bug::link),
            is_local: record.history.is_local(),
            lacks_a_backport: record.history.present_on.is_some(),
            is_a_guess: record.is_a_guess,
            goes_away_if: record.goes_away_if,
            fixed_in: record.history.fixed_in,
            suspects: record.suspects,
            fails: false,
            id: record.id,
            title: record.title,
            target: record.target,
            oracle: record.oracle,
            class: record.class,
            status: record.status,
            published: record.published,
            path: path.to_string_lossy().into(),
            first_seen_s: record.first_seen_s,
            effect: record.effect,
            call: record.call,
            verdict: record.verdict,
            blame: record.blame,
            cost: record.cost,
            consequence: record.consequence,
            routes: record.routes,
            unconfirmed_because: record.unconfirmed_because,
            known: None,
            is_gone: record.is_gone,
            is_received: record.is_received,
            target_file: record.target_file,
            package: record.package,
            found_on: record.interpreter.version,
        }
    }

    /// With what the `--known` file says of it. A verdict given here stands above the file's, and
    /// so does a regression.
    pub fn against(known: Option<&AcceptedList>, record: &Record, path: &Path) -> Self {
        let is_decided = record.verdict.is_some() || record.class == Class::CorpusRegression;
        let class = known.filter(|_| !is_decided).and_then(|it| it.class(it.line_for(record)));
        Self {
            known: known.map(|known| known.standing(record)),
            class: class.unwrap_or(record.class),
            ..Self::new(record, path)
        }
    }

    /// Whether it can fail a run.
    pub fn is_open(&self) -> bool {
        self.known != Some(Standing::Accepted) && !self.is_the_references
    }

    /// Its class. But an escape, and what only the changed code showed, count even if they are not confirmed.
    pub fn gravity(&self) -> Class {
        let counts = self.suspected == Class::Security || self.is_the_users();
        let is_open = counts && self.class == Class::Unconfirmed && !self.is_gone;
        if is_open { self.suspected.min(Class::SecurityCandidate) } else { self.class }
    }

    /// Whether it comes with a patch, a build or the new side.
    pub(super) fn is_the_users(&self) -> bool {
        self.is_local || self.status == Some(Status::New)
    }

    /// Whether a current release could tell more about it.
    pub fn is_untried(&self) -> bool {
        self.news == News::Unknown && self.target_file.is_none() && !self.is_local
    }

    /// Whether someone should read it now.
    pub fn matters(&self) -> bool {
        let is_past = self.is_gone || self.status.is_some_and(|it| it <= Status::Unchanged);
        let is_news = self.news >= News::Unknown
            || self.class == Class::CorpusRegression
            || (self.news == News::Fixed && self.lacks_a_backport && self.class > Class::Hardening);
        let is_doubted = self.class == Class::Unconfirmed && self.suspected > Class::Hardening;
        let is_weighty = self.gravity() >= Class::Hardening || is_doubted;
        self.fails || (self.is_open() && is_news && !is_past && is_weighty)
    }

    /// The lower, the sooner it is listed. A call with no options is the one that most callers make.
    pub fn rank(&self) -> impl Ord + use<> {
        let (is_the_users, is_plain) = (self.is_the_users(), self.call.needs.is_empty());
        Reverse((self.fails, self.matters(), is_the_users, self.gravity(), self.news, is_plain))
    }

    fn heading(&self) -> String {
        let status = self.status.map(|status| format!(" ({status})")).unwrap_or_default();
        let fails = if self.fails { "FAILS  " } else { "" };
        format!("{fails}{}{status}  {}  {}", self.class, inert(&self.id), inert(&self.title))
    }

    /// With the path of its reproducer, which holds its id.
    pub fn line(&self) -> String {
        let script = shown(&Path::new(&self.path).join("repro.py"));
        let heading = self.heading().replacen(&format!("  {}", inert(&self.id)), "", 1);
        let standing =
            self.known.filter(|&it| it == Standing::Returned).map(|it| format!("; {it}"));
        format!("{heading} ({}{})  {script}", self.news_in_words, standing.unwrap_or_default())
    }

    /// What was seen, where, and whether it is news.
    pub fn brief(&self) -> String {
        let verb = if self.is_a_guess { "a guess is" } else { "look at" };
        let edit = self.goes_away_if.as_ref().map(|it| format!("; it goes away if {it}"));
        let place =
            self.suspects.first().map(|it| format!("{verb} {it}{}; ", edit.unwrap_or_default()));
        let place = place.as_deref().map(inert);
        let doubt = self
            .unconfirmed_because
            .as_ref()
            .map(|it| format!("\n    not confirmed, at the step {}", inert(it)));
        let project = self.package.as_ref().and_then(|it| it.url.as_ref());
        let link = self.link.as_ref().or(project).map(|it| format!(", {}", inert(it)));
        let [place, doubt, link] = [place, doubt, link].map(Option::unwrap_or_default);
        format!(
            "{}\n    {}\n    {place}{}{link}{doubt}",
            self.heading(),
            inert(&self.effect),
            self.news_in_words
        )
    }
}

impl Display for Listed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.brief())?;
        for it in &self.suspects {
            writeln!(f, "      {}: {}", inert(&it.to_string()), inert(&it.code))?;
        }
        route_table(&self.routes).try_for_each(|row| writeln!(f, "      {}", inert(&row)))?;
        self.cost.iter().try_for_each(|cost| writeln!(f, "    {cost}"))?;
        let Consequence { chains, leads, .. } = &self.consequence;
        chains.iter().try_for_each(|it| writeln!(f, "    chain: {}", inert(&it.to_string())))?;
        leads.iter().try_for_each(|it| writeln!(f, "    not shown: {}", inert(it)))?;
        if let Some(blame) = self.blame.as_ref().filter(|it| !it.witnesses.is_empty()) {
            writeln!(f, "    at fault: {}", inert(&blame.to_string()))?;
        }
        if let Some(ruling) = &self.verdict {
            writeln!(f, "    verdict: {}", inert(&ruling.reason))?;
        }
        if self.is_the_references {
            writeln!(f, "    it is the reference's fault, and fails no run")?;
        } else if let Some(standing) = self.known {
            writeln!(f, "    --known: {standing}")?;
        }
        if self.is_gone {
            writeln!(f, "    it no longer reproduces")?;
        }
        if self.is_received {
            writeln!(f, "    from another campaign: read its repro.py before you run it")?;
        }
        write!(f, "    {}", shown(self.path.as_ref()))
    }
}

/// Tells of a finding that a campaign has just stored, if that is worth an interruption.
pub fn announce(record: &Record, folder: &Path) {
    let listed = Listed::new(record, folder);
    if is_verbose() {
        say!("found: {listed}");
    } else if listed.matters() && listed.class >= Class::Security {
        say!("found: {}", listed.line());
    }
}
