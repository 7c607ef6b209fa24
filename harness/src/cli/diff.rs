//! `stdfuzz diff`

use std::io::stdout;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use stdfuzz_targets::Target;
use stdfuzz_targets::builtin::{BUILTINS, Builtin, family_of};

use super::args::{Common, Diff};
use super::campaign::{DEFAULT_TIME, seed_or_random, time_limit};
use super::common::print;
use super::exit::Status;
use super::selection::{self, Named};
use crate::clock::Clock;
use crate::diff::{self, ChangedCode, Plan, Review};
use crate::engine::MemoryPlan;
use crate::error::{shown, usage};
use crate::out::{Area, Out};
use crate::public_log;
use crate::python::library::{DELETED, Library};
use crate::python::{checkout, patch};
use crate::run::Runtime;
use crate::terminal::say;

pub fn run(args: &Diff, common: &Common, clock: &Clock) -> Result<Status> {
    let meant = args.meant.as_deref().map(read_text).transpose()?.unwrap_or_default();
    let memory = MemoryPlan::for_this_machine(None, args.jobs.map(usize::from))?;
    let completed = completed(args, common)?;
    let (runtime, others) = open_sides(args, &completed, clock)?;
    let baseline = runtime.baseline.as_ref().expect("there are two sides");
    let named = selection::load(&args.targets, baseline)?.into_iter();
    let mut targets: Vec<_> =
        named.map(|it| diff::keeping_results(baseline, it)).collect::<Result<_>>()?;
    let code = changed_code([baseline, &runtime], &others, &targets)?;
    if code.is_empty() && completed.revision() == Some("HEAD") {
        say!("note: no module differs from HEAD; for a branch, give --baseline-stdlib git:REV");
    }
    let is_by_the_code = args.targets.is_empty() && code.is_one_build;
    if args.targets.is_empty() {
        targets = selection::load(&[Named::Builtins(builtins_for(&code))], baseline)?;
        targets.retain(|it| {
            !is_by_the_code || code.modules().any(|module| it.manifest.imports(module))
        });
    }
    clock.set_limit(time_limit(args.time, args.runs, DEFAULT_TIME));
    let out = Out::create(&args.out, &[Area::Reports])?;
    let seed = seed_or_random(args.seed);
    let plan =
        Plan { targets, code, may_guess: is_by_the_code, memory, runs: args.runs, seed, out };
    let mut review = diff::run(&runtime, &plan)?;
    review.mark_as_meant(&meant);
    show(&review, args, common)?;
    Ok(match () {
        () if review.has_unmeant_change() => Status::Finding,
        () => Status::done_if(review.is_complete()),
    })
}

fn read_text(file: &Path) -> Result<String> {
    let bytes = std::fs::read(file).map_err(|error| usage!("--meant {}: {error}", shown(file)))?;
    // Ids are ASCII, so this reads them from UTF-16 too.
    Ok(String::from_utf8_lossy(&bytes).replace('\0', ""))
}

/// With what a checkout stands for.
fn completed(args: &Diff, given: &Common) -> Result<Common> {
    let mut common = given.clone();
    let is_alone = given.baseline.is_none() && given.baseline_stdlib.is_none();
    let top = checkout::around(given.stdlib.as_deref().unwrap_or(Path::new(".")));
    if given.stdlib.is_none() && (is_alone || given.revision().is_some()) {
        common.stdlib = top.as_ref().map(|it| it.join("Lib"));
    }
    if common.stdlib.is_some() && given.python == Path::new("python3") {
        common.python = top.as_deref().and_then(checkout::interpreter).unwrap_or(common.python);
    }
    if is_alone && args.patch.is_none() {
        let Some(stdlib) = &common.stdlib else {
            return Err(usage!(
                "there is nothing to compare: run it in a CPython checkout, or give --patch, --baseline, or a package's folder as --stdlib"
            ));
        };
        common.baseline_stdlib = checkout::has_a_head(stdlib).then(|| PathBuf::from("git:HEAD"));
    }
    Ok(common)
}

fn library(runtime: &Runtime) -> Library {
    Library::of(&runtime.interpreter, runtime.overlay.as_deref())
}

/// The new side with its baseline, and the paths of the files that a patch or git says have changed.
fn open_sides(args: &Diff, common: &Common, clock: &Clock) -> Result<(Arc<Runtime>, Vec<String>)> {
    let mut after = common.open_side(clock)?;
    let (before, others) = if let Some(file) = &args.patch {
        let mut before = after.without_overlay();
        let (folder, others) = patch::apply(file, &library(&after))?;
        before.overlay = after.overlay.replace(folder.path().canonicalize()?);
        after.overlay_copy = Some(folder);
        (before, others)
    } else {
        let changed = after.overlay.as_ref().zip(common.revision());
        let changed = changed.map(|(place, revision)| checkout::changed_files(place, revision));
        let (changed, before) = (changed.transpose()?, common.open_baseline(&after)?);
        if changed.is_some() {
            let left_over = library(&after).left_over_from(&library(&before));
            after.replaced = left_over.into_iter().map(|it| (it, DELETED.into())).collect();
        }
        (before, changed.unwrap_or_default())
    };
    let with = |it: Option<&Path>| it.map(|it| format!(" with {}", shown(it))).unwrap_or_default();
    let old = if args.patch.is_some() { &common.stdlib } else { &common.baseline_stdlib };
    say!("old: {}{}", before.interpreter.describe(), with(old.as_deref()));
    say!(
        "new: {}{}",
        after.interpreter.describe(),
        with(args.patch.as_deref().or(common.stdlib.as_deref()))
    );
    after.baseline = Some(Arc::new(before));
    Ok((Arc::new(after), others))
}

/// Each side learns its own changed lines. Installed packages count if one of `targets` imports them.
fn changed_code(
    sides @ [before, after]: [&Runtime; 2],
    others: &[String],
    targets: &[Arc<Target>],
) -> Result<ChangedCode> {
    let is_one_interpreter = before.interpreter.executable == after.interpreter.executable
        || before.machine_code() == after.machine_code();
    let own: Vec<_> = targets.iter().filter(|it| !it.source.is_builtin).collect();
    let is_imported = |top: &str| own.iter().any(|it| it.manifest.imports(top));
    let libraries = sides.map(library);
    let changed = |is_imported: &dyn Fn(&str) -> bool| {
        ChangedCode::between(libraries.each_ref(), others, is_imported, is_one_interpreter)
    };
    let code = changed(&is_imported);
    if own.is_empty() && code.is_empty() && !changed(&|_| true).is_empty() {
        return Err(usage!(
            "the two sides differ only in their installed packages; name a target file that calls them, such as `stdfuzz init` writes"
        ));
    }
    for (side, lines) in sides.into_iter().zip(code.lines()) {
        side.changed.get_or_init(|| lines);
    }
    Ok(code)
}

/// Those that name a changed module. If one is named by none, any may import it.
fn builtins_for(code: &ChangedCode) -> Vec<&'static str> {
    let names = |it: &Builtin, module: &str| {
        let top = module.split('.').next().unwrap_or_default();
        let words = [format!("\"{module}\""), format!("\"{module}:"), format!("\"{top}\"")];
        let source = it.source();
        words.iter().any(|word| bstr::ByteSlice::contains_str(&source.files[0].1[..], word))
    };
    let all = || BUILTINS.iter().filter(|it| family_of(it.name) == it.name);
    let is_known =
        code.is_one_build && code.modules().all(|module| all().any(|it| names(it, module)));
    all()
        .filter(|it| !is_known || code.modules().any(|module| names(it, module)))
        .map(|it| it.name)
        .collect()
}

fn show(review: &Review, args: &Diff, common: &Common) -> Result<()> {
    if args.markdown {
        // A job's summary is a file, and as public as its log.
        print(review.markdown(public_log::is_public_job()))
    } else if common.json || !public_log::reaches(stdout()) {
        common.print(review)
    } else {
        print(review.text(true))
    }
}
