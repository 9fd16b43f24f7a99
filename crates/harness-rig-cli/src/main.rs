//! The `harness-rig` program: configuration, and thin adapters around the libraries.

mod action;
mod cli;
mod commands;
mod config;
mod engine;
mod error;
mod hook;
mod mcp;
mod output;
mod rehearsal;
mod text;
mod user;
mod verdict;

use std::io;
use std::process::ExitCode;

use clap::Parser;

use crate::cli::{Cli, Command};
use crate::commands::{audit, check, completions, gates, init, prune, replay, rules};
use crate::engine::Engine;
use crate::error::{Context, Error, Result};

/// Apart from the three codes by which `check` gives its decision.
const OUR_FAULT: u8 = 3;

fn main() -> ExitCode {
    let log = tracing_subscriber::fmt().with_writer(io::stderr).log_internal_errors(false);
    log.with_max_level(tracing::Level::WARN).without_time().with_target(false).init();

    match Cli::try_parse().map(run) {
        Ok(Ok(code)) => code,
        Ok(Err(error)) if error.is_closed_pipe() => ExitCode::SUCCESS,
        Ok(Err(error)) => {
            output::complain(error);
            OUR_FAULT.into()
        }
        Err(usage) if usage.use_stderr() && cli::is_hook_call() => hook::refuse_usage(&usage),
        Err(usage) => {
            _ = usage.print();
            if usage.use_stderr() { OUR_FAULT.into() } else { ExitCode::SUCCESS }
        }
    }
}

fn run(Cli { options, command }: Cli) -> Result<ExitCode> {
    let engine = || Engine::new(options.load()?);
    match command {
        Command::Check(args) => return block_on(check::run(args, engine()?)),
        Command::Hook(args) => return hook::run(args, options),
        Command::Mcp(args) => return block_on(mcp::run(args, engine()?)),
        Command::Replay(args) => block_on(replay::run(args, engine()?)),
        Command::Gates(command) => block_on(gates::run(command, options.load()?)),
        Command::Rules(command) => block_on(rules::run(command, options.load()?)),
        Command::Audit(args) => block_on(audit::run(args, options.load()?)),
        Command::Prune(args) => block_on(prune::run(args, options.load()?)),
        Command::Init => init::run(&options),
        Command::Completions { shell } => completions::run(shell),
    }?;
    Ok(ExitCode::SUCCESS)
}

fn block_on<T>(work: impl Future<Output = Result<T, Error>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.context("cannot start")?;
    let result = runtime.block_on(work);
    // Long enough for the store to close. A read of standard input may never end.
    runtime.shutdown_timeout(std::time::Duration::from_secs(1));
    result
}
