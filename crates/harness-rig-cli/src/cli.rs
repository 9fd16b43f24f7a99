//! The command line.

use std::env;
use std::process::ExitCode;
use std::time::Duration;

use clap::{CommandFactory, Parser, Subcommand};
use harness_engine::Config;
use harness_gate::Escaped;

use crate::commands::{audit, check, gates, replay, rules, suggest};
use crate::error::Result;
use crate::options::Options;
use crate::process::block_on;
use crate::setup::{doctor, import, install};
use crate::{confine, hook, mcp, output, serve};

/// Decides which of an AI agent's tool calls can run without asking you, and keeps the record.
#[derive(Parser)]
#[command(
    name = "harness-rig",
    version,
    after_help = "\
Examples:
  harness-rig replay                     How many prompts would it have saved me?
  harness-rig install claude             Put it in front of Claude Code
  harness-rig check 'git diff | head'    What would happen to this command?
  harness-rig audit --since 1h           Who decided what, and why?"
)]
pub(crate) struct Cli {
    #[command(flatten)]
    options: Options,
    #[command(subcommand)]
    command: Command,
}

// A hook starts for each call, so only the command that is named gets its arguments built.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Put our hook into an agent's settings, and write a configuration if there is none
    #[command(
        after_help = "Examples:\n  harness-rig install claude --level build\n  harness-rig install codex --dry-run"
    )]
    Install(install::Args),
    /// Take our hook out of an agent's settings. The configuration and the record stay
    #[command(after_help = "Example:\n  harness-rig uninstall claude")]
    Uninstall(install::Args),
    /// Add Claude Code's allow, ask and deny lists to the configuration
    Import(import::Args),
    /// Try the configuration, the store, the sandbox and each installed hook. Exits with 1 on a fault
    #[command(after_help = "Example:\n  harness-rig doctor")]
    Doctor,
    /// Show how a shell command would be decided. Nothing is run or stored
    Check(check::Args),
    /// Decide the tool calls of transcripts, and count the prompts saved. Nothing is run, stored or sent
    Replay(replay::Args),
    /// List the few rules and extras that would have saved the most prompts, as TOML. Nothing is changed
    Suggest(suggest::Args),
    /// Run a command with no network or secrets, and unable to write outside the workspace
    Confine(confine::Args),
    /// Answer one hook event of Claude Code or Codex, read from standard input
    Hook(hook::Args),
    /// Stand between an MCP client and a server, and decide each tool call
    Mcp(mcp::Args),
    /// Decide the calls of agents in any language over HTTP, and serve an inbox for the people who approve
    Serve(serve::Args),
    #[command(subcommand)]
    Tokens(serve::tokens::Command),
    #[command(subcommand)]
    Gates(gates::Command),
    #[command(subcommand)]
    Rules(rules::Command),
    /// Show who decided what and why, one call a line, oldest first
    Audit(audit::Args),
    /// Delete the record of old sessions. Saved rules stay
    #[command(after_help = "Example:\n  harness-rig prune --older-than 90days")]
    Prune {
        /// Only of those that have recorded nothing for this long
        #[arg(long, value_name = "AGE", value_parser = humantime::parse_duration)]
        older_than: Duration,
    },
    /// Write a commented configuration file, unless there is one
    #[command(after_help = "Examples:\n  harness-rig init\n  harness-rig init --level edit")]
    Init,
    /// Print a completion script for your shell
    #[command(after_help = "Example:\n  source <(harness-rig completions bash)")]
    Completions { shell: clap_complete::Shell },
}

pub(crate) fn run(Cli { options, command }: Cli) -> Result<ExitCode> {
    match command {
        Command::Check(args) => return block_on(check::run(args, options.engine()?)),
        Command::Confine(args) => return confine::run(&args, &options),
        Command::Hook(args) => return hook::run(args, options),
        Command::Mcp(args) => return block_on(mcp::run(args, options.engine()?)),
        Command::Doctor => return block_on(doctor::run(&options)),
        Command::Install(args) => install::install(args, &options),
        Command::Uninstall(args) => install::uninstall(args),
        Command::Serve(args) => serve::run(args, &options),
        Command::Tokens(command) => block_on(serve::tokens::run(command, &options)),
        Command::Import(args) => import::run(args, &options),
        Command::Replay(args) => block_on(replay::run(args, options.load()?)),
        Command::Suggest(args) => block_on(suggest::run(args, &options)),
        Command::Gates(command) => block_on(gates::run(command, &options)),
        Command::Rules(command) => block_on(rules::run(command, &options)),
        Command::Audit(args) => block_on(audit::run(args, &options)),
        Command::Prune { older_than } => block_on(async {
            let count = harness_engine::prune(&options.load()?, older_than).await?;
            output::line(format_args!("Sessions deleted: {count}"))
        }),
        Command::Init => {
            let path = Config::create(
                options.config.as_deref(),
                options.level.unwrap_or_default(),
                options.sandbox,
            )?;
            output::line(format_args!("Wrote {}", Escaped::line(&path.to_string_lossy())))
        }
        Command::Completions { shell } => {
            // The generator panics if it cannot write, as on a closed pipe.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "harness-rig", &mut script);
            output::line(String::from_utf8_lossy(&script).trim_end())
        }
    }?;
    Ok(ExitCode::SUCCESS)
}

/// Whether a command line that does not parse was meant for `hook`.
pub(crate) fn is_hook_call() -> bool {
    let program = Cli::command();
    let named = env::args_os().skip(1).find(|word| program.find_subcommand(word).is_some());
    named.is_some_and(|name| name == "hook")
}
