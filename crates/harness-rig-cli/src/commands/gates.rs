//! `gates`: the calls that wait for a person, in any process that shares the store.

use std::time::Duration;

use harness_engine::Records;
use harness_rig::{Answer, Choice, Ending, Gate, GateEvent, Scope};

use super::approval::Approval;
use super::gate_view::View;
use super::prefix::only_match;
use crate::error::{Context, Error, Result};
use crate::options::Options;
use crate::output;

/// How long a watch waits before it tries a store again, or looks for processes that have died.
const RETRY: Duration = Duration::from_secs(2);

/// List, approve or deny the calls that wait for a person
#[derive(clap::Subcommand)]
#[command(
    defer = true,
    after_help = "\
Examples:
  harness-rig gates list
  harness-rig gates approve 3f2a9c1e
  harness-rig gates approve 3f2a9c1e --change '{\"amount\": 40}'
  harness-rig gates deny 3f2a9c1e --feedback 'Use the staging database.'"
)]
pub(crate) enum Command {
    /// Show the open gates, oldest first
    List {
        /// Print a line of JSON for each
        #[arg(long)]
        jsonl: bool,
    },
    /// Show one gate, even if it has ended
    Show {
        /// The gate's id, or the start of an open one's
        id: String,
        /// Print a line of JSON
        #[arg(long)]
        jsonl: bool,
    },
    /// Show each gate that a person must see as it opens, and say when it ends, until stopped
    Watch {
        /// Print a line of JSON for each event
        #[arg(long)]
        jsonl: bool,
    },
    /// Let a call run once
    Approve {
        #[command(flatten)]
        target: Target,
        #[command(flatten)]
        approval: Approval,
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
    let config = options.load()?;
    let records = match command {
        Command::Watch { .. } => Records::open_or_create(&config).await?,
        _ => Records::open(&config).await?,
    };
    // Reading must work on a store that cannot be written.
    match records.tidy().await {
        Ok(ended) => ended.iter().for_each(|id| {
            output::complain(format_args!(
                "nobody waits at gate {id}: its process has died, so it is closed"
            ))
        }),
        Err(error) => {
            output::complain(format_args!("cannot end the gates that nobody waits at: {error}"))
        }
    }
    let view = |jsonl| View { records: &records, jsonl };
    let ((scope, gate, _), answer, note) = match command {
        Command::List { jsonl } => return list(view(jsonl)).await,
        Command::Watch { jsonl } => return watch(view(jsonl)).await,
        Command::Show { id, jsonl } => {
            let (scope, gate, ending) = find(&records, &id).await?;
            return view(jsonl).gate(&scope, &gate, ending.as_ref(), None).await;
        }
        Command::Approve { target, approval } => {
            let found = find(&records, &target.id).await?;
            let answer = approval.answer(&found.1);
            (found, answer, target.note)
        }
        Command::Deny { target, feedback } => {
            let answer = feedback.map_or(Choice::Deny.into(), Answer::deny_with_feedback);
            (find(&records, &target.id).await?, answer, target.note)
        }
    };
    let (id, answer) =
        (gate.id(), note.into_iter().fold(config.sign(answer, None), Answer::with_note));
    scope.respond(id, answer.clone()).await.context(format_args!("gate {id}"))?;
    match scope.gate(id).await {
        Ok(Some((_, None))) => {
            output::line(format_args!("Your approval is stored. Gate {id} waits for more people."))
        }
        _ => output::line(format_args!("Gate {id} is {answer}.")),
    }
}

async fn find(records: &Records, id: &str) -> Result<(Scope, Gate, Option<Ending>)> {
    if let Ok(whole) = id.parse() {
        let none = || Error::new(format_args!("there is no gate `{whole}`"));
        return records.ledger().gate(whole).await?.ok_or_else(none);
    }
    let (scope, gate) = only_match(
        records.open_gates().await?,
        |(_, gate)| gate.id().to_string(),
        id,
        "open gate",
    )?;
    Ok((scope, gate, None))
}

async fn list(view: View<'_>) -> Result<()> {
    let gates = view.records.open_gates().await?;
    if gates.is_empty() && !view.jsonl {
        return output::line("No gate is open.");
    }
    for (scope, gate) in &gates {
        view.gate(scope, gate, None, None).await?;
    }
    Ok(())
}

async fn watch(view: View<'_>) -> Result<()> {
    let mut feed = view.records.ledger().gates();
    loop {
        let Ok(news) = tokio::time::timeout(RETRY, feed.next()).await else {
            _ = view.records.tidy().await;
            continue;
        };
        match news {
            Ok((scope, GateEvent::Opened(gate))) => {
                view.gate(&scope, &gate, None, Some("opened")).await?
            }
            Ok((scope, GateEvent::PartlyApproved(gate))) => {
                view.gate(&scope, &gate, None, Some("partly_approved")).await?
            }
            Ok((_, GateEvent::Ended(id, ending))) => view.ending(id, &ending)?,
            Ok(_) => {}
            Err(error) => {
                output::complain(Error::from(error));
                tokio::time::sleep(RETRY).await;
            }
        }
    }
}
