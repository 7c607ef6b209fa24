//! What a target tells stdfuzz, through audit events whose names start with `stdfuzz.`.

use std::cell::RefCell;

use bstr::BString;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use pythonize::depythonize;
use stdfuzz_case::{Action, Breach, Notes};

/// A loop must not fill the memory with them.
const MOST: usize = 1024;

thread_local! {
    static NOTES: RefCell<Notes> = RefCell::default();
    /// An event's name, and the start of the paths for which it is refused.
    static REFUSED: RefCell<Option<(String, String)>> = const { RefCell::new(None) };
}

pub fn add(kind: &str, arguments: &Bound<'_, PyTuple>) -> PyResult<()> {
    fn push<T>(list: fn(&mut Notes) -> &mut Vec<T>, note: T) {
        NOTES.with_borrow_mut(|notes| {
            Some(list(notes)).filter(|it| it.len() < MOST).map(|it| it.push(note))
        });
    }
    let text = |at| arguments.get_item(at)?.extract::<String>();
    match kind {
        "breach" => {
            let is_mild = arguments.get_item(3).map_or(Ok(false), |it| it.is_truthy())?;
            push(
                |it| &mut it.breaches,
                Breach { symptom: text(0)?, cause: text(1)?, detail: text(2)?, is_mild },
            );
        }
        "fact" => push(|it| &mut it.facts, text(0)?),
        "gap" => push(|it| &mut it.gaps, text(0)?),
        "imported" => push(|it| &mut it.imports, depythonize(arguments)?),
        "sent" => push(|it| &mut it.sent, depythonize::<(_, _, _, _, _)>(arguments).map(sent)?),
        "written" => {
            let written = arguments.get_item(0)?.extract::<&[u8]>()?.into();
            NOTES.with_borrow_mut(|notes| notes.written = Some(written));
        }
        "promises" => {
            let promises = depythonize(arguments)?;
            NOTES.with_borrow_mut(|notes| notes.promises = Some(promises));
        }
        "filtered" => {
            stdfuzz_jail::record(Action::Filtered {
                accepted: arguments.get_item(0)?.is_truthy()?,
            });
        }
        "refuse" => REFUSED.set(Some((text(0)?, text(1)?))),
        _ => return Err(PyValueError::new_err(format!("there is no note stdfuzz.{kind}"))),
    }
    Ok(())
}

fn sent(
    (route, syntax, data, usual, is_raw): (String, String, BString, BString, bool),
) -> stdfuzz_case::Sent {
    stdfuzz_case::Sent { route, syntax, data, usual, is_raw }
}

pub fn is_refused(event: &str, paths: &[BString]) -> bool {
    REFUSED.with_borrow(|refused| {
        let mut starts = refused.iter().filter(|it| it.0 == event);
        starts.any(|(_, start)| paths.iter().any(|path| path.starts_with(start.as_bytes())))
    })
}

/// Ends a call's notes, and its refusals.
pub fn take() -> Notes {
    REFUSED.take();
    NOTES.take()
}
