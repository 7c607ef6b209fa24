//! Where the code of two sides differs. Comments and docstrings are no difference.

use std::ops::Range;
use std::path::PathBuf;

use bstr::{BString, ByteSlice};
use similar::{Algorithm, DiffTag, capture_diff_slices};
use stdfuzz_case::{Module, Outline, Place, arena};

/// A run of lines that were added, removed or replaced.
#[derive(Clone, Debug)]
pub struct Hunk {
    /// Its first line, or the one before what was removed.
    pub place: Place,
    /// Its module, the line before it and its code, with no line numbers.
    pub key: String,
    /// The numbers of its lines that hold code: those that it adds, and those that it removes.
    pub added: Vec<u32>,
    pub removed: Vec<u32>,
    pub module_name: String,
    module: usize,
    /// Counted from 0.
    lines: Range<usize>,
    before: Vec<BString>,
}

/// Each line that has code, with its number from 0.
fn numbered(module: &Module) -> (Vec<usize>, Vec<&BString>) {
    module.code().iter().enumerate().filter(|it| !it.1.trim_ascii().is_empty()).unzip()
}

/// Of the modules that both sides have.
pub fn between(ours: &Outline, theirs: &Outline) -> Vec<Hunk> {
    let mut hunks = Vec::new();
    for (number, module) in ours.modules.iter().enumerate() {
        let other = theirs.modules.iter().find(|it| it.name == module.name);
        let Some(other) = other.filter(|it| it.lines != module.lines) else { continue };
        let ((old_numbers, old), (numbers, new)) = (numbered(other), numbered(module));
        for change in capture_diff_slices(Algorithm::Patience, &old, &new) {
            let (tag, removed, added) = change.as_tag_tuple();
            if tag == DiffTag::Equal {
                continue;
            }
            let after_the_last = numbers[..added.start].last().map_or(0, |it| it + 1);
            let lines = match numbers[added.clone()] {
                [] => after_the_last..after_the_last,
                ref all => all[0]..all[all.len() - 1] + 1,
            };
            let place = module.place((lines.start + usize::from(!lines.is_empty())).max(1) as u32);
            let [before, after] = [&old[removed.clone()], &new[added.clone()]]
                .map(|it| bstr::join("\n", it).replace(" ", ""));
            let context = module.place(after_the_last.max(1) as u32).key();
            let key =
                format!("{}\n{context}\n{}\n\n{}", module.name, before.as_bstr(), after.as_bstr());
            let before = old[removed.clone()].iter().map(|&it| it.clone()).collect();
            let [added, removed] = [&numbers[added], &old_numbers[removed]]
                .map(|all| all.iter().map(|&it| it as u32 + 1).collect());
            let module_name = module.name.clone();
            hunks.push(Hunk {
                place,
                key,
                added,
                removed,
                module_name,
                module: number,
                lines,
                before,
            });
        }
    }
    hunks
}

impl Hunk {
    pub fn holds(&self, place: &Place) -> bool {
        place.file == self.place.file && self.lines.contains(&(place.line as usize - 1))
    }

    /// The path of its module, and the source of that without it.
    pub(super) fn reverted(&self, outline: &Outline) -> (PathBuf, BString) {
        let module = &outline.modules[self.module];
        let mut lines = module.lines.clone();
        lines.splice(self.lines.clone(), self.before.iter().cloned());
        let path = module.path.strip_prefix(arena::LIBRARIES).unwrap_or(&module.path);
        (path.into(), bstr::join("\n", lines).into())
    }
}
