//! Asks the third readers about a disagreement.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use stdfuzz_oracles::Symptom;
use stdfuzz_oracles::blame::{Party, Stance, shows};
use stdfuzz_targets::Case;

use crate::run::{Examination, Session, witness};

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
        if !symptom.is_disagreement() {
            let party =
                if symptom == Symptom::ReferenceFault { Party::Crate } else { Party::Cpython };
            return Ok(Self { party, witnesses });
        }
        let format = case.format();
        let (_, ordinary) = (format.reference.read)(format.plainest(), &case.call, Some(u64::MAX));
        // The programs are run with their default options.
        let is_comparable =
            !["ignore_zeros", "raw"].iter().any(|&it| case.call.options.contains_key(it));
        for it in format.witnesses {
            session.work += WITNESS_WORK;
            let heard = witness::hear(&session.lab, it, &[format.plainest(), &case.input.write()])?;
            // Another program of the same name would seem to refuse everything.
            let stance = match heard.as_deref() {
                Some([control, testimony]) if is_comparable && shows(control, &ordinary) => {
                    Stance::of(testimony, &examination.trial())
                }
                _ => Stance::Absent,
            };
            witnesses.insert(it.name.to_owned(), stance);
        }
        Ok(Self { party: Party::of(&witnesses.values().copied().collect::<Vec<_>>()), witnesses })
    }
}

impl Display for Blame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.party)?;
        self.witnesses.iter().try_for_each(|(name, stance)| write!(f, "; {name} {stance}"))
    }
}
