//! `check`: the decision about a command, and the path to it.

use std::path::PathBuf;
use std::process::ExitCode;

use harness_engine::{Call, Engine};
use harness_gate::Escaped;
use harness_rig::Decision;

use super::batch;
use crate::error::Result;
use crate::output::{self, DIM};

#[derive(clap::Args)]
#[command(
    after_help = r#"Exit status: 0 allow, 1 ask, 2 deny, 3 an error. With --jsonl, 0 once every line is answered.

Examples:
  harness-rig check 'git diff | head'
  harness-rig check --level build 'cargo test'
  echo '{"command": "ls", "workspace_root": "/srv/app"}' | harness-rig check --jsonl
  echo '{"tool": "mcp__shop__refund", "arguments": {"amount": 5}}' | harness-rig check --jsonl"#
)]
pub(crate) struct Args {
    /// The command, quoted as one argument
    #[arg(required_unless_present = "jsonl")]
    command: Option<String>,
    /// The workspace, which is also where the command would run
    #[arg(long, value_name = "FOLDER", default_value = ".")]
    root: PathBuf,
    /// Read lines with `command` and `workspace_root`, or with `tool` and `arguments`, from standard
    /// input, and answer each with `decision`, `reason`, `left_to` and `confined`
    #[arg(long, conflicts_with_all = ["command", "root"])]
    jsonl: bool,
}

pub(crate) async fn run(args: Args, engine: Engine) -> Result<ExitCode> {
    let Some(command) = args.command else {
        return batch::run(&engine).await.map(|()| ExitCode::SUCCESS);
    };
    let verdict = engine.dry_run().await?.decide(&args.root, &Call::shell(&command)).await?;

    let mut text =
        format!("{}  {}", output::decision(verdict.word(), 0), output::indented(&command, 2));
    let shadows = verdict.shadows().iter().map(|it| ("shadow", it.to_string()));
    for (step, result) in shadows.chain(verdict.steps()) {
        text += &format!("\n  {} {result}", output::styled(DIM, format_args!("{step:11}")));
    }
    let sources = verdict
        .origins()
        .into_iter()
        .map(|it| format!("\n  {} {it}", output::styled(DIM, "written in ")));
    verdict.passed_over().iter().for_each(|note| output::complain(Escaped::line(note)));
    text += match verdict.left_to() {
        None => "",
        Some("person") => " (a hook makes the agent ask you, or else denies)",
        Some(_) => " (a hook is silent: the agent's own settings decide, and may ask nobody)",
    };
    text.extend(sources);
    match (output::line(text), verdict.decision()) {
        (Err(error), _) if !error.is_closed_pipe() => Err(error),
        (_, Decision::Allowed) => Ok(0.into()),
        (_, Decision::ApprovalRequired) => Ok(1.into()),
        _ => Ok(2.into()),
    }
}
