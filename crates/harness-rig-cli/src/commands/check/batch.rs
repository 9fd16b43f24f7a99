//! `check --jsonl`: a line out for each line in, in constant memory.

use std::io::{self, BufRead, BufReader, Read};
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::json;

use crate::engine::{Engine, workspace_root};
use crate::error::{Context, Error, Result};
use crate::rehearsal::Rehearsal;
use crate::verdict::Verdict;
use crate::{output, text};

const MAX_LINE_MIB: usize = 1;

#[derive(Deserialize)]
struct Line {
    command: String,
    workspace_root: PathBuf,
}

pub(super) async fn run(engine: &Engine, rehearsal: &mut Rehearsal<'_>) -> Result<()> {
    // A fault in the configuration is not one of the first line's.
    rehearsal.session("/").await?.close().await?;

    let mut input = BufReader::new(text::decoded(io::stdin()));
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
            answer(engine, rehearsal, &bytes).await
        };
        let (decision, reason) = answer.unwrap_or_else(|error| {
            let reason = format!("line {number}: {error}");
            output::complain(&reason);
            ("deny", reason)
        });
        output::json_line(&json!({ "decision": decision, "reason": reason }))?;
        if is_cut {
            input.skip_until(b'\n').context("standard input")?;
        }
    }
    Ok(())
}

async fn answer(
    engine: &Engine,
    rehearsal: &mut Rehearsal<'_>,
    bytes: &[u8],
) -> Result<(&'static str, String)> {
    const EXPECTED: &str = "expected a JSON object with `command` and `workspace_root`";
    // Serde would take an array for the fields in order.
    if !bytes.trim_ascii_start().starts_with(b"{") {
        return Err(Error::new(EXPECTED));
    }
    let line: Line = serde_json::from_slice(bytes.trim_ascii_end())
        .map_err(|error| Error::new(format_args!("{EXPECTED}: {}", text::within_line(&error))))?;
    let root = workspace_root(&line.workspace_root)?;
    match super::decide(engine, rehearsal, &line.command, &root).await? {
        Verdict::Deny(harness_rig::Refusal::Invalid(error)) => Err(error.into()),
        verdict => Ok((verdict.word(), verdict.reason(engine, &root))),
    }
}
