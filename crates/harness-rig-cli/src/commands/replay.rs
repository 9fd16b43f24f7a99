//! `replay`: what would have become of each call in some transcripts.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use harness_engine::{Config, Engine, ReplayedCall, Savings};
use harness_gate::Escaped;

use super::transcripts;
use crate::error::Result;
use crate::output::{self, DIM};

const BETWEEN_REPORTS: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  harness-rig replay
  harness-rig replay ~/.claude/projects/-srv-app
  harness-rig replay --level build --root /srv/app messages.json")]
pub(crate) struct Args {
    /// Logs of Claude Code or Codex, OpenAI chat messages, folders of them, or - for standard input
    /// [default: your own of the last 30 days]
    files: Vec<PathBuf>,
    /// The agent's workspace [default: each transcript's first `cwd`, or else this folder]
    #[arg(long, value_name = "FOLDER")]
    root: Option<PathBuf>,
    /// Show each call, as is done anyway for one file
    #[arg(long)]
    calls: bool,
    /// Print a line of JSON for each call, and no total
    #[arg(long)]
    jsonl: bool,
    /// Ask the configured model about each call that is shown. This sends it the user's messages and
    /// the calls, with secrets masked
    #[arg(long)]
    ask_model: bool,
}

pub(crate) async fn run(args: Args, config: Config) -> Result<()> {
    let engine = Engine::new(if args.ask_model { config } else { config.without_model() })?;
    let files = transcripts::find(&args.files)?;
    let is_one = files.len() == 1 && files == args.files;
    let mut dry_run = engine.dry_run().await?;
    let mut savings = if args.jsonl { None } else { Some(Savings::new(engine.config()).await?) };
    let (mut reported_at, mut replayed, mut calls) = (Instant::now(), 0, 0_u64);
    for (done, file) in files.iter().enumerate() {
        let mut replay = match transcripts::read(file, args.root.as_deref()) {
            Ok(replay) => replay,
            Err(error) if args.files.contains(file) => return Err(error),
            Err(error) => {
                output::complain(format_args!("skipped {error}"));
                continue;
            }
        };
        while let Some(call) = replay.next(&mut dry_run, savings.as_mut()).await? {
            calls += 1;
            if args.jsonl {
                output::json_line(&call)?;
            } else if is_one || args.calls {
                print(&call)?;
            }
            if reported_at.elapsed() >= BETWEEN_REPORTS {
                output::complain(format_args!(
                    "{calls} calls so far, in transcript {} of {}",
                    done + 1,
                    files.len()
                ));
                reported_at = Instant::now();
            }
        }
        let skipped =
            replay.unreadable().iter().map(|why| format!("skipped {}, {why}", file.display()));
        skipped.for_each(|line| output::complain(Escaped::line(&line)));
        replayed += 1;
        if is_one && !args.jsonl {
            output::line(format_args!("\nWorkspace: {}", Escaped::line(replay.workspace())))?;
        }
    }
    savings
        .map_or(Ok(()), |savings| output::line(format_args!("Transcripts: {replayed}. {savings}")))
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
