//! One self-contained HTML page. `maud` escapes every value, and the page may load and run nothing.

use std::collections::BTreeMap;

use maud::{DOCTYPE, Markup, PreEscaped, html};
use stdfuzz_oracles::{Class, known};

use super::{CampaignRecord, Listed, Showing, advice};
use crate::terminal::inert;
use crate::triage::news::News;
use crate::triage::{Bug, Record};

/// Below this many answered executions, an entry point was examined only shallowly.
const DEEP: u64 = 10_000;

pub struct Page<'a> {
    /// The most pressing first, each with its views if its case could be read.
    pub findings: Vec<(Record, Listed, Option<Showing>)>,
    /// The interpreter on which the views were made.
    pub python: &'a str,
    pub campaign: Option<CampaignRecord>,
    pub pending: usize,
    pub unreadable: &'a [&'a str],
}

pub(super) fn depth(executions: u64) -> &'static str {
    match executions {
        0 => "not at all",
        1..DEEP => "shallowly",
        _ => "deeply",
    }
}

pub(super) fn frame(title: &str, body: &Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { (title) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body { h1 { (title) } (body) }
        }
    };
    page.into_string()
}

impl Page<'_> {
    pub fn render(&self) -> String {
        let (candidates, findings): (Vec<_>, Vec<_>) =
            self.findings.iter().partition(|(it, ..)| it.class == Class::Unconfirmed);
        let body = html! {
            @if self.findings.iter().any(|it| it.0.news() == News::Present && it.0.may_be_undisclosed()) {
                p { "This page may describe undisclosed vulnerabilities. Keep it private." }
            } @else if self.findings.iter().any(|it| it.0.may_be_undisclosed()) {
                p { "Keep this page private: not all of its findings are published." }
            }
            (self.filter())
            h2 { "Findings (" (findings.len()) ")" }
            @for (record, listed, views) in findings { (self.finding(record, listed, views.as_ref())) }
            h2 { "Unresolved hits" }
            p { (candidates.len()) " not confirmed, and " (self.pending) " not reduced yet." }
            @for (record, listed, views) in candidates { (self.finding(record, listed, views.as_ref())) }
            @for warning in self.unreadable { p { (inert(warning)) } }
            h2 { "The latest campaign" }
            @if let Some(it) = &self.campaign { (campaign(it)) } @else { p { "None has ended here." } }
        };
        frame("stdfuzz report", &body)
    }

    /// The page runs no script, so each choice is a rule of the style sheet.
    fn filter(&self) -> Markup {
        let mut groups: [BTreeMap<String, usize>; 3] = Default::default();
        for (_, listed, _) in &self.findings {
            for (group, tags) in groups.iter_mut().zip(tags(listed)) {
                for tag in tags {
                    *group.entry(tag).or_default() += 1;
                }
            }
        }
        let rule = |tag| {
            format!("body:has(#only-{tag}:checked) details:not(.is-{tag}) {{ display: none; }}")
        };
        html! {
            style { @for tag in groups.iter().flat_map(BTreeMap::keys) { (rule(tag)) } }
            @for (name, group) in ["Class", "State", "Target"].into_iter().zip(&groups) {
                p.filter {
                    b { (name) } label { input type="radio" name=(name) checked; " any" }
                    @for (tag, count) in group {
                        label { input type="radio" name=(name) id={ "only-" (tag) }; " " (tag) " (" (count) ")" }
                    }
                }
            }
        }
    }

    fn finding(&self, record: &Record, listed: &Listed, views: Option<&Showing>) -> Markup {
        let classes: Vec<_> = tags(listed).concat().iter().map(|it| format!("is-{it}")).collect();
        let file = |name| format!("../crashes/{}/{}/{name}", record.target, record.id);
        html! {
            details id=(record.id) class=(classes.join(" ")) open[listed.fails] {
                summary {
                    @if listed.fails { b.security { "Failed the latest run: " } }
                    span class={ "class " (record.class) } { (record.class) } " " (inert(&record.title))
                    @if let Some(status) = record.status { " " b { "(" (status) ")" } }
                    " " small { (advice::news(record)) "; " a href={ "#" (record.id) } { (record.id) } }
                }
                table {
                    tr { th { "Id" } td { code { (inert(&record.id)) } ", found on CPython " (inert(&record.interpreter.version)) } }
                    tr { th { "Files" } td { @for name in ["repro.py", "report.md", "input"] { a href=(file(name)) { (name) } " " } } }
                    @if let Some(link) = record.published.as_deref().and_then(Bug::named).map(|it| Bug::link(&it.id)) {
                        tr { th { "Published" } td { a href=(link) rel="noreferrer" { (link) } } }
                    }
                    @for place in &record.suspects {
                        tr { th { "Look at" } td { (inert(&place.to_string())) br; code { (inert(&place.code)) } } }
                    }
                    @if let Some(edit) = &record.goes_away_if { tr { th { "Goes away if" } td { (inert(edit)) } } }
                    tr { th { "Invariant" } td { (record.symptom.invariant()) } }
                    tr { th { "Effect" } td { code { (inert(&record.effect)) } } }
                    tr { th { "Through" } td { (inert(&record.entry_points.join(", "))) } }
                    @for (route, accepts) in &record.routes { tr { th { @if *accepts { "Accepts" } @else { "Refuses" } } td { code { (inert(route)) } } } }
                    @for chain in &record.consequence.chains { tr { th { "Chain" } td { (inert(&chain.to_string())) } } }
                    @if let Some(cost) = &record.cost { tr { th { "Cost" } td { (cost) } } }
                    @if let Some(blame) = &record.blame { tr { th { "At fault" } td { (inert(&blame.to_string())) } } }
                    @if let Some(doubt) = &record.unconfirmed_because { tr { th { "Failed step" } td { (inert(doubt)) } } }
                    @if let Some(ruling) = &record.verdict { tr { th { "Verdict" } td { (inert(&ruling.reason)) } } }
                    tr { th { "Next" } td { (advice::destination(record)) } }
                }
                @if let Some(views) = views {
                    pre { (views.records.join("\n")) }
                    @for call in &views.calls {
                        div.views {
                            div { b { "CPython " (self.python) ": " (call.call) } pre { (call.cpython.join("\n")) } }
                            div { b { (views.reference) } pre { (call.reference.join("\n")) } }
                        }
                    }
                } @else { p { "Its case could not be run: it is damaged, or needs --target." } }
            }
        }
    }
}

/// By which the filter chooses. Each is safe as a name in a style sheet.
fn tags(it: &Listed) -> [Vec<String>; 3] {
    let failing = it.fails.then(|| "failing".into());
    [
        vec![it.class.to_string()],
        [it.news.to_string()].into_iter().chain(failing).collect(),
        vec![it.target.clone()],
    ]
}

fn campaign(it: &CampaignRecord) -> Markup {
    html! {
        p { (it.execs) " executions in " (format!("{:.0}", it.seconds)) " s on CPython " (inert(&it.python)) "." }
        (coverage(it))
        h3 { "What was examined" }
        p { "Deeply means at least " (DEEP) " executions that CPython answered." }
        table {
            @for (key, &count) in &it.answered {
                @let (library, api) = it.apis.get(key).cloned().unwrap_or((key.clone(), String::new()));
                tr {
                    td { (inert(&library)) } td { (inert(&api)) } td.count { (count) }
                    td { @if count == 0 { b { (depth(0)) } } @else { (depth(count)) } }
                }
            }
            @for target in it.targets_not_run() {
                tr { td { (target) } td {} td.count { "0" } td { b { (depth(0)) } } }
            }
        }
        h3 { "What was not" }
        ul {
            @for notice in &it.notices { li { (inert(notice)) } }
            @for (reason, count) in &it.not_examined { li { (inert(reason)) ": " (count) " executions" } }
        }
        h3 { "Known differences" }
        table {
            @for known in known::all() { @if let Some(count) = it.known_differences.get(known.name) {
                tr { td { code { (known.name) } } td.count { (count) } td { (known.reason) } }
            } }
        }
    }
}

fn coverage(it: &CampaignRecord) -> Markup {
    let edges = it.timeline.last().map_or(0, |&(_, edges)| edges);
    let (x, y) = (
        |at: f64| 50.0 + 540.0 * at / it.seconds.max(0.001),
        |n: usize| 160.0 - 145.0 * n as f64 / edges.max(1) as f64,
    );
    let steps: String = it
        .timeline
        .iter()
        .map(|&(at, n)| format!("H{:.1}V{:.1}", x(at), y(n)))
        .collect::<Vec<_>>()
        .concat();
    html! {
        h3 { "Edges covered over time" }
        svg viewBox="0 0 600 185" role="img" aria-label={ (edges) " edges by the end" } {
            path d="M50 10V160H590" fill="none" stroke="#888" {}
            path d={ "M50 160" (steps) "H590" } fill="none" stroke="#27c" stroke-width="2" {}
            text x="44" y="19" text-anchor="end" { (edges) }
            text x="44" y="164" text-anchor="end" { "0" }
            text x="590" y="178" text-anchor="end" { (format!("{:.0} s", it.seconds)) }
        }
    }
}
