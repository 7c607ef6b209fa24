//! What a run was made on, said once at its start and again in its JSON.

use serde::Serialize;
use stdfuzz_case::protocol::JailKind;

use crate::error::shown;
use crate::run::{Lab, Session};
use crate::terminal::say;
use crate::triage::ModuleRecord;

#[derive(Clone, Serialize)]
pub struct Context {
    pub python: String,
    pub executable: String,
    pub baseline: Option<String>,
    pub jail: JailKind,
    pub modules: Vec<ModuleRecord>,
    /// What was not examined, and other things that the user should know.
    pub notices: Vec<String>,
}

impl Context {
    pub fn announce(lab: &Lab) -> Self {
        say!("python: {}\njail: {}", lab.interpreter.describe(), lab.jail);
        lab.baseline.iter().for_each(|it| say!("baseline: {}", it.interpreter.describe()));
        let mut context = Self {
            python: lab.interpreter.version.clone(),
            executable: lab.interpreter.executable.to_string_lossy().into(),
            baseline: lab.baseline.as_ref().map(|it| it.interpreter.version.clone()),
            jail: lab.jail,
            modules: Vec::new(),
            notices: Vec::new(),
        };
        lab.interpreter.notice.iter().for_each(|notice| context.notice(notice.clone()));
        if lab.interpreter.is_sanitized {
            context.notice("this is a sanitizer build: its use of memory is not measured".into());
        }
        context
    }

    /// Says where each of the session's modules came from, and what it cannot examine.
    pub fn introduce(&mut self, session: &Session) {
        let tested = |name: &str| {
            session.format.modules.iter().any(|module| module.split(':').next() == Some(name))
        };
        let (mut modules, mut others) = (ModuleRecord::all(session), 0);
        let is_many = modules.iter().filter(|module| !tested(&module.name)).count() > 5;
        modules.retain(|module| self.modules.iter().all(|known| known.name != module.name));
        for module in &modules {
            if is_many && !tested(&module.name) {
                others += 1;
            } else {
                let origin = if module.overlaid { " (--stdlib)" } else { "" };
                say!("module: {} from {}{origin}", module.name, shown(module.path.as_ref()));
            }
        }
        if others > 0 {
            say!("module: {others} more from --stdlib");
        }
        self.modules.extend(modules);
        if let Some(baseline) = &session.baseline {
            let code = |side: &Session| {
                let tested = ModuleRecord::all(side).into_iter().filter(|it| tested(&it.name));
                (
                    side.lab.interpreter.version.clone(),
                    tested.map(|it| it.sha256).collect::<Vec<_>>(),
                )
            };
            if code(session) == code(baseline) {
                self.notice(format!(
                    "the baseline has the same {} code, so nothing can be new or fixed",
                    session.format.name
                ));
            }
            for gap in baseline.ready.gaps.iter().chain(&baseline.overlay_failure) {
                self.notice(format!("the baseline: {gap}"));
            }
        }
        if session.lab.overlay.is_some()
            && !session.ready.modules.iter().any(|module| module.overlaid)
        {
            self.notice(format!(
                "--stdlib holds no module that the {} target imports",
                session.format.name
            ));
        }
        session
            .ready
            .gaps
            .iter()
            .chain(&session.overlay_failure)
            .for_each(|gap| self.notice(gap.clone()));
    }

    pub fn notice(&mut self, notice: String) {
        if !self.notices.contains(&notice) {
            say!("notice: {notice}");
            self.notices.push(notice);
        }
    }
}
