//! `replay`: what would have become of each call in a transcript.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::{fs, io};

use harness_engine::{Config, Engine, Replay, ReplayedCall};
use harness_gate::Escaped;

use crate::error::{Context, Result};
use crate::output::{self, BOLD, DIM};

/// Decide each tool call of a transcript, and count the prompts saved. Nothing is run, stored or sent
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  harness-rig replay ~/.claude/projects/-srv-app/0b9f2ac6.jsonl
  harness-rig replay --level build --root /srv/app messages.json")]
pub(crate) struct Args {
    /// OpenAI chat messages or Claude Code's JSONL, or - for standard input
    file: PathBuf,
    /// The agent's workspace [default: the transcript's first `cwd`, or else this folder]
    #[arg(long, value_name = "FOLDER")]
    root: Option<PathBuf>,
    /// Print a line of JSON for each call, and no total
    #[arg(long)]
    jsonl: bool,
    /// Ask the configured model too. This sends it the user's messages and the calls, with secrets masked
    #[arg(long)]
    ask_model: bool,
}

pub(crate) async fn run(args: Args, config: Config) -> Result<()> {
    let engine = Engine::new(if args.ask_model { config } else { config.without_model() })?;
    let mut replay = read(&args.file, args.root.as_deref())?;
    let (mut dry_run, mut decisions) = (engine.dry_run().await?, Vec::new());
    while let Some(call) = replay.next(&mut dry_run).await? {
        decisions.push(call.decision);
        if args.jsonl { output::json_line(&call) } else { print(&call) }?;
    }
    if args.jsonl { Ok(()) } else { print_total(&decisions, &engine, replay.workspace()) }
}

pub(super) fn read(path: &Path, root: Option<&Path>) -> Result<Replay> {
    let file: Box<dyn Read> = if path == "-" {
        Box::new(io::stdin())
    } else {
        Box::new(fs::File::open(path).context(format_args!("{}: cannot read it", path.display()))?)
    };
    Replay::read(file, root).context(path.display())
}

fn print(ReplayedCall { decision, tool, call, reason, .. }: &ReplayedCall) -> Result<()> {
    const INDENT: usize = 14;
    let (tool, call) = (Escaped::line(tool).to_string(), output::indented(call, INDENT));
    output::line(format_args!("{}  {tool:6} {call}", output::decision(decision, 5)))?;
    match *decision {
        "allow" => Ok(()),
        _ => output::line(output::styled(DIM, format_args!("{:INDENT$}^ {reason}", ""))),
    }
}

fn print_total(decisions: &[&str], engine: &Engine, root: &str) -> Result<()> {
    let [allowed, asked, denied] =
        ["allow", "ask", "deny"].map(|word| decisions.iter().filter(|it| **it == word).count());
    let saved = format!("{allowed} of {} prompts saved", decisions.len());
    output::line(format_args!(
        "\n{} at level {}: {allowed} allowed, {asked} asked, {denied} denied.\nWorkspace: {}",
        output::styled(BOLD, saved),
        engine.config().level(),
        Escaped::line(root),
    ))
}
