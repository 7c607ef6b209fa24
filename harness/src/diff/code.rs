//! The code in which the two sides differ. Comments, docstrings and tests are no difference.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use serde::Serialize;
use stdfuzz_case::{Module, Outline};

use crate::python::library::{Library, is_no_code, module_name};
use crate::run::hunks::{self, Hunk};

pub struct ChangedCode {
    /// By the file's path under `Lib/`.
    files: BTreeMap<String, Vec<Hunk>>,
    /// Changed files of C, which no probe sees.
    native: Vec<String>,
    /// Both sides run on the same machine code.
    pub is_one_build: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Line {
    pub file: String,
    pub line: u32,
}

impl ChangedCode {
    /// `others` are further changed files, by their paths in a checkout.
    pub fn between(
        before: &Library,
        after: &Library,
        others: &[String],
        is_one_build: bool,
    ) -> Self {
        let changed = |file: String| {
            let sources = [before, after].map(|it| it.read(&file));
            if sources[0] == sources[1] {
                return None;
            }
            let [old, new] = sources.map(|source| Outline {
                modules: vec![Module::unparsed(&module_name(&file), &file, &source)],
                probes: Vec::new(),
            });
            Some((file, hunks::between(&new, &old))).filter(|it| !it.1.is_empty())
        };
        let is_native = |it: &&String| {
            let is_c = Path::new(it).extension().is_some_and(|it| it == "c" || it == "h");
            is_c && !is_no_code(it) && !it.starts_with("Doc/") && !it.starts_with("Tools/")
        };
        let native = others.iter().filter(is_native).cloned().collect();
        let files = after.names_beside(before).into_iter().filter_map(changed).collect();
        Self { files, native, is_one_build }
    }

    pub fn modules(&self) -> impl Iterator<Item = &str> {
        self.files.values().map(|it| &it[0].module_name[..])
    }

    /// By module: the lines that only the old side has, and those that only the new one has.
    pub fn lines(&self) -> [BTreeMap<String, Vec<u32>>; 2] {
        let sides: [fn(&Hunk) -> &[u32]; 2] = [|it| &it.removed, |it| &it.added];
        sides.map(|side| {
            let lines = |hunks: &Vec<Hunk>| hunks.iter().flat_map(side).copied().collect();
            self.files.values().map(|it| (it[0].module_name.clone(), lines(it))).collect()
        })
    }

    /// Each changed line, with whether it was reached. Lines that were only removed count as one.
    pub fn reached(&self, [old, new]: &[HashSet<Line>; 2]) -> Vec<(Line, bool)> {
        let mut lines = Vec::new();
        for (file, hunk) in
            self.files.iter().flat_map(|(file, all)| all.iter().map(move |it| (file, it)))
        {
            let at = |&line: &u32| Line { file: file.clone(), line };
            lines.extend(hunk.added.iter().map(|it| (at(it), new.contains(&at(it)))));
            if hunk.added.is_empty() {
                lines.push((
                    at(&hunk.place.line),
                    hunk.removed.iter().any(|it| old.contains(&at(it))),
                ));
            }
        }
        // Two builds are compared by what they do.
        let native = self.native.iter().filter(|_| self.is_one_build);
        lines.extend(native.map(|file| (Line { file: file.clone(), line: 0 }, false)));
        lines
    }
}
