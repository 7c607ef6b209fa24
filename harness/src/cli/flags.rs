//! Which of the shared flags each command honours. It refuses the others.

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Command, CommandFactory, FromArgMatches};

use super::args::Cli;

fn honours(command: &str, flag: &str) -> bool {
    let compares = matches!(command, "fuzz" | "scan" | "diff" | "replay" | "minimize" | "cmin");
    let runs_one = compares
        || matches!(
            command,
            "check" | "init" | "show" | "report" | "coverage" | "doctor" | "targets" | "__speed"
        );
    match flag {
        "baseline" | "baseline_stdlib" => compares,
        "python" | "stdlib" => runs_one,
        "verbose" => {
            matches!(command, "fuzz" | "scan" | "diff" | "replay" | "minimize" | "doctor" | "check")
        }
        "jail" => runs_one || command == "bisect",
        _ => !matches!(command, "completions" | "manual"),
    }
}

/// Each command's help lists only what it honours.
pub fn command() -> Command {
    let command = Cli::command();
    let shared: Vec<_> = command.get_arguments().cloned().collect();
    command.mut_subcommands(|it| {
        let name = it.get_name().to_owned();
        let refused = shared.iter().filter(|flag| !honours(&name, flag.get_id().as_str()));
        it.args(refused.map(|flag| flag.clone().hide(true)))
    })
}

/// It exits on wrong usage.
pub fn parse() -> Cli {
    let matches = command().get_matches();
    let name = matches.subcommand_name().unwrap_or_default();
    for flag in Cli::command().get_arguments() {
        let id = flag.get_id().as_str();
        if matches.value_source(id) == Some(ValueSource::CommandLine) && !honours(name, id) {
            let why = format!("{name} takes no --{}\n", flag.get_long().unwrap_or(id));
            clap::Error::raw(ErrorKind::ArgumentConflict, why).exit();
        }
    }
    Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
}
