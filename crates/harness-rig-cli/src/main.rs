//! The `harness-rig` program: arguments and transports. `harness-engine` makes every decision.

mod cli;
mod commands;
mod confine;
mod error;
mod hook;
mod mcp;
mod options;
mod output;
mod process;
mod serve;
mod setup;

use std::io;
use std::process::ExitCode;

use clap::Parser;

use crate::cli::Cli;
use crate::error::OUR_FAULT;

fn main() -> ExitCode {
    let log = tracing_subscriber::fmt().with_writer(io::stderr).log_internal_errors(false);
    log.with_max_level(tracing::Level::WARN).without_time().with_target(false).init();

    match Cli::try_parse().map(cli::run) {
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
