//! Shell completions and man pages, made from the definitions of the flags.

use std::path::Path;

use anyhow::Result;
use clap::CommandFactory;

use super::Status;
use super::args::Cli;

pub fn completions(shell: clap_complete::Shell) -> Result<Status> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "stdfuzz", &mut script);
    super::print(script).map(|()| Status::Done)
}

pub fn pages(folder: &Path) -> Result<Status> {
    std::fs::create_dir_all(folder)?;
    clap_mangen::generate_to(Cli::command(), folder)?;
    Ok(Status::Done)
}
