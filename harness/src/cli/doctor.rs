//! `stdfuzz doctor`

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use anyhow::Result;
use serde::Serialize;
use stdfuzz_case::protocol::JailKind;
use strum::VariantArray;

use super::args::{Common, Doctor};
use super::exit::Status;
use super::sessions::Sessions;
use crate::clock::Clock;
use crate::report::Context;
use crate::run::selftest::{self, Check, Outcome};
use crate::run::try_jail;
use crate::terminal::is_verbose;

#[derive(Serialize)]
struct Diagnosis {
    schema: u32,
    ok: bool,
    #[serde(skip)]
    interpreter: String,
    jails: Vec<Jail>,
    /// By target.
    self_test: BTreeMap<String, Vec<Check>>,
    #[serde(flatten)]
    context: Context,
}

#[derive(Serialize)]
struct Jail {
    kind: JailKind,
    unavailable_because: Option<String>,
}

impl Display for Diagnosis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Interpreter: {}", self.interpreter)?;
        writeln!(f, "C coverage: {}\nJails:", self.context.describe_c_coverage())?;
        for jail in &self.jails {
            let state = match &jail.unavailable_because {
                Some(reason) => {
                    format!("not available: {reason}")
                }
                None if jail.kind == self.context.jail => "in use".into(),
                None => "available".into(),
            };
            writeln!(f, "  {:<10} {state}", jail.kind)?;
        }
        let all = self.self_test.values().flatten();
        let passed = all.clone().filter(|it| it.outcome == Outcome::Passed).count();
        let (checks, targets) = (all.count(), self.self_test.len());
        writeln!(
            f,
            "Self-test: {passed} of {checks} planted faults are seen, on {targets} target(s)"
        )?;
        for (target, checks) in &self.self_test {
            if !is_verbose() && checks.iter().all(|it| it.outcome == Outcome::Unavailable) {
                writeln!(f, "  {target}: {}", Outcome::Unavailable)?;
                continue;
            }
            for check in checks.iter().filter(|it| is_verbose() || it.outcome != Outcome::Passed) {
                writeln!(
                    f,
                    "  {target:<12} {:<13} {:<19} {}",
                    check.oracle,
                    check.fault.replace('_', " "),
                    check.outcome
                )?;
            }
        }
        self.context.advice.iter().try_for_each(|it| writeln!(f, "Notice: {it}"))?;
        writeln!(
            f,
            "{}",
            if self.ok { "Ready to fuzz." } else { "Not ready: an oracle failed its self-test." }
        )
    }
}

pub fn run(args: &Doctor, common: &Common, clock: &Clock) -> Result<Status> {
    let mut sessions = Sessions::open(common, clock, &args.targets)?;
    let jail = |&kind| Jail {
        kind,
        unavailable_because: try_jail(kind, clock).err().map(|error| format!("{error:#}")),
    };
    let jails = JailKind::VARIANTS.iter().map(jail).collect();
    let mut self_test = BTreeMap::new();
    for target in sessions.targets.clone() {
        if !self_test.contains_key(target.family()) {
            self_test
                .insert(target.family().to_owned(), selftest::run(sessions.get(target.name())?)?);
        }
    }
    let ok = !self_test.values().flatten().any(Check::has_failed);
    let interpreter = sessions.runtime.interpreter.describe();
    common.print(&Diagnosis {
        schema: 1,
        ok,
        interpreter,
        jails,
        self_test,
        context: sessions.context,
    })?;
    Ok(Status::done_if(ok))
}
