//! The command line.

use std::env;
use std::path::PathBuf;

use clap::{CommandFactory, Parser, Subcommand};
use harness_classifiers::Level;

use crate::commands::{audit, check, gates, prune, replay, rules};
use crate::config::Config;
use crate::error::Result;
use crate::{hook, mcp};

/// Decides which of an AI agent's tool calls can run without asking you, and keeps the record.
#[derive(Parser)]
#[command(
    name = "harness-rig",
    version,
    after_help = "\
Examples:
  harness-rig check 'git diff | head'       What would happen to this command?
  harness-rig replay session.jsonl          How many prompts would it have saved?
  harness-rig hook claude --print-config    Put it in front of Claude Code
  harness-rig audit --since 1h              Who decided what, and why?"
)]
pub(crate) struct Cli {
    #[command(flatten)]
    pub(crate) options: Options,
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Configuration")]
pub(crate) struct Options {
    /// Read this file in place of ~/.config/harness-rig/config.toml
    #[arg(long, global = true, value_name = "FILE")]
    pub(crate) config: Option<PathBuf>,
    /// Approve up to this level, whatever the file says: read, edit or build
    #[arg(long, global = true)]
    pub(crate) level: Option<Level>,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    Check(check::Args),
    Replay(replay::Args),
    Hook(hook::Args),
    Mcp(mcp::Args),
    #[command(subcommand)]
    Gates(gates::Command),
    #[command(subcommand)]
    Rules(rules::Command),
    Audit(audit::Args),
    Prune(prune::Args),
    /// Write a commented configuration file, unless there is one
    #[command(after_help = "Examples:\n  harness-rig init\n  harness-rig init --level edit")]
    Init,
    /// Print a completion script for your shell
    #[command(after_help = "Example:\n  source <(harness-rig completions bash)")]
    Completions {
        shell: clap_complete::Shell,
    },
}

impl Options {
    pub(crate) fn load(&self) -> Result<Config> {
        let mut config = Config::load(self.config.as_deref())?;
        config.file.level = self.level.unwrap_or(config.file.level);
        Ok(config)
    }
}

/// Whether a command line that does not parse was meant for `hook`.
pub(crate) fn is_hook_call() -> bool {
    let program = Cli::command();
    let named = env::args_os().skip(1).find(|word| program.find_subcommand(word).is_some());
    named.is_some_and(|name| name == "hook")
}
