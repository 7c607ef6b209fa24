//! A broken invariant, and the signature by which two hits are the same one.

use stdfuzz_case::{Effect, Exception, Frame, Observation, Place, TARGET_MODULE, printable};

use crate::{Class, Oracle, Symptom, Trial};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hit {
    pub symptom: Symptom,
    /// What was observed, with nothing of the input: a path without its indices, an exception's
    /// type, a kind of effect.
    pub kind: String,
    /// Where the exception was raised, the loop turns or the effect was made.
    pub place: Option<Place>,
    /// The function that ran it, if the place is a regular expression.
    pub caller: Option<Box<Place>>,
    /// Many faults could give this signature, so its id needs the branch that tells the trigger
    /// from its controls.
    pub needs_branch: bool,
    /// How many of the run's branches came before the harm was done. A later one is no cause of it.
    pub branches_before: Option<usize>,
    /// What was seen, with the input's text escaped.
    pub detail: String,
    /// What a reproducer looks for besides the symptom: an exception's or an operation's name.
    pub observed: String,
    /// How large the excess is, where a reduction could whittle it down to the threshold.
    pub size: u64,
    /// It arose in a target for a package, and in no call of that package.
    pub is_the_targets: bool,
    /// Set when this hit is milder than its symptom usually is.
    pub ceiling: Option<Class>,
}

/// A function, and perhaps the regular expression in which it has spent its time.
pub type Busy = (Option<Place>, Option<Place>);

/// What one run tells of a hit's cause.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    pub symptom: Symptom,
    pub kind: String,
    /// A [`Place::key`], or nothing.
    pub place: String,
}

impl Signature {
    pub fn new(symptom: Symptom, kind: &str, place: Option<&Place>) -> Self {
        // One way out makes a file or a folder, or overwrites one, by whatever member takes it.
        let place = place.filter(|_| symptom.oracle() != Oracle::Boundary);
        let symptom = match symptom {
            Symptom::ChangedOutside => Symptom::CreatedOutside,
            // It is the same refusal, whichever reader accepts the input.
            Symptom::SelfRefusal => Symptom::CpythonRefuses,
            other => other,
        };
        Self { symptom, kind: kind.into(), place: place.map(Place::key).unwrap_or_default() }
    }
}

impl Hit {
    pub fn new(symptom: Symptom, detail: String) -> Self {
        let (kind, place, caller, branches_before, observed, size, ceiling) = Default::default();
        let needs_branch = true;
        Self {
            symptom,
            kind,
            place,
            caller,
            needs_branch,
            branches_before,
            detail,
            observed,
            size,
            is_the_targets: false,
            ceiling,
        }
    }

    pub fn signature(&self) -> Signature {
        Signature::new(self.symptom, &self.kind, self.place.as_ref())
    }

    /// The same but for the place, which other code or another call may name otherwise.
    pub fn is_like(&self, other: &Self) -> bool {
        (self.symptom, &self.kind) == (other.symptom, &other.kind)
    }

    /// A key that the input holds too is left out of a difference's kind. This says whether it is
    /// `earlier` again, on an input that has lost such a word.
    pub fn names_more_of(&self, earlier: &Self) -> bool {
        let named = |it: &Self| it.kind.split_once(" at ").map_or(0, |it| it.1.len());
        let is_a_path = self.symptom.oracle() == Oracle::Differential && !self.symptom.is_refusal();
        is_a_path && self.observed == earlier.observed && named(self) > named(earlier)
    }

    /// Whether it is an escape, of which the effects tell how it came about.
    pub fn is_explained_by_effects(&self) -> bool {
        self.symptom.oracle() == Oracle::Boundary && !self.kind.is_empty()
    }

    pub fn class(&self) -> Class {
        self.ceiling.unwrap_or(self.symptom.class())
    }

    /// The first of each kind that the target itself reported for this oracle.
    pub(crate) fn breaches(python: &Observation, oracle: Oracle) -> Vec<Self> {
        let mut hits: Vec<Self> = Vec::new();
        for breach in &python.notes.breaches {
            let symptom = breach.symptom.parse().unwrap_or(Symptom::BrokenPromise);
            if symptom.oracle() == oracle && hits.iter().all(|it| it.symptom != symptom) {
                let kind = printable(&breach.cause);
                hits.push(Self {
                    needs_branch: kind.is_empty() || symptom == Symptom::WindowsEscape,
                    ceiling: breach.is_mild.then_some(Class::Hardening),
                    ..Self::new(symptom, stdfuzz_case::prose(&breach.detail)).of(&kind).about(kind)
                });
            }
        }
        hits
    }

    pub(crate) fn of(self, kind: impl Into<String>) -> Self {
        Self { kind: kind.into(), ..self }
    }

    /// For a place that names the cause.
    pub fn at(self, place: Option<Place>) -> Self {
        Self { needs_branch: place.is_none(), place, caller: None, ..self }
    }

    /// For time that `function` has spent, perhaps in one `pattern`.
    pub fn busy_in(self, (function, pattern): Busy) -> Self {
        match pattern {
            Some(_) => Self { caller: function.map(Box::new), ..self.at(pattern) },
            None => self.at(function),
        }
    }

    /// Whether a larger budget may clear it.
    pub fn is_a_suspicion(&self) -> bool {
        self.symptom == Symptom::Hang || self.observed == "RecursionError"
    }

    /// For a place at which many causes end.
    pub(crate) fn ending_at(self, place: Option<Place>) -> Self {
        Self { place, needs_branch: true, ..self }
    }

    /// The type and the place of an exception. Only its words tell what C code objected to.
    pub(crate) fn raising(self, exception: &Exception, trial: &Trial) -> Self {
        let (kind, chain) = (printable(&exception.kind), &exception.chain);
        if kind == "RecursionError" {
            return self.of(kind).at(trial.place_of(chain).map(Place::without_code));
        }
        // A failed lookup is its caller's fault, as it is with a built-in object.
        let is_a_lookup = |it: &Frame| match &*it.function {
            "__getattr__" | "__getattribute__" => kind == "AttributeError",
            "__getitem__" | "__missing__" => kind == "KeyError" || kind == "IndexError",
            _ => false,
        };
        // And to call a helper that always raises is to raise.
        let is_the_callers = |it: &[Frame; 2]| is_a_lookup(&it[1]) || trial.outline.only_raises(it);
        let callers = chain.array_windows().rposition(|it| !is_the_callers(it)).map(|it| it + 1);
        let place = trial.place_of(callers.map_or(chain, |it| &chain[..=it]));
        let is_unseen =
            !trial.manifest.packages.is_empty() && !trial.outline.ends_at_a_raise(chain);
        // Each message of a reference is a check of its own that the tested code lacks.
        let is_called_directly = self.symptom == Symptom::ReferenceRefuses
            || chain.last().is_some_and(|it| it.module == TARGET_MODULE);
        let words = match place {
            None => exception.gist(trial.input),
            _ if (is_unseen && is_called_directly) || (trial.is_all_in_c() && chain.len() == 1) => {
                exception.opening(trial.input)
            }
            _ => Vec::new(),
        };
        let kind = match words.join(" ") {
            words if place.is_none() && exception.kind == "error" => words,
            words if !words.is_empty() => format!("{kind} ({words})"),
            _ => kind,
        };
        self.of(kind).at(place)
    }

    pub(crate) fn done_by(self, effect: &Effect) -> Self {
        Self { branches_before: Some(effect.branches), ..self }
    }

    pub(crate) fn about(self, observed: impl Into<String>) -> Self {
        Self { observed: observed.into(), ..self }
    }
}
