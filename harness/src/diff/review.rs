//! The result of `diff`, as text, JSON and Markdown.

use std::fmt::{self, Display};

use serde::Serialize;

use super::change::{self, Change};
use super::code::{ChangedCode, Line};
use super::guess;
use super::results::{Found, Stats};
use crate::error::shown;
use crate::report::Listed;
use crate::terminal::{inert, is_verbose};

/// Without `--verbose`.
const MOST_CHANGES: usize = 20;
const MOST_RECORDS: usize = 6;
const MOST_FILES: usize = 8;
const MOST_RANGES: usize = 12;
const WITHHELD: &str =
    "Not all is shown, since this job is public. Run `stdfuzz diff` on your own machine.";
const UNREACHED: &str = "To reach more, give `diff` a target with seeds that lead there. `stdfuzz init MODULE:FUNCTION` writes one.";

/// The object that `--json` prints. Scripts rely on it: add fields, and never rename one.
#[derive(Serialize)]
pub struct Review {
    schema: u32,
    changes: Vec<Change>,
    /// A file that no probe can see has line 0.
    unreached: Vec<Line>,
    /// Those of them that guessed calls have run.
    guessed: Vec<Line>,
    /// The lines that ran, with a term that only one side has, and that was never true or never false.
    one_way: Vec<Line>,
    /// The changed files that no target imports.
    uncovered: Vec<String>,
    /// What could not be compared.
    notices: Vec<String>,
    findings: Vec<Listed>,
    stats: Stats,
    changed_lines: usize,
    seed: u64,
}

impl Review {
    pub(super) fn new(found: Found, code: &ChangedCode, seed: u64) -> Self {
        let Found { mut changes, findings, mut reached, guessed, outcomes, covered, gaps, stats } =
            found;
        changes.sort_by_cached_key(|it| {
            let place = it.suspects.first().map(|it| (it.file.clone(), it.line));
            (it.unconfirmed_because.is_some(), it.kind, place, it.id.clone())
        });
        let changes = change::without_echoes(changes);
        // A table's line may seem to be used by nothing, until a change is traced to it.
        let traced = changes.iter().filter(|it| !it.is_a_guess && !guess::is_guessed(&it.target));
        let traced = traced.filter_map(|it| it.suspects.first());
        reached[1].extend(traced.map(|it| Line { file: it.file.clone(), line: it.line }));
        let lines = code.reached(&reached);
        // Each with whether a guess has run it.
        let both = lines.iter().zip(code.reached(&guessed));
        let missed: Vec<_> = both.filter(|(it, _)| !it.1).map(|(_, it)| it).collect();
        let unreached: Vec<_> = missed.iter().map(|it| it.0.clone()).collect();
        let guessed = missed.into_iter().filter(|it| it.1).map(|it| it.0).collect();
        let mut one_way: Vec<_> = outcomes.one_way().into_iter().collect();
        one_way.retain(|it| !unreached.contains(it) && !change::is_traced_to(&changes, it));
        let mut uncovered: Vec<_> =
            unreached.iter().map(|it| it.file.clone()).filter(|it| !covered.contains(it)).collect();
        uncovered.dedup();
        Self {
            schema: 1,
            changes,
            unreached,
            guessed,
            one_way,
            uncovered,
            notices: gaps,
            findings,
            stats,
            changed_lines: lines.len(),
            seed,
        }
    }

    pub fn mark_as_meant(&mut self, text: &str) {
        self.changes.iter_mut().for_each(|it| it.is_meant = text.contains(&it.id));
        self.changes.sort_by_key(|it| it.is_meant);
    }

    pub fn has_unmeant_change(&self) -> bool {
        self.changes.iter().any(|it| !it.is_meant)
    }

    pub fn is_complete(&self) -> bool {
        self.unreached.is_empty() && self.notices.is_empty()
    }

    fn shown(&self, is_public: bool) -> Vec<&Change> {
        self.changes.iter().filter(|it| !(is_public && it.is_sensitive)).collect()
    }

    fn headline(&self, is_public: bool) -> String {
        let (changes, stats) = (self.shown(is_public), &self.stats);
        if self.changed_lines == 0 && stats.execs == 0 && self.is_complete() {
            return "No code has changed.".into();
        }
        let meant = changes.iter().filter(|it| it.is_meant).count();
        let count = match (changes.len(), meant) {
            _ if stats.execs == 0 => "Nothing was compared".into(),
            (0, _) if self.changes.is_empty() && !self.notices.is_empty() => {
                "No change of behaviour was confirmed".into()
            }
            (0, _) if self.changes.is_empty() => "No change of behaviour was seen".into(),
            (0, _) => "Behaviour has changed".into(),
            (count, 0) => format!("{count} change(s) of behaviour"),
            (count, meant) => format!("{count} change(s) of behaviour, {meant} marked as meant"),
        };
        let (all, reached) = (self.changed_lines, self.changed_lines - self.unreached.len());
        let Stats { execs, seconds, .. } = stats;
        let lines = match all {
            0 => "; no line of Python has changed".into(),
            _ if self.guessed.is_empty() => format!(" reached {reached} of {all} changed line(s)"),
            _ => format!(
                " reached {reached} of {all} changed line(s), and guessed calls ran {} more",
                self.guessed.len()
            ),
        };
        format!("{count}. {execs} executions in {seconds:.0} s{lines}; seed {}.", self.seed)
    }

    /// Each with its label. All of it is inert.
    fn facts(&self, change: &Change, is_public: bool) -> Vec<(&'static str, String)> {
        let most = if is_verbose() { usize::MAX } else { MOST_RECORDS };
        let mut facts = Vec::new();
        for (label, records) in [("earlier", &change.earlier), ("input", &change.input)] {
            facts.extend(records.iter().take(most).map(|it| (label, it.trim().to_owned())));
            facts.extend((records.len() > most).then(|| (label, "...".into())));
        }
        facts.extend(
            [("call", &change.call), ("before", &change.before), ("after", &change.after)]
                .map(|it| (it.0, it.1.clone())),
        );
        facts.extend((!change.also.is_empty()).then(|| ("also", list(change.also.clone(), most))));
        facts.extend(change.reference.clone().map(|it| ("reference", it)));
        let label = if change.is_a_guess { "perhaps" } else { "hunk" };
        facts.extend(change.suspects.iter().map(|it| (label, format!("{it}: {}", it.code))));
        let variants =
            self.findings.iter().filter(|it| change.variants.contains(&it.id) && !is_public);
        facts.extend(
            variants.map(|it| {
                ("survives", format!("{}  {}/repro.py", it.title, shown(it.path.as_ref())))
            }),
        );
        facts.push(match &change.unconfirmed_because {
            Some(why) => {
                ("no script", format!("{why}; the input is in {}", shown(change.path.as_ref())))
            }
            None => ("script", format!("{}/repro.py", shown(change.path.as_ref()))),
        });
        facts.into_iter().map(|(label, it)| (label, inert(&it))).collect()
    }

    fn fact_lines(&self, change: &Change, is_public: bool) -> String {
        let mut earlier = "";
        let line = |(label, text): (&'static str, String)| {
            let label = if std::mem::replace(&mut earlier, label) == label {
                String::new()
            } else {
                format!("{label}:")
            };
            format!("    {label:<11}{text}\n")
        };
        self.facts(change, is_public).into_iter().map(line).collect()
    }

    /// What was not reached or not compared, one line each.
    fn gaps(&self) -> Vec<String> {
        let (files, ranges) =
            if is_verbose() { (usize::MAX, usize::MAX) } else { (MOST_FILES, MOST_RANGES) };
        let mut gaps = Vec::new();
        let mut unreached = self.unreached.clone();
        unreached.retain(|it| !self.guessed.contains(it));
        for lines in unreached
            .chunk_by(|a, b| a.file == b.file)
            .filter(|it| !self.uncovered.contains(&it[0].file))
        {
            gaps.push(format!("Not reached in {}", spelled(lines, ranges)));
        }
        if gaps.len() > files {
            let more = gaps.split_off(files).len();
            gaps.push(format!("Not reached: lines of {more} more file(s); --verbose lists them"));
        }
        gaps.extend((!self.uncovered.is_empty()).then(|| {
            format!("No target of this run covers {}", list(self.uncovered.clone(), files))
        }));
        let guessed = self.guessed.chunk_by(|a, b| a.file == b.file);
        gaps.extend(
            guessed.map(|it| format!("Run only by guessed calls in {}", spelled(it, ranges))),
        );
        let one_way = self.one_way.chunk_by(|a, b| a.file == b.file).take(files);
        gaps.extend(
            one_way.map(|it| {
                format!("A changed condition went only one way in {}", spelled(it, ranges))
            }),
        );
        gaps.extend(self.notices.iter().map(|it| format!("Not compared: {it}")));
        gaps.iter().map(|it| inert(it)).collect()
    }

    fn ending(&self, is_public: bool) -> Vec<&'static str> {
        let shown = self.shown(is_public);
        let hint = "To mark a change as meant, put its id in the text that --meant names.";
        let lines = [
            (
                self.unreached
                    .iter()
                    .any(|it| it.line > 0 && !change::is_traced_to(&self.changes, it)),
                UNREACHED,
            ),
            (shown.len() < self.changes.len(), WITHHELD),
            (shown.iter().any(|it| !it.is_meant), hint),
        ];
        lines.into_iter().filter(|it| it.0).map(|it| it.1).collect()
    }

    pub fn text(&self, is_public: bool) -> String {
        let (mut text, changes) = (String::new(), self.shown(is_public));
        for (number, it) in changes.iter().enumerate() {
            let meant = if it.is_meant { " (meant)" } else { "" };
            text += &format!("{}{meant}  {}  {}\n", it.kind, it.id, inert(&it.title));
            if is_verbose() || (number < MOST_CHANGES && (!it.is_meant || !it.variants.is_empty()))
            {
                text += &(self.fact_lines(it, is_public) + "\n");
            }
        }
        let lines = [self.headline(is_public)].into_iter().chain(self.gaps());
        lines
            .chain(self.ending(is_public).into_iter().map(Into::into))
            .fold(text, |text, it| text + &it + "\n")
    }

    /// Whatever comes from an input or from the code is in an indented block, where it is only text.
    pub fn markdown(&self, is_public: bool) -> String {
        let mut text = format!("## stdfuzz diff\n\n{}\n\n", self.headline(is_public));
        for it in self.shown(is_public) {
            let meant = if it.is_meant { ", meant" } else { "" };
            text += &format!(
                "### `{}`: {}{meant}\n\n    {}\n\n",
                it.id,
                it.kind.summary(),
                inert(&it.title)
            );
            text += &(self.fact_lines(it, is_public) + "\n");
        }
        if !self.gaps().is_empty() {
            text += "### Not examined\n\n";
            text = self.gaps().iter().fold(text, |text, it| text + "    " + it + "\n") + "\n";
        }
        self.ending(is_public).into_iter().fold(text, |text, it| text + it + "\n\n")
    }
}

/// For some lines of one file.
fn spelled(lines: &[Line], most: usize) -> String {
    let range = |run: &[Line]| match run {
        [first, .., last] => format!("{}-{}", first.line, last.line),
        _ => run[0].line.to_string(),
    };
    let all = lines.chunk_by(|a, b| a.line + 1 >= b.line).map(range).collect();
    format!("{}: {}", lines[0].file, list(all, most))
}

fn list(mut all: Vec<String>, most: usize) -> String {
    if all.len() > most {
        let more = all.split_off(most).len();
        all.push(format!("and {more} more"));
    }
    all.join(", ")
}

impl Display for Review {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text(false))
    }
}
