//! The lines and branches that a corpus reaches, as lcov and as one HTML page.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use maud::{Markup, html};
use serde::Serialize;
use stdfuzz_case::protocol::Mark;

use super::page::frame;
use crate::error::shown;

#[derive(Default)]
pub struct Coverage(BTreeMap<PathBuf, Module>);

/// How many cases reached each place.
#[derive(Default)]
struct Module {
    lines: BTreeMap<usize, u64>,
    /// By line, column and arm.
    branches: BTreeMap<(usize, usize, usize), u64>,
}

#[derive(Serialize)]
pub struct ModuleCoverage {
    pub path: String,
    pub lines: Ratio,
    pub branches: Ratio,
}

#[derive(Clone, Copy, Serialize)]
pub struct Ratio {
    reached: usize,
    total: usize,
}

impl Ratio {
    fn of<'a>(counts: impl ExactSizeIterator<Item = &'a u64>) -> Self {
        Self { total: counts.len(), reached: counts.filter(|&&count| count > 0).count() }
    }
}

impl std::fmt::Display for Ratio {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let percent = (100 * self.reached).checked_div(self.total).unwrap_or(100);
        f.pad(&format!("{}/{} ({percent}%)", self.reached, self.total))
    }
}

impl Coverage {
    /// One format's marks. Several formats can share a module.
    pub fn add(&mut self, marks: Vec<(Mark, u64)>) {
        // A line with several statements counts as its most frequent one.
        let merged: BTreeMap<Mark, u64> =
            marks.into_iter().fold(BTreeMap::new(), |mut merged, (mark, count)| {
                merged.entry(mark).and_modify(|most| *most = count.max(*most)).or_insert(count);
                merged
            });
        for (Mark { path, line, branch }, count) in merged {
            let module = self.0.entry(path).or_default();
            *match branch {
                Some((column, arm)) => module.branches.entry((line, column, arm)).or_default(),
                None => module.lines.entry(line).or_default(),
            } += count;
        }
        // A condition can start on a later line than its statement, and lcov wants that line too.
        for module in self.0.values_mut() {
            for (&(line, ..), &count) in &module.branches {
                module.lines.entry(line).and_modify(|it| *it = count.max(*it)).or_insert(count);
            }
        }
    }

    pub fn modules(&self) -> Vec<ModuleCoverage> {
        self.0.iter().map(|(path, module)| module.summary(path)).collect()
    }

    pub fn lcov(&self) -> String {
        let mut text = String::new();
        for (path, module) in &self.0 {
            let ModuleCoverage { path, lines, branches } = module.summary(path);
            text += &format!("SF:{path}\n");
            for ((line, column, arm), count) in &module.branches {
                let taken = if module.lines[line] > 0 { count.to_string() } else { "-".into() };
                text += &format!("BRDA:{line},{column},{arm},{taken}\n");
            }
            text += &format!("BRF:{}\nBRH:{}\n", branches.total, branches.reached);
            text.extend(module.lines.iter().map(|(line, count)| format!("DA:{line},{count}\n")));
            text += &format!("LF:{}\nLH:{}\nend_of_record\n", lines.total, lines.reached);
        }
        text
    }

    pub fn html(&self, python: &str, cases: usize) -> String {
        let body = html! {
            p {
                "What " (cases) " cases reach inside the functions of CPython " (python) "'s modules. "
                "Beside each line is the number of cases that ran it: "
                span.missed { "never run" } ", " span.partly { "a branch never taken" } "."
            }
            @for (path, module) in &self.0 {
                @let summary = module.summary(path);
                details {
                    summary { code { (summary.path) } ": lines " (summary.lines) ", branches " (summary.branches) }
                    (module.listing(&std::fs::read(path).unwrap_or_default()))
                }
            }
        };
        frame("stdfuzz coverage", &body)
    }
}

impl Module {
    fn summary(&self, path: &Path) -> ModuleCoverage {
        let (lines, branches) = (Ratio::of(self.lines.values()), Ratio::of(self.branches.values()));
        ModuleCoverage { path: shown(path), lines, branches }
    }

    fn listing(&self, source: &[u8]) -> Markup {
        let class = |line: usize| {
            let mut arms = self.branches.range((line, 0, 0)..(line + 1, 0, 0));
            Some(match self.lines.get(&line)? {
                0 => "missed",
                _ if arms.any(|(_, &count)| count == 0) => "partly",
                _ => "reached",
            })
        };
        html! {
            pre.source {
                @for (line, text) in (1..).zip(String::from_utf8_lossy(source).lines()) {
                    @let count = self.lines.get(&line).map(u64::to_string).unwrap_or_default();
                    span class=[class(line)] { (format!("{line:>5} {count:>6}  {text}\n")) }
                }
            }
        }
    }
}
