//! Runs the tests. One that this machine cannot run is reported as ignored, which the built-in
//! runner can decide only when compiling. With `--include-ignored` it fails.

use std::cell::{Cell, RefCell};
use std::panic::{catch_unwind, resume_unwind};
use std::process::ExitCode;

use libtest_mimic::{Arguments, Completion, Failed, Trial};

pub struct Test(pub &'static str, pub fn());

inventory::collect!(Test);

thread_local! {
    static LACKS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
    static IS_ABANDONED: Cell<bool> = const { Cell::new(false) };
}

/// The rest of the test still runs and may fail, but it cannot pass.
pub fn skip_part(why: &str) {
    LACKS.with_borrow_mut(|lacks| lacks.push(why.into()));
}

pub fn skip(why: &str) -> ! {
    skip_part(why);
    IS_ABANDONED.set(true);
    resume_unwind(Box::new(()))
}

fn outcome(test: fn(), must_run: bool) -> Result<Completion, Failed> {
    let result = catch_unwind(test);
    let (lacks, is_abandoned) = (LACKS.take().join("; "), IS_ABANDONED.take());
    match result {
        Err(panic) if !is_abandoned => resume_unwind(panic),
        _ if lacks.is_empty() => Ok(Completion::Completed),
        _ if must_run => Err(format!("not run: {lacks}").into()),
        _ => Ok(Completion::ignored_with(lacks)),
    }
}

pub fn main() -> ExitCode {
    let arguments = Arguments::from_args();
    // That of an earlier build would only pile up.
    let _ = std::fs::remove_dir_all(crate::common::CACHE);
    let must_run = arguments.include_ignored;
    let trial = |&Test(path, test): &Test| {
        Trial::ignorable_test(path.trim_start_matches("suite::"), move || outcome(test, must_run))
    };
    let mut trials: Vec<_> = inventory::iter::<Test>().map(trial).collect();
    trials.sort_by(|a, b| a.name().cmp(b.name()));
    libtest_mimic::run(&arguments, trials).exit_code()
}

#[test]
fn a_test_that_did_not_run_never_passes() {
    for test in [|| skip("it lacks something"), || skip_part("it lacks something")] {
        assert!(matches!(outcome(test, false), Ok(Completion::Ignored { .. })));
        assert!(outcome(test, true).is_err());
    }
    assert!(matches!(outcome(|| (), true), Ok(Completion::Completed)));
}
