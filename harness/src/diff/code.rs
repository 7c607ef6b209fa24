//! The code in which the two sides differ. Comments, docstrings and tests are no difference.

use std::collections::{BTreeMap, HashSet};

use serde::Serialize;
use stdfuzz_case::{Module, Outline};

use crate::python::files::{has_extension, is_compiled, is_no_code, is_python, module_name};
use crate::python::library::Library;
use crate::run::hunks::{self, Hunk};

pub struct ChangedCode {
    /// By the file's path under `Lib/` or `site-packages/`.
    files: BTreeMap<String, Vec<Hunk>>,
    /// Changed files that no probe sees, such as those of C.
    unseen: Vec<String>,
    /// Both sides have the same machine code, and their packages the same data.
    pub is_one_build: bool,
    is_one_interpreter: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Line {
    pub file: String,
    pub line: u32,
}

impl ChangedCode {
    /// `others` are further changed files, by their paths in a checkout. An installed package counts
    /// if its top name `is_imported`.
    pub fn between(
        [before, after]: [&Library; 2],
        others: &[String],
        is_imported: &dyn Fn(&str) -> bool,
        is_one_interpreter: bool,
    ) -> Self {
        let changed = |file: String| {
            let sources = [before, after].map(|it| it.read(&file));
            if sources[0] == sources[1] {
                return None;
            }
            let [old, new] = sources.map(|source| Outline {
                modules: vec![Module::unparsed(&module_name(&file), &file, &source)],
                ..Outline::default()
            });
            Some((file, hunks::between(&new, &old))).filter(|it| !it.1.is_empty())
        };
        let is_about_packages = after.is_about_packages();
        let differs =
            |name: &str| after.has_lost(before, name) || before.read(name) != after.read(name);
        let is_unseen = |it: &&String| {
            let is_prose = has_extension(it, &["md", "rst", "txt"])
                || ["Doc/", "InternalDocs/", "Misc/", "Tools/", "."]
                    .iter()
                    .any(|top| it.starts_with(top));
            let is_outside = is_about_packages && after.name_in_a_package(it).is_none();
            // A module that was deleted is in no overlay, and a binary patch is not applied.
            let name = after.name_of(it).filter(|it| after.overlaid.contains_key(it));
            let is_compared = name.is_some_and(|it| is_python(&it) || differs(&it));
            !is_prose && !is_no_code(it) && (is_compiled(it) || !(is_outside || is_compared))
        };
        let unseen = others.iter().filter(is_unseen).cloned().collect();
        let (modules, data): (Vec<_>, Vec<_>) =
            after.names_beside(before, is_imported).into_iter().partition(|it| is_python(it));
        let files = modules.into_iter().filter_map(changed).collect();
        let is_one_build = is_one_interpreter && !data.iter().any(|it| differs(it));
        Self { files, unseen, is_one_build, is_one_interpreter }
    }

    pub fn is_empty(&self) -> bool {
        self.is_one_build && self.files.is_empty() && self.unseen.is_empty()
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

    pub fn unreached(&self, reached: &[HashSet<Line>; 2]) -> Vec<Line> {
        self.reached(reached).into_iter().filter(|it| !it.1).map(|it| it.0).collect()
    }

    /// Each changed line, with whether it was reached. The lines that a hunk removes count with its first.
    pub fn reached(&self, [old, new]: &[HashSet<Line>; 2]) -> Vec<(Line, bool)> {
        let mut lines = Vec::new();
        for (file, hunk) in
            self.files.iter().flat_map(|(file, all)| all.iter().map(move |it| (file, it)))
        {
            let at = |&line: &u32| Line { file: file.clone(), line };
            let has_old_run = hunk.removed.iter().all(|it| old.contains(&at(it)));
            let is_new_run = |line| hunk.added.is_empty() || new.contains(&at(line));
            lines.push((at(&hunk.place.line), has_old_run && is_new_run(&hunk.place.line)));
            lines.extend(hunk.added.iter().skip(1).map(|it| (at(it), is_new_run(it))));
        }
        // Two builds are compared by what they do.
        let unseen =
            self.unseen.iter().filter(|it| self.is_one_interpreter || it.starts_with("Lib/"));
        lines.extend(unseen.map(|file| (Line { file: file.clone(), line: 0 }, false)));
        lines
    }
}
