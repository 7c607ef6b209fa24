//! Where the code of two sides differs. Comments and docstrings are no difference.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::ops::Range;
use std::path::PathBuf;

use bstr::{BString, ByteSlice};
use similar::{Algorithm, DiffTag, capture_diff_slices};
use stdfuzz_case::{Manifest, Module, Outline, Place, arena, as_code};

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
    /// `place` with its statement. If that is only the line before a removal, a comment says so.
    pub fn shown(&self, place: &Place, outline: &Outline) -> Place {
        let mut shown = outline.line(place);
        if self.added.is_empty() && *place == self.place {
            let removed = as_code(self.before[0].trim_ascii());
            shown.code = format!("{}  # removed after this: {removed}", shown.code);
        }
        shown
    }

    pub fn holds(&self, place: &Place) -> bool {
        place.file == self.place.file && self.lines.contains(&(place.line as usize - 1))
    }
}

/// The probes at the start of each function that holds one of `hunks`, or uses a name that one defines.
pub fn entrances(hunks: &[Hunk], outline: &Outline) -> HashSet<u16> {
    let mut starts = HashSet::new();
    for Hunk { module: number, place, lines, .. } in hunks {
        let (module, first) = (&outline.modules[*number], place.line);
        let (code, last) = (module.code(), first.max(lines.end as u32));
        let assigned =
            code.iter().take(first as usize).rev().find_map(|it| it.split_once_str(" = "));
        let name = assigned.filter(|_| place.function == Place::TOP).map(|it| it.0.trim_ascii());
        let is_changed = |&&(_, from, to): &&(String, u32, u32)| {
            let body = &code[from as usize - 1..to as usize];
            let uses = |name| body.iter().any(|it| it.contains_str(name));
            (from <= last && first <= to) || name.is_some_and(uses)
        };
        starts.extend(module.functions.iter().filter(is_changed).map(|it| (*number, it.1)));
    }
    let probes = (0..=u16::MAX).zip(&outline.probes);
    probes
        .filter(|(_, it)| it.2.is_empty() && starts.contains(&(it.0, it.1)))
        .map(|it| it.0)
        .collect()
}

/// The probes of the first line of each of `hunks`, or else of the innermost block that holds it.
pub fn nearest_branches(hunks: &[Hunk], outline: &Outline) -> HashSet<u16> {
    let of = |Hunk { module: number, place, added, before, .. }: &Hunk| {
        let probes = |line: u32, arms: &[&str]| {
            let all = (0..=u16::MAX).zip(&outline.probes);
            let all =
                all.filter(|(_, it)| (it.0, it.1) == (*number, line) && arms.contains(&&*it.2));
            all.map(|it| it.0).collect::<Vec<_>>()
        };
        let module = &outline.modules[*number];
        // The line before a removal may lie in a block of its own.
        let first = added.first().map_or_else(|| &before[0], |&it| &module.lines[it as usize - 1]);
        let blocks = module.blocks_around(place.line, first.find_not_byteset(" \t")?).into_iter();
        let own = added.first().map(|&it| probes(it, Outline::ENTERED));
        let around = blocks.map(|(line, arms)| probes(line, arms));
        own.into_iter().chain(around).find(|it| !it.is_empty())
    };
    hunks.iter().filter_map(of).flatten().collect()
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const SOURCE: &str = "MOST = 9\ndef a():\n    return 1\ndef b():\n    return MOST";

    fn outline(source: &str) -> Outline {
        let lines: Vec<_> = source.lines().collect();
        let functions = json!([["a", 2, 3], ["b", 4, 5]]);
        let module =
            json!({"name": "m", "file": "", "path": "", "lines": lines, "functions": functions});
        let probes = json!([[0, 2, ""], [0, 2, "taken"], [0, 4, ""]]);
        serde_json::from_value(json!({"modules": [module], "probes": probes})).unwrap()
    }

    #[test]
    fn a_changed_line_is_behind_the_arm_of_its_innermost_branch() {
        let source =
            "def a():\n  if B and (\n    C\n  ):\n    with c:\n      D\n  else:\n    E\n  F";
        let of = |source: &str| Outline {
            modules: vec![Module::unparsed("m", "", source.as_bytes())],
            probes: [(1, ""), (2, "taken"), (2, "not taken")]
                .map(|it| (0, it.0, it.1.into()))
                .into(),
            ..Outline::default()
        };
        let both = &[1, 2][..];
        for (old, probes) in [("B", both), ("C", both), ("D", &[1]), ("E", &[2]), ("F", &[0])] {
            let patched = of(&source.replace(old, "g"));
            let found = nearest_branches(&between(&patched, &of(source)), &patched);
            assert_eq!(found, probes.iter().copied().collect(), "{old}");
        }
        let shorter = of(&source.replace("\n  F", ""));
        assert_eq!(nearest_branches(&between(&shorter, &of(source)), &shorter), [0].into());
    }

    #[test]
    fn a_patch_is_entered_by_the_function_that_holds_it_or_uses_its_constant() {
        for (old, new, probe) in [("return 1", "return 2", 0), ("= 9", "= 8", 2)] {
            let patched = outline(&SOURCE.replace(old, new));
            assert_eq!(entrances(&between(&patched, &outline(SOURCE)), &patched), [probe].into());
        }
    }
}
