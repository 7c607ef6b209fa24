//! Whose fault a finding is. Third readers are asked about a disagreement.

use std::collections::{BTreeMap, HashSet};
use std::fmt::{self, Display};
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use stdfuzz_case::{Place, TARGET_MODULE, Value};
use stdfuzz_oracles::Symptom;
use stdfuzz_oracles::blame::{Party, Stance};
use stdfuzz_targets::Case;

use crate::run::{Examination, Prepared, Session, witness};

/// What asking one third reader costs, in steps.
const WITNESS_WORK: u64 = 15_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Blame {
    pub party: Party,
    /// By the third reader's name.
    pub witnesses: BTreeMap<String, Stance>,
}

impl Blame {
    pub(super) fn assign(
        session: &mut Session,
        case: &Case,
        symptom: Symptom,
        examination: &Examination,
    ) -> Result<Self> {
        let mut witnesses = BTreeMap::new();
        // Whether its writer or its reader is wrong, CPython must read what it has written.
        let is_its_own =
            symptom == Symptom::CpythonRefuses && examination.python.notes.written.is_some();
        if !symptom.is_disagreement() || is_its_own {
            let party =
                if symptom == Symptom::ReferenceFault { Party::Crate } else { Party::Cpython };
            return Ok(Self { party, witnesses });
        }
        let target = std::sync::Arc::clone(&session.target);
        let (plainest, reference) = (target.lift(target.seeds()[0]), target.reference(&case.call));
        let ordinary =
            session.ask_reference(&Prepared::quick(&plainest), &case.call)?.unwrap_or_default();
        // The programs are run with their default options.
        let is_comparable = reference
            .iter()
            .flat_map(|it| it.options)
            .all(|&it| !case.call.options.contains_key(it));
        let readers =
            examination.reference().filter(|_| is_comparable).map(|it| [&*examination.python, it]);
        let mut other_views = HashSet::new();
        for it in reference.iter().flat_map(|it| it.witnesses) {
            session.work += WITNESS_WORK;
            let heard = witness::ask(
                &session.runtime,
                it,
                &[&plainest.input.write(), examination.trial().input],
            )?;
            // Another program of the same name would seem to refuse everything.
            let stance = match (heard.as_deref(), readers) {
                (Some([control, reading]), Some(readers)) if control.shows(&ordinary.value) => {
                    let accepts = readers
                        .iter()
                        .all(|it| it.value == Value::None || reading.accepts(&it.value))
                        && reading.rows.is_some();
                    Stance::of(accepts, |it| reading.shows(it), readers)
                }
                _ => Stance::Absent,
            };
            let reading = heard.iter().flatten().last().filter(|_| stance == Stance::Apart);
            other_views.extend(reading.map(|it| (it.rows.as_ref().map(Vec::len), it.data)));
            witnesses.insert(it.name.to_owned(), stance);
        }
        let stances: Vec<_> = witnesses.values().copied().collect();
        Ok(Self { party: Party::of(&stances, other_views.len()), witnesses })
    }
}

pub(super) fn is_standard(session: &Session, module: &str) -> bool {
    session.runtime.interpreter.modules.iter().any(|it| module.split('.').next() == Some(it))
}

/// The file outside the standard library that a finding of a user's target lies in. If no suspect
/// names one, as with a native extension, it is that of the library in the title.
pub(super) fn tested_file<'a>(session: &'a Session, suspects: &[Place]) -> Option<&'a Path> {
    let ready = &session.ready;
    let is_foreign = |name: &str| name != TARGET_MODULE && !is_standard(session, name);
    let foreign = || ready.modules.iter().filter(|it| is_foreign(&it.module));
    let suspected =
        suspects.iter().find_map(|place| foreign().find(|it| it.path.ends_with(&place.file)));
    let named = || foreign().find(|it| it.module == session.target.manifest.library);
    let any = || foreign().find(|it| !session.target.manifest.is_the_references(&it.module));
    let origin = suspected.or_else(named).or_else(any);
    origin.filter(|_| !session.target.source.is_builtin).map(|it| &*it.path)
}

impl Display for Blame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.party)?;
        self.witnesses.iter().try_for_each(|(name, stance)| write!(f, "; {name} {stance}"))
    }
}
