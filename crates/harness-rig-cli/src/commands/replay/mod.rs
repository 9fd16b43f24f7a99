//! `replay`: what would have become of each call in a transcript.

mod transcript;

use std::path::{Path, PathBuf};
use std::{fs, io};

use harness_gate::Escaped;
use harness_rig::{ToolCall, Turn};
use serde::Serialize;
use serde_json::Value;

use self::transcript::{Step, Transcript};
use crate::action::{Action, Dialect, Effect};
use crate::engine::{Engine, workspace_root};
use crate::error::{Context, Result};
use crate::output::{self, BOLD, DIM};
use crate::rehearsal::Rehearsal;
use crate::text;
use crate::verdict::Verdict;

const MAX_MIB: u64 = 128;

/// Decide each tool call of a transcript, and count the prompts saved. Nothing is run or stored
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
}

#[derive(Serialize)]
struct Row {
    decision: &'static str,
    tool: String,
    call: String,
    reason: String,
}

pub(crate) async fn run(args: Args, engine: Engine) -> Result<()> {
    let transcript = read(&args.file).context(args.file.display())?;
    let root = args.root.or(transcript.root.map(PathBuf::from));
    let root = workspace_root(root.as_deref().unwrap_or(Path::new(".")))?;
    let mut rehearsal = Rehearsal::new(&engine, engine.config.existing_store().await?);
    let session = rehearsal.session(&root).await?;
    let mut turn = session.turn("").await?;

    let mut decisions = Vec::new();
    for step in transcript.steps {
        let row = match step {
            Step::User(message) => {
                turn = session.turn(message).await?;
                continue;
            }
            Step::Call { tool, arguments, folder } => {
                let folder = folder.as_deref().unwrap_or(&root);
                decide(&engine, &turn, tool, arguments, &root, folder).await?
            }
            Step::Unreadable(why) => unreadable("?".to_owned(), &why),
        };
        decisions.push(row.decision);
        if args.jsonl { output::json_line(&row) } else { print(&row) }?;
    }
    if args.jsonl { Ok(()) } else { print_total(&decisions, &engine, &root) }
}

fn read(file: &Path) -> Result<Transcript> {
    let text = if file == "-" {
        text::read_all(io::stdin(), MAX_MIB)
    } else {
        fs::File::open(file).and_then(|file| text::read_all(file, MAX_MIB))
    };
    Transcript::parse(&text.context("cannot read it")?)
}

async fn decide(
    engine: &Engine,
    turn: &Turn,
    tool: String,
    arguments: Value,
    root: &str,
    folder: &str,
) -> Result<Row> {
    let action = match Action::of(Dialect::Any, &tool, &arguments) {
        Ok(action) => action,
        Err(error) => return Ok(unreadable(tool, &error.to_string())),
    };
    let request = engine.request(&tool, &action, &arguments, folder);
    let call = match action.effect {
        Effect::Run(command) => command,
        Effect::Read { path, glob: Some(glob) } => format!("{glob} in {path}"),
        Effect::Read { path, glob: None } => path,
        Effect::Write(paths) => paths.join("\n"),
        Effect::Unknown => arguments.to_string(),
    };
    let verdict = Verdict::on(ToolCall::new(request, arguments), turn).await?;
    // Nobody answers here, as a person would have, so the breaker would only ever count up.
    turn.reset_breaker();
    Ok(Row { decision: verdict.word(), tool, call, reason: verdict.reason(engine, root) })
}

fn unreadable(tool: String, why: &str) -> Row {
    let reason = Escaped::line(why).to_string();
    Row { decision: "deny", tool, call: "(unreadable)".to_owned(), reason }
}

fn print(Row { decision, tool, call, reason }: &Row) -> Result<()> {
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
        engine.config.file.level,
        Escaped::line(root),
    ))
}
