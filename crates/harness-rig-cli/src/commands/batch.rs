//! `check --jsonl`: a line out for each line in, in constant memory.

use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;

use harness_engine::{Call, ClaudeCode, DryRun, parse_arguments};
use harness_rig::Refusal;
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

use crate::error::{Context, Error, Result};
use crate::{output, process};

const MAX_LINE_MIB: usize = 1;

#[derive(Deserialize)]
struct Line {
    command: Option<String>,
    tool: Option<String>,
    arguments: Option<Box<RawValue>>,
    workspace_root: Option<PathBuf>,
}

pub(super) async fn run(dry_run: &mut DryRun) -> Result<()> {
    let mut input = BufReader::new(process::input());
    let mut bytes = Vec::new();
    for number in 1_u64.. {
        bytes.clear();
        let mut capped = input.by_ref().take((MAX_LINE_MIB << 20) as u64 + 1);
        if capped.read_until(b'\n', &mut bytes).context("standard input")? == 0 {
            break;
        }
        let is_cut = bytes.len() > MAX_LINE_MIB << 20 && !bytes.ends_with(b"\n");
        let answer = if is_cut {
            Err(Error::new(format_args!("it is over the limit of {MAX_LINE_MIB} MiB")))
        } else if bytes.trim_ascii().is_empty() {
            continue;
        } else {
            answer(dry_run, &bytes).await
        };
        output::json_line(&answer.unwrap_or_else(|error| {
            let reason = format!("line {number}: {error}");
            output::complain(&reason);
            json!({ "decision": "deny", "reason": reason, "left_to": null, "confined": false })
        }))?;
        if is_cut {
            input.skip_until(b'\n').context("standard input")?;
        }
    }
    Ok(())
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
            (Call::new(&ClaudeCode, &tool, arguments)?, workspace_root.unwrap_or(".".into()))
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
