//! The `harness-rig` program: configuration, and thin adapters around the libraries.

mod action;
mod config;
mod engine;
mod error;
mod mcp;
mod text;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::config::Config;
use crate::engine::Engine;
use crate::error::Result;

#[derive(Parser)]
#[command(name = "harness-rig", version)]
struct Cli {
    #[arg(long, global = true)]
    config: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Mcp(mcp::Args),
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<ExitCode> {
    let cli = Cli::parse();
    let engine = Engine::new(Config::load(cli.config.as_deref())?)?;
    match cli.command {
        Command::Mcp(args) => mcp::run(args, engine).await,
    }
}
