//! Shell completions and man pages, made from the definitions of the flags.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use clap::builder::PossibleValuesParser;
use stdfuzz_targets::builtin::BUILTINS;

use super::exit::Status;
use super::flags;

pub fn completions(shell: clap_complete::Shell) -> Result<Status> {
    let mut script = Vec::new();
    let names = BUILTINS.iter().flat_map(|it| it.groups.iter().chain([&it.name, &"all"]));
    let names = PossibleValuesParser::new(names.copied().collect::<BTreeSet<_>>());
    let mut command =
        ["fuzz", "cmin", "coverage"].iter().fold(flags::command(), |command, name| {
            command.mut_subcommand(name, |it| {
                it.mut_arg("targets", |it| it.value_parser(names.clone()))
            })
        });
    clap_complete::generate(shell, &mut command, "stdfuzz", &mut script);
    super::common::print(script).map(|()| Status::Done)
}

pub fn pages(folder: &Path) -> Result<Status> {
    std::fs::create_dir_all(folder)?;
    clap_mangen::generate_to(flags::command(), folder)?;
    Ok(Status::Done)
}
