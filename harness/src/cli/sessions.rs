//! One session for each target, started when it is first needed.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use stdfuzz_targets::Target;

use super::args::Common;
use super::selection::{self, Named};
use crate::clock::Clock;
use crate::report::Context;
use crate::run::{Runtime, Session};

pub struct Sessions {
    pub runtime: Arc<Runtime>,
    pub context: Context,
    /// Those that the user named.
    pub targets: Vec<Arc<Target>>,
    started: HashMap<String, Session>,
}

impl Sessions {
    pub fn open<'a>(
        common: &Common,
        clock: &Clock,
        named: impl IntoIterator<Item = &'a Named>,
    ) -> Result<Self> {
        let runtime = common.open_runtime(clock)?;
        let targets = selection::load(named, &runtime)?;
        Ok(Self { context: Context::announce(&runtime), runtime, targets, started: HashMap::new() })
    }

    pub fn get(&mut self, name: &str) -> Result<&mut Session> {
        Ok(match self.started.entry(name.into()) {
            Entry::Occupied(session) => session.into_mut(),
            Entry::Vacant(place) => {
                let target = self.runtime.target(name)?.context("its target was not named")?;
                let session = place.insert(Session::start(&self.runtime, &target)?);
                self.context.introduce(session);
                session
            }
        })
    }
}
