//! `gates`: the calls that wait for a person, in any process that shares the store.

use harness_engine::Records;
use harness_gate::Escaped;
use harness_rig::{Answer, Choice, Gate, Scope};
use serde_json::json;

use super::prefix::only_match;
use crate::error::{Context, Result};
use crate::options::Options;
use crate::output::{self, BOLD};
use crate::process;

/// List, approve or deny the calls that wait for a person
#[derive(clap::Subcommand)]
#[command(after_help = "\
Examples:
  harness-rig gates list
  harness-rig gates approve 3f2a9c1e
  harness-rig gates deny 3f2a9c1e --feedback 'Use the staging database.'")]
pub(crate) enum Command {
    /// Show the open gates, oldest first
    List {
        /// Print a line of JSON for each
        #[arg(long)]
        jsonl: bool,
    },
    /// Let a call run once
    Approve {
        #[command(flatten)]
        target: Target,
        /// Also save the rules that the gate offers, for every session in its workspace
        #[arg(long)]
        always: bool,
        /// Also save them until its session ends
        #[arg(long, conflicts_with = "always")]
        for_session: bool,
    },
    /// Refuse a call
    Deny {
        #[command(flatten)]
        target: Target,
        /// Tell the model what to do instead
        #[arg(long, value_name = "TEXT")]
        feedback: Option<String>,
    },
}

#[derive(clap::Args)]
pub(crate) struct Target {
    /// The gate's id, or the start of it
    id: String,
    /// Keep this in the record. The model does not see it
    #[arg(long, value_name = "TEXT")]
    note: Option<String>,
}

pub(crate) async fn run(command: Command, options: &Options) -> Result<()> {
    let records = options.records().await?;
    let gates = records.open_gates().await?;
    let (target, answer) = match command {
        Command::List { jsonl } => return list(&records, &gates, jsonl),
        Command::Approve { target, always: true, .. } => (target, Choice::ApproveAlways.into()),
        Command::Approve { target, for_session: true, .. } => {
            (target, Choice::ApproveForSession.into())
        }
        Command::Approve { target, .. } => (target, Choice::ApproveOnce.into()),
        Command::Deny { target, feedback } => {
            (target, feedback.map_or(Choice::Deny.into(), Answer::deny_with_feedback))
        }
    };
    let answer = target.note.into_iter().fold(answer.by(process::user()), Answer::with_note);
    let (scope, gate) =
        only_match(gates, |(_, gate)| gate.id().to_string(), &target.id, "open gate")?;
    scope.respond(gate.id(), answer.clone()).await.context(format_args!("gate {}", gate.id()))?;
    output::line(format_args!("Gate {} is {answer}.", gate.id()))
}

fn list(records: &Records, gates: &[(Scope, Gate)], jsonl: bool) -> Result<()> {
    if gates.is_empty() && !jsonl {
        return output::line("No gate is open.");
    }
    for (scope, gate) in gates {
        let session = gate.session_label().unwrap_or(gate.session());
        let (opened, deadline) =
            (output::time(gate.opened_at()), gate.deadline().map(output::time));
        let arguments = records.arguments_at(gate);
        if jsonl {
            output::json_line(&json!({
                "id": gate.id(),
                "workspace": scope.name(),
                "session": session,
                "tool": gate.request().tool_name(),
                "prompt": gate.to_string(),
                "arguments": arguments,
                "choices": gate.choices(),
                "opened": opened,
                "deadline": deadline,
            }))?;
        } else {
            let shown = |text: String| format!("Arguments:\n  | {}\n", output::indented(&text, 2));
            output::line(format_args!(
                "{}\nSession: {}\nOpen: from {opened} until {}\n{gate}\n{}",
                output::styled(BOLD, format_args!("Gate {}", gate.id())),
                Escaped::line(session),
                deadline.as_deref().unwrap_or("it is answered"),
                arguments.map(shown).unwrap_or_default(),
            ))?;
        }
    }
    Ok(())
}
