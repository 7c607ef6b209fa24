//! `stdfuzz python`

use std::fmt::{self, Display};

use anyhow::Result;
use serde::Serialize;

use super::args::{Common, Python};
use super::exit::Status;
use crate::error::shown;
use crate::python::installed::{self, Installed};

#[derive(Serialize)]
struct Listing {
    schema: u32,
    pythons: Vec<Installed>,
}

impl Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.pythons.is_empty() {
            writeln!(
                f,
                "No release from 3.10 on is installed; try `stdfuzz python install 3.13`."
            )?;
        }
        self.pythons.iter().try_for_each(|it| {
            writeln!(f, "{:<9}{}", it.version.to_string(), shown(&it.executable))
        })
    }
}

pub fn run(action: &Python, common: &Common) -> Result<Status> {
    let pythons = match action {
        Python::List => installed::list(),
        Python::Install { versions } => {
            versions.iter().map(|it| installed::install(it)).collect::<Result<_>>()?
        }
    };
    common.print(&Listing { schema: 1, pythons })?;
    Ok(Status::Done)
}
