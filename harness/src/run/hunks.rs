//! Where the code of two sides differs. Comments and docstrings are no difference.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::ops::Range;
use std::path::PathBuf;

use bstr::{BString, ByteSlice};
use similar::{Algorithm, DiffTag, capture_diff_slices};
use stdfuzz_case::{Manifest, Module, Outline, Place, arena};

/// The lines that a copy and its original share, in percent.
const LEAST_LIKENESS: usize = 60;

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
    let of = |(number, module): (usize, &Module)| {
        let other = theirs.modules.iter().find(|it| it.name == module.name)?;
        (other.lines != module.lines).then(|| of_module((number, module), other))
    };
    ours.modules.iter().enumerate().filter_map(of).flatten().collect()
}

/// Of each tested module that is a copy of one of the reference's, as in a fork or a vendored package.
pub fn against_the_reference(outline: &Outline, manifest: &Manifest) -> Vec<Hunk> {
    let (theirs, ours): (Vec<_>, Vec<_>) =
        outline.modules.iter().enumerate().partition(|it| manifest.is_the_references(&it.1.name));
    let theirs: Vec<_> = theirs.into_iter().map(|(_, it)| (it, distinct_lines(it))).collect();
    let of = |(number, module): (usize, &Module)| {
        let lines = LazyCell::new(|| distinct_lines(module));
        let likeness = |other: &HashSet<_>| {
            100 * lines.intersection(other).count() / lines.len().max(other.len()).max(1)
        };
        let (likeness, original) =
            theirs.iter().map(|it| (likeness(&it.1), it.0)).max_by_key(|it| it.0)?;
        (likeness >= LEAST_LIKENESS).then(|| of_module((number, module), original))
    };
    // To take back an import would only put the reference in the copy's place.
    let is_an_import = |it: &BString| {
        [&b"import "[..], b"from "].iter().any(|word| it.trim_ascii().starts_with(word))
    };
    let hunks = ours.into_iter().filter_map(of).flatten();
    hunks.filter(|it| !it.before.iter().any(is_an_import)).collect()
}

fn distinct_lines(module: &Module) -> HashSet<&BString> {
    numbered(module).1.into_iter().collect()
}

fn of_module((number, module): (usize, &Module), other: &Module) -> Vec<Hunk> {
    let ((old_numbers, old), (numbers, new)) = (numbered(other), numbered(module));
    let hunk = |(_, removed, added): (DiffTag, Range<usize>, Range<usize>)| {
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
        Hunk { place, key, added, removed, module_name, module: number, lines, before }
    };
    let changes = capture_diff_slices(Algorithm::Patience, &old, &new).into_iter();
    changes.map(|it| it.as_tag_tuple()).filter(|it| it.0 != DiffTag::Equal).map(hunk).collect()
}

impl Hunk {
    pub fn holds(&self, place: &Place) -> bool {
        place.file == self.place.file && self.lines.contains(&(place.line as usize - 1))
    }
}

/// The path of each module that has some of `hunks`, and its source without them. They are in order.
pub(super) fn reverted(hunks: &[&Hunk], outline: &Outline) -> Vec<(PathBuf, BString)> {
    let file = |hunks: &[&Hunk]| {
        let module = &outline.modules[hunks[0].module];
        let mut lines = module.lines.clone();
        for hunk in hunks.iter().rev() {
            lines.splice(hunk.lines.clone(), hunk.before.iter().cloned());
        }
        let path = module.path.strip_prefix(arena::LIBRARIES).unwrap_or(&module.path);
        (path.into(), bstr::join("\n", lines).into())
    };
    hunks.chunk_by(|a, b| a.module == b.module).map(file).collect()
}
