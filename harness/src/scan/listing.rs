//! Has the interpreter parse each file of a library, in the jail. None of them is imported.

use std::sync::Arc;

use anyhow::Result;
use stdfuzz_case::{Ending, Value, printable};
use stdfuzz_targets::{Source, Target};

use super::place::{Place, Verdict};
use crate::error::Stopped;
use crate::python::library::Library;
use crate::run::{Effort, Runtime, Session};
use crate::triage::baseline::Status;

const LARGEST_FILE: u64 = 4 << 20;

/// Those of the overlay, or else of the interpreter's own library, by file and line.
pub fn list(runtime: &Runtime, jobs: usize) -> Result<Vec<Place>> {
    let library = |it: &Runtime| Library::of(&it.interpreter, it.overlay.as_deref());
    let (new, old) = (library(runtime), runtime.baseline.as_deref().map(library));
    let stock = Arc::new(runtime.without_overlay());
    let lister = stock.load(Source::internal("places".into(), include_str!("places.py")))?;
    let names = new.own_names();
    let part = |job: usize| -> Result<Vec<Place>> {
        let (mut parser, mut places) = (Parser::start(&stock, &lister)?, Vec::new());
        for file in names.iter().skip(job).step_by(jobs) {
            let source = new.read_at_most(file, LARGEST_FILE);
            let mut found = parser.places(file, source.as_deref())?;
            if let Some(old) = &old {
                let before = old.read(file);
                let is_same = source.is_ok_and(|it| it == before);
                let before =
                    if is_same { found.clone() } else { parser.places(file, Ok(&before))? };
                set_statuses(&mut found, before);
            }
            places.extend(found);
        }
        Ok(places)
    };
    let parts = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..jobs).map(|job| scope.spawn(move || part(job))).collect();
        threads
            .into_iter()
            .map(|it| it.join().expect("it does not panic"))
            .collect::<Result<Vec<_>>>()
    })?;
    let mut places = parts.concat();
    places.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
    Ok(places)
}

/// By function and code, so that a place which has only moved is unchanged.
fn set_statuses(places: &mut [Place], mut before: Vec<Place>) {
    let is_unread = before.iter().any(|it| it.result == Verdict::AnalysisError);
    for place in places {
        let is_same = |it: &Place| (&it.function, &it.code) == (&place.function, &place.code);
        let earlier = before.iter().position(is_same).map(|at| before.remove(at));
        place.status = Some(match earlier {
            _ if is_unread || place.result == Verdict::AnalysisError => Status::AnalysisError,
            Some(_) => Status::Unchanged,
            None => Status::New,
        });
    }
}

struct Parser(Session);

impl Parser {
    fn start(runtime: &Arc<Runtime>, lister: &Arc<Target>) -> Result<Self> {
        Session::start(runtime, lister).map(Self)
    }

    fn places(&mut self, file: &str, source: Result<&[u8], &std::io::Error>) -> Result<Vec<Place>> {
        let unread = |why: String| Ok(vec![Place::unread(file, 0, why)]);
        let case = match source {
            Ok(source) => self.0.target.lift(source),
            Err(error) => return unread(error.to_string()),
        };
        let observation = match self.0.observe(&case, Effort::Full) {
            Err(error) if error.is::<Stopped>() => return unread("the time was up".into()),
            observation => observation?,
        };
        match (&observation.ending, &observation.value) {
            (Ending::Returned, Value::List(rows)) => {
                Ok(rows.iter().map(|it| place_of(file, it.items())).collect())
            }
            (Ending::Returned, _) => unread("it has too many places".into()),
            (ending, _) => unread(format!("the parser {}", ending.describe())),
        }
    }
}

fn place_of(file: &str, row: &[Value]) -> Place {
    let text = |at: usize| printable(row[at].as_bytes());
    let line = row[0].integer().unwrap_or(0) as u32;
    match text(2).parse() {
        Ok(kind) => Place::new(file, line, text(1), kind, text(3)),
        Err(_) => Place::unread(file, line, text(3)),
    }
}
