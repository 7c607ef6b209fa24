//! What a campaign does beside its jobs: it shows progress, keeps to its bounds, and takes in the
//! findings of other hosts.

use std::time::Duration;

use anyhow::Result;

use super::Plan;
use super::shared::Shared;
use crate::clock::Routine;
use crate::error::shown;
use crate::machine;
use crate::out::{Area, entries};
use crate::report::{self, Progress, count_classes};
use crate::run::Runtime;
use crate::terminal::{Screen, inert, say};
use crate::triage::{Store, finding_folders};

/// The speed is the mean over about this many seconds.
const SPEED_MEMORY: f64 = 5.0;

pub struct Supervisor<'a> {
    runtime: &'a Runtime,
    plan: &'a Plan,
    shared: &'a Shared,
    screen: Option<Screen>,
    progress: Progress,
    drawing: Routine,
    recording: Routine,
    measuring: Routine,
    next_line_s: f64,
}

impl<'a> Supervisor<'a> {
    pub fn new(runtime: &'a Runtime, plan: &'a Plan, shared: &'a Shared) -> Self {
        Self {
            runtime,
            plan,
            shared,
            screen: Screen::open(),
            progress: Progress::default(),
            drawing: Routine::every(Duration::from_millis(500)),
            recording: Routine::every(Duration::from_secs(2)),
            measuring: Routine::every(Duration::from_secs(30)),
            next_line_s: 5.0,
        }
    }

    pub fn tick(&mut self) -> Result<()> {
        if self.measuring.is_due() {
            self.plan.out.measure();
            self.count_files();
            self.shared.edit_store(Store::reread_verdicts);
        }
        if self.drawing.is_due() {
            self.update();
            self.show();
            self.plan.memory.check_engine()?;
        }
        if self.recording.is_due() {
            self.receive_findings()?;
            self.progress.save(&self.plan.out)?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        self.count_files();
        self.update();
        let Progress { execs, seconds, .. } = self.progress;
        let (execs_per_second, pending) =
            (execs as f64 / seconds, self.shared.counts().stats.pending);
        Progress { has_ended: true, execs_per_second, pending, ..self.progress }
            .save(&self.plan.out)
    }

    fn show(&mut self) {
        if let Some(screen) = &self.screen {
            screen.draw(&format!("\n{}", self.progress));
        } else if self.progress.seconds >= self.next_line_s {
            // Ever rarer, so that the log of a long campaign stays short.
            self.next_line_s =
                self.progress.seconds + (self.progress.seconds / 20.0).clamp(5.0, 300.0);
            say!("{}", self.progress.line());
        }
    }

    fn count_files(&self) {
        let count = |area, target: &str| entries(&self.plan.out.folder(area, target)).len();
        let names = || self.plan.targets.iter().map(|it| it.name());
        let sizes: Vec<_> = names().map(|it| (it, count(Area::Corpus, it))).collect();
        let pending: usize = names().map(|it| count(Area::Pending, it)).sum();
        let counts = &mut *self.shared.counts();
        counts.stats.pending = pending.saturating_sub(counts.waiting_elsewhere);
        counts.stats.corpus = sizes.iter().map(|(_, size)| size).sum();
        for (name, size) in sizes.into_iter().filter(|&(_, size)| size > 0) {
            counts.target(name).corpus = size;
        }
    }

    fn update(&mut self) {
        let (pending, findings) = (self.shared.waiting().queue.len(), self.shared.findings());
        let engine = machine::resident_memory(std::process::id());
        let (counts, before) = (self.shared.counts(), &self.progress);
        let (seconds, execs) = (self.runtime.clock.seconds(), counts.stats.execs);
        let passed = (seconds - before.seconds).max(0.001);
        let speed = (execs - before.execs) as f64 / passed;
        let weight = (passed / SPEED_MEMORY.min(seconds)).min(1.0);
        self.progress = Progress {
            python: self.runtime.interpreter.version.clone(),
            jobs: self.plan.memory.jobs,
            has_ended: false,
            seconds,
            execs,
            execs_per_second: before.execs_per_second * (1.0 - weight) + speed * weight,
            compared: counts.stats.compared,
            edges: counts.stats.all_edges(),
            corpus: counts.stats.corpus,
            pending,
            memory_bytes: engine + counts.resident.iter().sum::<u64>(),
            disk_bytes: self.plan.out.disk_used(),
            classes: count_classes(findings.all().map(|(record, _)| record.class)),
            targets: counts.targets.clone(),
        };
    }

    fn receive_findings(&self) -> Result<()> {
        for theirs in finding_folders(&self.plan.out.area(Area::Inbox).join("crashes")) {
            // The rest is still on its way.
            if !["finding.json", "case", "repro.py"].iter().all(|it| theirs.join(it).exists()) {
                continue;
            }
            match self.shared.edit_store(|store| store.merge(&theirs))? {
                Ok(None) => {}
                Ok(Some(folder)) => {
                    let findings = self.shared.findings();
                    let (record, _) = findings.named(&folder)?;
                    say!("received: {}", report::Listed::new(record, &folder).line());
                }
                Err(why) => {
                    say!(
                        "warning: {} is passed over: {}",
                        shown(&theirs),
                        inert(&format!("{why:#}"))
                    );
                }
            }
            // It is a copy of what the other host keeps.
            let _ = std::fs::remove_dir_all(&theirs);
        }
        Ok(())
    }
}
