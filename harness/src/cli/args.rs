//! The commands and their flags.

use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};
use stdfuzz_case::protocol::JailKind;
use stdfuzz_oracles::Class;

use super::selection::{Named, group, target};
use super::values::{FailOn, fail_on, function, one_of, size, time};
use crate::engine::Part;

#[derive(Parser)]
#[command(name = "stdfuzz", version, about, after_help = EXIT_STATUS)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub common: Common,
}

const EXIT_STATUS: &str = "Exit status: 0 done; 1 a finding at or above --fail-on, or for diff a change; 2 wrong usage or \
                           input; 3 the analysis could not be done.";

#[derive(Args, Clone)]
#[command(next_help_heading = "Shared options")]
pub struct Common {
    /// The CPython to test, 3.10 or later: a program, or an installed release such as 3.13.3
    #[arg(long, global = true, value_name = "EXE|VERSION", default_value = "python3")]
    pub python: PathBuf,
    /// Put a checkout's Lib/, a package, a folder of patched modules or one .py file ahead of its own
    #[arg(long, global = true, value_name = "DIR")]
    pub stdlib: Option<PathBuf>,
    /// A second CPython to compare with
    #[arg(long, global = true, value_name = "EXE|VERSION")]
    pub baseline: Option<PathBuf>,
    /// The baseline's --stdlib, or that of --stdlib at a git revision
    #[arg(long, global = true, value_name = "DIR|git:REV")]
    pub baseline_stdlib: Option<PathBuf>,
    /// The kind of jail [default: the first of these that works]
    #[arg(long, global = true, value_name = "KIND", value_parser = one_of::<JailKind>())]
    pub jail: Option<JailKind>,
    /// Print one JSON object on standard output
    #[arg(long, global = true)]
    pub json: bool,
    /// Print every finding in full, and all that was tolerated or not examined
    #[arg(long, short, global = true)]
    pub verbose: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Search for bugs, and store a reproducer for each. Run it again to resume
    Fuzz(Fuzz),
    /// List the places in a library that matter to security, run every target, and say what each showed
    Scan(Scan),
    /// Show each behaviour that a patch changes. In a CPython checkout, it needs no arguments
    Diff(Diff),
    /// Put inputs, cases or findings through every entry point and oracle
    Replay(Replay),
    /// Reduce one input, and store what it shows as findings
    Minimize(Minimize),
    /// Write a target for a function of an installed package, or of a module in this folder
    Init(Init),
    /// Say which published bugs an interpreter has
    Check,
    /// Print an input's records, and both readers' views side by side
    Show(Show),
    /// Write the stored findings as one HTML page, and as SARIF
    Report(Report),
    /// List the stored findings, or record your verdict on one
    Triage(Triage),
    /// Name the last affected and the first fixed release on each branch
    Bisect(Bisect),
    /// Accept findings in a --known file, so that they no longer fail a run
    Accept(Accept),
    /// Show how a running or finished campaign is doing
    Status(Campaign),
    /// Delete the corpus entries that add no edge or signal to the others
    Cmin(Corpus),
    /// Write the lines and branches that the corpus reaches, as HTML and lcov
    Coverage(Corpus),
    /// Take in the corpus and findings of other campaigns
    Merge(Merge),
    /// List or install CPython releases
    #[command(subcommand)]
    Python(Python),
    /// List the targets and their entry points
    Targets(Targets),
    /// Check the interpreter, the jail and the oracles
    Doctor(Doctor),
    /// Print a shell's completions
    Completions { shell: clap_complete::Shell },
    /// Write the man pages into a folder
    #[command(hide = true)]
    Manual { folder: PathBuf },
    /// Measure the CPU time of the search's executions on a target's seeds, for scripts/bench
    #[command(name = "__speed", hide = true)]
    Speed(Speed),
}

impl Command {
    pub fn may_tell_of_findings(&self) -> bool {
        use Command::{Check, Cmin, Completions, Coverage, Doctor, Init, Manual, Python, Targets};
        !matches!(
            self,
            Check
                | Cmin(_)
                | Init(_)
                | Coverage(_)
                | Python(_)
                | Targets(_)
                | Doctor(_)
                | Completions { .. }
                | Manual { .. }
        )
    }
}

#[derive(Args)]
pub struct Fuzz {
    /// Targets, groups, or .py files of your own; see `stdfuzz targets`
    #[arg(value_name = "TARGET", default_value = "archive", value_parser = group)]
    pub targets: Vec<Named>,
    #[command(flatten)]
    pub search: Search,
}

#[derive(Args)]
pub struct Scan {
    /// A CPython checkout, or a folder of modules [default: the one that you are in, or else the library of --python]
    pub checkout: Option<PathBuf>,
    /// Run this target, group or .py file. Give it once for each
    #[arg(long, value_name = "TARGET", default_value = "all", value_parser = group)]
    pub target: Vec<Named>,
    #[command(flatten)]
    pub search: Search,
}

#[derive(Args)]
pub struct Search {
    /// For the whole command: 90s, 5m, 2h, 3d or forever [default: 60s, for scan 10m, or forever with --runs]
    #[arg(long, value_parser = time)]
    pub time: Option<Duration>,
    /// Stop searching after this many executions, then reduce the hits
    #[arg(long, value_name = "N")]
    pub runs: Option<u64>,
    /// Searches to run at once [default: as many as the cores and the memory allow]
    #[arg(long, value_name = "N")]
    pub jobs: Option<NonZero<usize>>,
    /// For all its processes, 512M a job at least [default: 3/4 of what the machine or cgroup allows]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub memory: Option<u64>,
    /// For all that it keeps under --out
    #[arg(long, value_name = "SIZE", value_parser = size, default_value = "10G")]
    pub max_disk: u64,
    /// With --runs and --jobs 1, the same seed gives the same campaign [default: random]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// A folder of real files or cases to start from, besides the built-in ones
    #[arg(long, value_name = "DIR")]
    pub seeds: Option<PathBuf>,
    /// Where corpus/ and crashes/ go
    #[arg(long, value_name = "DIR", default_value = ".")]
    pub out: PathBuf,
    /// Exit 1 if a finding under --out has this class or a higher one [default: never]
    #[arg(long, value_name = "CLASS", value_parser = fail_on)]
    pub fail_on: Option<FailOn>,
    /// Exit 1 on any finding that this file does not accept, unless --fail-on says otherwise
    #[arg(long, value_name = "FILE")]
    pub known: Option<PathBuf>,
    /// Switch off a part of the search, to measure what it is worth. The oracles stay on
    #[arg(long, value_name = "PART", value_parser = one_of::<Part>())]
    pub without: Vec<Part>,
}

#[derive(Args)]
pub struct Diff {
    /// Targets, groups, or .py files of your own [default: those that reach the change]
    #[arg(value_name = "TARGET", value_parser = group)]
    pub targets: Vec<Named>,
    /// A unified diff to apply to the library. The library without it is the baseline
    #[arg(long, value_name = "FILE", conflicts_with_all = ["baseline", "baseline_stdlib"])]
    pub patch: Option<PathBuf>,
    /// For the whole command: 90s, 5m, 2h or forever [default: 60s, or forever with --runs]
    #[arg(long, value_parser = time)]
    pub time: Option<Duration>,
    /// Stop each job's search after this many executions
    #[arg(long, value_name = "N")]
    pub runs: Option<u64>,
    /// Searches to run at once [default: as many as the cores and the memory allow]
    #[arg(long, value_name = "N")]
    pub jobs: Option<NonZero<usize>>,
    /// With --runs and --jobs 1, the same seed gives the same search [default: random]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Where reports/changes/ goes, and where a campaign's corpus may be
    #[arg(long, value_name = "DIR", default_value = ".")]
    pub out: PathBuf,
    /// Any text, such as a pull request's description. Each change whose id is in it is meant
    #[arg(long, value_name = "FILE")]
    pub meant: Option<PathBuf>,
    /// Print Markdown, for a job's summary
    #[arg(long, conflicts_with = "json")]
    pub markdown: bool,
}

#[derive(Args)]
pub struct Replay {
    /// Inputs, cases, findings, or folders of them
    #[arg(value_name = "PATH", required = true)]
    pub paths: Vec<PathBuf>,
    /// Read the files as this target, or as that of a .py file [default: by their content]
    #[arg(long, value_parser = target)]
    pub target: Option<Named>,
    /// Exit 1 on a finding of this class or a higher one, or never [default: security-candidate]
    #[arg(long, value_name = "CLASS", value_parser = fail_on)]
    pub fail_on: Option<FailOn>,
    /// Exit 1 on any finding that this file does not accept, unless --fail-on says otherwise
    #[arg(long, value_name = "FILE")]
    pub known: Option<PathBuf>,
}

#[derive(Args)]
pub struct Minimize {
    /// An input, a case or a finding's folder
    pub file: PathBuf,
    /// Read the file as this target, or as that of a .py file [default: by its content]
    #[arg(long, value_parser = target)]
    pub target: Option<Named>,
    /// Where crashes/ goes
    #[arg(long, value_name = "DIR", default_value = ".")]
    pub out: PathBuf,
}

#[derive(Args)]
pub struct Init {
    /// Such as `yaml:safe_load`
    #[arg(value_name = "MODULE:FUNCTION", value_parser = function)]
    pub function: String,
    /// The file to write [default: one in this folder, named after the function]
    pub file: Option<PathBuf>,
}

#[derive(Args)]
pub struct Show {
    /// An input, a case or a finding's folder
    pub file: PathBuf,
    /// Read the file as this target, or as that of a .py file [default: by its content]
    #[arg(long, value_parser = target)]
    pub target: Option<Named>,
}

#[derive(Args)]
pub struct Report {
    /// The .py file of your own target, for its findings
    #[arg(long, value_name = "FILE", value_parser = target)]
    pub target: Vec<Named>,
    /// Write this finding as a regression test for unittest and pytest instead. --python must have the bug
    #[arg(long, visible_alias = "pytest", value_name = "FINDING")]
    pub unittest: Option<PathBuf>,
    /// The same, for Scapy's test runner
    #[arg(long, value_name = "FINDING", conflicts_with_all = ["unittest", "markdown"])]
    pub uts: Option<PathBuf>,
    /// Print an audit's report instead, and write it to reports/audit.md
    #[arg(long, conflicts_with_all = ["unittest", "json"])]
    pub markdown: bool,
    /// Where crashes/ is, and where reports/ goes
    #[arg(long, value_name = "DIR", default_value = ".")]
    pub out: PathBuf,
}

#[derive(Args)]
pub struct Triage {
    /// A finding's id or folder [default: all]
    pub finding: Option<PathBuf>,
    /// The class that it has from now on, such as false-positive
    #[arg(long, value_name = "CLASS", value_parser = one_of::<Class>(), requires_all = ["finding", "reason"])]
    pub verdict: Option<Class>,
    /// Why
    #[arg(long, value_name = "TEXT", requires = "verdict", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub reason: Option<String>,
    /// Where crashes/ is
    #[arg(long, value_name = "DIR", default_value = ".")]
    pub out: PathBuf,
}

#[derive(Args)]
pub struct Bisect {
    /// A finding's id or folder
    pub finding: PathBuf,
    /// Where crashes/ is
    #[arg(long, value_name = "DIR", default_value = ".")]
    pub out: PathBuf,
    /// The .py file of your own target, for its findings
    #[arg(long, value_name = "FILE", value_parser = target)]
    pub target: Option<Named>,
    /// Install the releases needed to close the gaps
    #[arg(long)]
    pub download: bool,
}

#[derive(Args)]
pub struct Accept {
    /// Ids or folders
    #[arg(value_name = "FINDING", required_unless_present = "all")]
    pub findings: Vec<PathBuf>,
    /// Every finding under --out that is not accepted yet
    #[arg(long, conflicts_with_all = ["findings", "fixed"])]
    pub all: bool,
    /// They have been fixed, and fail a run if they reproduce
    #[arg(long)]
    pub fixed: bool,
    /// The file to add them to
    #[arg(long, value_name = "FILE")]
    pub known: PathBuf,
    /// Where crashes/ is
    #[arg(long, value_name = "DIR", default_value = ".")]
    pub out: PathBuf,
}

#[derive(Args)]
pub struct Campaign {
    /// The campaign's --out
    #[arg(long, value_name = "DIR", default_value = ".")]
    pub out: PathBuf,
    /// Also count the findings that this file does not accept
    #[arg(long, value_name = "FILE")]
    pub known: Option<PathBuf>,
}

#[derive(Args)]
pub struct Corpus {
    /// Targets, groups, or .py files of your own
    #[arg(value_name = "TARGET", default_value = "all", value_parser = group)]
    pub targets: Vec<Named>,
    /// Where corpus/ is
    #[arg(long, value_name = "DIR", default_value = ".")]
    pub out: PathBuf,
}

#[derive(Args)]
pub struct Merge {
    /// The --out of each other campaign, or a copy of it
    #[arg(value_name = "DIR", required = true)]
    pub others: Vec<PathBuf>,
    /// The campaign that takes them in
    #[arg(long, value_name = "DIR", default_value = ".")]
    pub out: PathBuf,
}

#[derive(Args)]
pub struct Doctor {
    /// Targets, groups, or .py files of your own
    #[arg(value_name = "TARGET", default_value = "all", value_parser = group)]
    pub targets: Vec<Named>,
}

#[derive(Args)]
pub struct Targets {
    /// Targets, groups, or .py files of your own
    #[arg(value_name = "TARGET", default_value = "all", value_parser = group)]
    pub targets: Vec<Named>,
    /// Also write each target's seeds as cases, and its dictionary, into this folder
    #[arg(long, value_name = "DIR")]
    pub export: Option<PathBuf>,
}

#[derive(Args)]
pub struct Speed {
    #[arg(long, value_parser = target)]
    pub target: Named,
    #[arg(long, value_name = "N")]
    pub rounds: u64,
}

#[derive(Subcommand)]
pub enum Python {
    /// List the releases that stdfuzz, pyenv, uv and conda have installed
    List,
    /// Download releases, through micromamba or uv
    Install {
        #[arg(value_name = "VERSION", required = true)]
        versions: Vec<String>,
    },
}
