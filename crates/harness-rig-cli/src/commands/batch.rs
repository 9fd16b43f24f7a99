//! `check --jsonl`: a line out for each line in, in constant memory.

use std::path::PathBuf;
use std::sync::mpsc::{Receiver, SyncSender};
use std::thread;

use harness_engine::{Call, ClaudeCode, DryRun, Engine, parse_arguments};
use harness_rig::Refusal;
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

use super::in_order::{self, MAX_LINE_MIB};
use crate::error::{Context, Error, Result};
use crate::{output, process};

/// Each may ask a model, and has sessions of its own.
const MAX_WORKERS: usize = 4;

#[derive(Deserialize)]
struct Line {
    command: Option<String>,
    tool: Option<String>,
    arguments: Option<Box<RawValue>>,
    workspace_root: Option<PathBuf>,
}

/// No line bears on another, so each core takes its share.
pub(super) async fn run(engine: &Engine) -> Result<()> {
    let mut workers = Vec::new();
    for _ in 0..thread::available_parallelism().map_or(1, usize::from).min(MAX_WORKERS) {
        let mut dry_run = engine.dry_run().await?;
        workers.push(move |lines: Receiver<in_order::Line>, answers: SyncSender<_>| {
            process::block_on(async move {
                for (number, bytes) in lines {
                    let answer = match bytes {
                        Some(bytes) => answer(&mut dry_run, &bytes).await,
                        None => Err(Error::new(format_args!(
                            "it is over the limit of {MAX_LINE_MIB} MiB"
                        ))),
                    };
                    _ = answers.send(answer.map_err(|error| format!("line {number}: {error}")));
                }
                Ok(())
            })
        });
    }
    in_order::run(workers, |answer| {
        output::json_line(&answer.unwrap_or_else(|reason| {
            output::complain(&reason);
            json!({ "decision": "deny", "reason": reason, "left_to": null, "confined": false })
        }))
    })
}

async fn answer(dry_run: &mut DryRun, bytes: &[u8]) -> Result<Value> {
    const EXPECTED: &str = "expected a JSON object with `command` and `workspace_root`, or with `tool` and `arguments`";
    // Serde would take an array for the fields in order.
    if !bytes.trim_ascii_start().starts_with(b"{") {
        return Err(Error::new(EXPECTED));
    }
    let line = serde_json::from_slice(bytes.trim_ascii_end());
    let line: Line = line
        .map_err(|it| it.to_string().replace(" at line 1 column ", " at column "))
        .context(EXPECTED)?;
    let (call, root) = match line {
        Line { command: Some(command), workspace_root: Some(root), .. } => {
            (Call::shell(&command), root)
        }
        Line { command: None, tool: Some(tool), arguments, workspace_root } => {
            let arguments = parse_arguments(arguments.as_ref().map_or("{}", |it| it.get()))
                .context("`arguments`")?;
            (Call::new_with(&ClaudeCode, &tool, arguments)?, workspace_root.unwrap_or(".".into()))
        }
        _ => return Err(Error::new(EXPECTED)),
    };
    let verdict = dry_run.decide(root, &call).await?;
    if let Some(Refusal::Invalid(error)) = verdict.refusal() {
        return Err(Error::new(error));
    }
    let mut answer = json!({
        "decision": verdict.word(),
        "reason": verdict.reason(),
        "left_to": verdict.left_to(),
        "confined": verdict.is_confined(),
    });
    if let (Some(fields), shadows @ [_, ..]) = (answer.as_object_mut(), verdict.shadows()) {
        fields.insert("shadow".into(), shadows.iter().map(ToString::to_string).collect());
    }
    Ok(answer)
}
