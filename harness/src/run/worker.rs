//! CPython in its jail, replaced whenever it fails.

use std::mem::discriminant;
use std::sync::Arc;

use anyhow::Result;
use stdfuzz_case::protocol::{Mode, Ready, Request};
use stdfuzz_case::{Ending, Observation};
use stdfuzz_targets::Target;

use super::Runtime;
use super::process::{Answer, Killed, Patience, Process, outlast_kills};

pub struct Worker {
    runtime: Arc<Runtime>,
    target: Arc<Target>,
    mode: Mode,
    process: Option<Process>,
}

impl Worker {
    /// It starts when it is first needed.
    pub fn new(runtime: &Arc<Runtime>, target: &Arc<Target>, mode: Mode) -> Self {
        Self { runtime: Arc::clone(runtime), target: Arc::clone(target), mode, process: None }
    }

    pub fn start(&mut self) -> Result<Ready> {
        let (process, ready) =
            outlast_kills(|| self.runtime.start_worker(&self.target, self.mode))?;
        self.process = Some(process);
        Ok(ready)
    }

    pub fn run(&mut self, request: &Request) -> Result<Observation> {
        Ok(match self.ask(std::slice::from_ref(request))? {
            Ok(mut observations) => observations.remove(0),
            Err(ending) => Observation::ended(ending),
        })
    }

    /// One observation for each request.
    pub fn run_all(&mut self, requests: &[Request]) -> Result<Vec<Observation>> {
        let mut all = Vec::with_capacity(requests.len());
        while let left @ [_, ..] = &requests[all.len()..] {
            match self.ask(left)? {
                Ok(observations) => all.extend(observations),
                Err(ending) => all.extend(find_the_fatal(left, ending, |it| self.run(it))?),
            }
        }
        Ok(all)
    }

    fn ask(&mut self, requests: &[Request]) -> Result<Answer<Vec<Observation>>> {
        outlast_kills(|| self.ask_once(requests)).or_else(|error| {
            let Killed(how) = error.downcast()?;
            Ok(Err(Ending::Died { how, stderr: String::new() }))
        })
    }

    pub fn process(&self) -> Option<u32> {
        self.process.as_ref().map(Process::id)
    }

    pub fn rest(&mut self) {
        self.process = None;
    }

    fn ask_once(&mut self, requests: &[Request]) -> Result<Answer<Vec<Observation>>> {
        self.runtime.clock.check()?;
        if self.process.is_none() {
            self.start()?;
        }
        let mut process = self.process.take().expect("it was just started");
        process.send(&requests);
        let mut answer = process.receive::<Vec<Observation>>(Patience::with(requests))?;
        for it in answer.iter_mut().flatten() {
            it.usual = self.target.usual();
            for import in it.notes.imports.drain(..) {
                let mut known = self.target.late_imports();
                if !known.contains(&import) {
                    known.push(import);
                }
            }
        }
        let is_fit = answer.as_ref().is_ok_and(|all| all.iter().all(|it| !it.is_worker_spent));
        self.process = is_fit.then_some(process);
        Ok(answer.map_err(|ending| self.runtime.explained(&self.target.source, ending)))
    }
}

/// Runs each request of a batch that came to `ending`. If none does that alone, it stays with the
/// last, so that it is reported as a hit that does not repeat.
pub fn find_the_fatal(
    requests: &[Request],
    ending: Ending,
    run: impl FnMut(&Request) -> Result<Observation>,
) -> Result<Vec<Observation>> {
    let is_fatal = |it: &Observation| discriminant(&it.ending) == discriminant(&ending);
    let mut all = match requests {
        [_] => Vec::new(),
        _ => requests.iter().map(run).collect::<Result<_>>()?,
    };
    if !all.iter().any(is_fatal) {
        all.pop();
        all.push(Observation::ended(ending));
    }
    Ok(all)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::run::Effort;

    #[test]
    fn the_death_of_a_batch_is_never_lost() {
        let request = |bytes: &[u8]| {
            Request::new(bytes, Effort::Search.limits(0, stdfuzz_case::Usual::default()))
        };
        let died = || Ending::Died { how: "SIGSEGV".into(), stderr: String::new() };
        let endings = |first: Ending| {
            let run = |it: &Request| {
                Ok(Observation::ended(if it.input == "a" {
                    first.clone()
                } else {
                    Ending::Returned
                }))
            };
            let all = find_the_fatal(&[request(b"a"), request(b"b")], died(), run).unwrap();
            all.into_iter().map(|it| it.ending).collect::<Vec<_>>()
        };
        assert_eq!(endings(died()), [died(), Ending::Returned]);
        assert_eq!(endings(Ending::Returned), [Ending::Returned, died()]);
        assert_eq!(endings(Ending::Unresponsive), [Ending::Unresponsive, died()]);
    }
}
