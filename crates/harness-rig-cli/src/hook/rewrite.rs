//! The command that takes the place of one which is approved only to run confined.

use harness_engine::{HookAnswer, HookEvent};
use serde_json::Value;

use crate::error::{Context, Result};
use crate::options::Options;

/// The tool's new input, if the answer needs one.
pub(super) fn input(
    answer: &HookAnswer,
    event: &HookEvent,
    agent: &str,
    options: &Options,
) -> Result<Option<Value>> {
    let HookAnswer::AllowConfined { command, workspace, level, .. } = answer else {
        return Ok(None);
    };
    let words = options.command_line(&["confine"])?;
    let rest = ["--level", level.as_str(), "--root", workspace, "--agent", agent];
    let rest = rest.into_iter().chain(["--script", "/dev/fd/3", "--", command]);
    let confine = shlex::try_join(words.iter().map(String::as_str).chain(rest));
    // The output goes where it would have, and the folder that the script ends in comes back on 3.
    let line = format!(
        r#"{{ confined_folder=$({} 3>&1 1>&4 4>&-); }} 4>&1 && cd -- "${{confined_folder:-.}}""#,
        confine.context("cannot quote the command")?
    );
    let mut input = event.tool_input().value().as_object().cloned().unwrap_or_default();
    input.insert("command".to_owned(), line.into());
    Ok(Some(input.into()))
}
