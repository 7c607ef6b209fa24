//! Standard error: lines for the user, and under them a live screen where there is a terminal.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use indicatif::{ProgressBar, ProgressStyle};
use stdfuzz_case::printable;

use crate::public_log;

static SHOWN: Mutex<Option<ProgressBar>> = Mutex::new(None);
static IS_VERBOSE: AtomicBool = AtomicBool::new(false);

pub fn set_verbose(is_verbose: bool) {
    IS_VERBOSE.store(is_verbose, Ordering::Relaxed);
}

pub fn is_verbose() -> bool {
    IS_VERBOSE.load(Ordering::Relaxed)
}

/// As `eprintln!`, but above the live screen, and a terminal that has gone is no error.
macro_rules! say {
    ($($message:tt)*) => {
        $crate::terminal::say_line(&format!($($message)*))
    };
}
pub(crate) use say;

fn shown() -> MutexGuard<'static, Option<ProgressBar>> {
    SHOWN.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn say_line(line: &str) {
    if !public_log::reaches(std::io::stderr()) {
        say_in_public(line);
    }
}

/// For a line that tells of no finding.
pub fn say_in_public(line: &str) {
    let write = || drop(std::io::stderr().write_all(format!("{line}\n").as_bytes()));
    match &*shown() {
        Some(screen) => screen.suspend(write),
        None => write(),
    }
}

pub struct Screen(ProgressBar);

impl Screen {
    /// `None` unless standard error is a terminal that can redraw.
    pub fn open() -> Option<Self> {
        let style = ProgressStyle::with_template("{msg}").expect("the template is fixed");
        let screen = Some(ProgressBar::no_length().with_style(style))
            .filter(|it| !it.is_hidden() && !public_log::reaches(std::io::stderr()));
        shown().clone_from(&screen);
        screen.map(Self)
    }

    /// `text` is ASCII. Its lines are cut to the terminal's width.
    pub fn draw(&self, text: &str) {
        let size = rustix::termios::tcgetwinsize(std::io::stderr()).ok();
        let width = size.map(|it| usize::from(it.ws_col)).filter(|&it| it > 0).unwrap_or(80);
        let lines: Vec<_> = text.lines().map(|line| &line[..line.len().min(width)]).collect();
        self.0.set_message(lines.join("\n"));
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        *shown() = None;
        self.0.finish_and_clear();
    }
}

/// A stored finding may have come from anyone, so its text is made inert once more.
pub fn inert(text: &str) -> String {
    text.chars()
        .map(|c| {
            if c == ' ' || c.is_ascii_graphic() { c.to_string() } else { printable(c.to_string()) }
        })
        .collect()
}
