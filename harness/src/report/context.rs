//! What a run was made on, said once at its start and again in its JSON.

use serde::Serialize;
use stdfuzz_case::protocol::{JailKind, Origin};

use crate::error::shown;
use crate::run::{Runtime, Session};
use crate::terminal::{inert, is_verbose, say};
use crate::triage::{ModuleRecord, news};

#[derive(Clone, Serialize)]
pub struct Context {
    pub python: String,
    pub executable: String,
    pub baseline: Option<String>,
    pub jail: JailKind,
    pub modules: Vec<ModuleRecord>,
    /// The files whose C code guides the search.
    pub c_coverage: Vec<String>,
    /// What was not examined, and other things that the user should know.
    pub notices: Vec<String>,
    /// Those of the notices that keep a gate from passing.
    #[serde(skip)]
    pub blind_spots: Vec<String>,
    /// How to learn whether the findings are news, if nothing that is installed tells.
    #[serde(skip)]
    pub advice: Option<String>,
}

/// Without their folders and endings.
fn short_names(files: &[String]) -> String {
    let names = files.iter().filter_map(|it| it.rsplit('/').next()?.split('.').next());
    inert(&names.collect::<Vec<_>>().join(", "))
}

impl Context {
    pub fn announce(runtime: &Runtime) -> Self {
        say!("python: {}\njail: {}", runtime.interpreter.describe(), runtime.jail);
        runtime.baseline.iter().for_each(|it| say!("baseline: {}", it.interpreter.describe()));
        let mut context = Self {
            python: runtime.interpreter.version.clone(),
            executable: runtime.interpreter.executable.to_string_lossy().into(),
            baseline: runtime.baseline.as_ref().map(|it| it.interpreter.version.clone()),
            jail: runtime.jail,
            modules: Vec::new(),
            c_coverage: Vec::new(),
            notices: Vec::new(),
            blind_spots: Vec::new(),
            advice: news::advice(runtime),
        };
        runtime.interpreter.notice.iter().for_each(|notice| context.notice(notice.clone()));
        if runtime.interpreter.is_free_threaded {
            context.notice(
                "this is a free-threaded build: the memory of its objects is not measured".into(),
            );
        }
        context
    }

    /// Says where each of the session's modules came from, and what it cannot examine.
    pub fn introduce(&mut self, session: &Session) {
        let tested = |name: &str| {
            session
                .target
                .manifest
                .modules
                .iter()
                .any(|module| module.split(':').next() == Some(name))
        };
        let (mut modules, mut others) = (ModuleRecord::all(session), 0);
        let is_many = modules.iter().filter(|it| it.overlaid && !tested(&it.name)).count() > 5;
        modules.retain(|module| self.modules.iter().all(|known| known.name != module.name));
        // A whole checkout shows in the first target's modules, and each later one would only repeat it.
        let is_plain = is_many && self.modules.iter().any(|it| it.overlaid);
        let is_unusual = session.runtime.overlay.is_some() || !session.target.source.is_builtin;
        let is_said = is_verbose() || (is_unusual && !is_plain);
        for module in modules.iter().filter(|_| is_said) {
            if (is_many || !module.overlaid) && !tested(&module.name) {
                others += usize::from(module.overlaid);
            } else {
                let origin = if module.overlaid { " (--stdlib)" } else { "" };
                say!("module: {} from {}{origin}", module.name, shown(module.path.as_ref()));
            }
        }
        if others > 0 {
            say!("module: {others} more from --stdlib");
        }
        self.modules.extend(modules);
        self.introduce_c_code(session);
        if let Some(baseline) = &session.baseline {
            let manifest = &session.target.manifest;
            for it in
                baseline.ready.modules.iter().filter(|it| manifest.packages.contains(&it.module))
            {
                say!("module: {} from {} (baseline)", inert(&it.module), shown(&it.path));
            }
            if ModuleRecord::are_as_on_the_baseline(session) {
                self.notice(format!(
                    "the baseline has the same {} code, so nothing can be new or fixed",
                    session.target.family()
                ));
            }
            let lost = session.ready.gaps.iter().filter(|it| !baseline.ready.gaps.contains(it));
            let is_patched =
                session.runtime.interpreter.executable == baseline.runtime.interpreter.executable;
            self.blind_spots.extend(lost.filter(|_| is_patched).cloned());
            for gap in baseline.ready.gaps.iter().chain(&baseline.overlay_failure) {
                self.notice(format!("the baseline: {gap}"));
            }
        }
        self.blind_spots.extend(session.overlay_failure.clone());
        if session.runtime.overlay.is_some()
            && !session.ready.modules.iter().any(|module| module.overlaid)
        {
            self.notice(format!(
                "--stdlib holds no module that the {} target imports",
                session.target.family()
            ));
        }
        session
            .ready
            .gaps
            .iter()
            .chain(&session.overlay_failure)
            .for_each(|gap| self.notice(gap.clone()));
    }

    fn introduce_c_code(&mut self, session: &Session) {
        let build = session.runtime.build(&session.target.source);
        if build.needs.is_sanitized {
            self.notice("this is a sanitizer build: its use of memory is not measured".into());
        }
        let is_native = |it: &&Origin| {
            it.path.extension() == Some("so".as_ref())
                && session.target.manifest.is_in_a_package(&it.module)
        };
        if let Some(Origin { module, .. }) = session.ready.modules.iter().find(is_native)
            && !build.needs.has_coverage
        {
            self.notice(format!(
                "{module} was built without coverage, so its C code does not guide the search"
            ));
        }
        // An executable may have callbacks of its own that could not be replaced.
        let has_own = !session.runtime.interpreter.build.instrumented.is_empty();
        if has_own && build.needs.has_coverage && !session.ready.has_native_edges {
            return self.notice("C code was built with coverage, but reports no edge".into());
        }
        let files = build.covered.iter().map(|it| it.to_string_lossy().into_owned());
        let new: Vec<_> = files.filter(|it| !self.c_coverage.contains(it)).collect();
        if !new.is_empty() {
            say!("C coverage: {}", short_names(&new));
        }
        self.c_coverage.extend(new);
    }

    /// For people: where C coverage comes from.
    pub fn describe_c_coverage(&self) -> String {
        if self.c_coverage.is_empty() { "none".into() } else { short_names(&self.c_coverage) }
    }

    pub fn notice(&mut self, notice: String) {
        if !self.notices.contains(&notice) {
            say!("notice: {}", inert(&notice));
            self.notices.push(notice);
        }
    }
}
