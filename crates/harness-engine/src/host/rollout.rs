//! Finds a command's folder in Codex's log of its session, which it calls a rollout.
//!
//! Codex logs the model's call before it starts on it, and writes the log out before it names the file
//! to a hook. So the call that a hook is asked about is among those that have no output yet.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use harness_gate::Arguments;
use serde::Deserialize;
use serde_json::Value;

use super::arguments::Input;
use super::event::{HookEvent, HookStage};

/// A call with an id is found near the end, or not at all.
const RECENT_BYTES: u64 = 256 << 10;
const MAX_BYTES: u64 = 256 << 20;
const MAX_LINE_BYTES: u64 = 32 << 20;

const SHELLS: &[&str] = &["exec_command", "shell", "shell_command"];
/// JavaScript that makes calls of its own, which are not logged.
const SCRIPTS: &[&str] = &["exec", "js_repl"];

pub(super) enum Logged {
    /// It runs in this absolute folder, or if that is empty in the event's, and in the usual shell.
    In(String),
    /// The log does not have it, or there is no log.
    Missing,
    /// It may be one of several calls that differ, or have a shell of the model's choice.
    Unsure,
}

/// What a log, or its end, says of the present.
#[derive(Default)]
struct Log {
    /// The calls with no output yet, by id.
    waiting: HashMap<String, Item>,
    /// The folder of the turn, from which a relative `workdir` starts.
    folder: Option<String>,
}

#[derive(Deserialize)]
struct Line {
    #[serde(rename = "type", default)]
    kind: String,
    payload: Item,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Item {
    #[serde(rename = "type")]
    kind: String,
    call_id: String,
    name: String,
    /// JSON.
    arguments: String,
    cwd: Option<String>,
}

pub(super) fn look_up(event: &HookEvent, command: &str) -> Logged {
    let Some(path) = event.transcript_path.as_deref().filter(|path| path.is_file()) else {
        return Logged::Missing;
    };
    // An approval is only ever given to an event with no id, so any waiting call could be the one.
    let id = event.tool_use_id.as_ref().filter(|_| event.stage != HookStage::PermissionRequest);
    let Ok(log) = Log::read(path, id.map(|_| RECENT_BYTES)) else { return Logged::Unsure };
    let mut found = Logged::Missing;
    for call in log.waiting.values().filter(|call| id.is_none_or(|id| *id == call.call_id)) {
        let input = Arguments::parse(&call.arguments).unwrap_or_default();
        let arguments = Input(&call.name, &input);
        match &*call.name {
            name if SCRIPTS.contains(&name) => return Logged::Unsure,
            name if SHELLS.contains(&name) => {}
            _ => continue,
        }
        let (Ok(logged), Ok(folder)) = (arguments.command(), arguments.optional(&["workdir"]))
        else {
            return Logged::Unsure;
        };
        if logged != command {
            continue;
        }
        let mut folder = folder.unwrap_or_default();
        if !folder.is_empty() && Path::new(&folder).is_relative() {
            let turns = log.folder.clone().or_else(|| Log::read(path, None).ok()?.folder);
            folder = format!("{}/{folder}", turns.as_deref().unwrap_or(&event.cwd));
        }
        let is_elsewhere = !input.get("environment_id").is_null()
            || matches!(&found, Logged::In(earlier) if *earlier != folder);
        if is_elsewhere || !is_usual_shell(&input.get("shell")) {
            return Logged::Unsure;
        }
        found = Logged::In(folder);
    }
    found
}

/// Whether a prompt about a patch may be for one that a command applies. Codex then takes its paths
/// from the command's folder, and tells the hook no more than it does of the patch tool's own.
pub(super) fn patch_may_be_a_commands(event: &HookEvent) -> bool {
    let is_prompt = event.stage == HookStage::PermissionRequest;
    let Some(path) = event.transcript_path.as_deref().filter(|path| is_prompt && path.is_file())
    else {
        return false;
    };
    let runs_commands =
        |call: &Item| SHELLS.contains(&&*call.name) || SCRIPTS.contains(&&*call.name);
    Log::read(path, None).map_or(true, |log| log.waiting.values().any(runs_commands))
}

/// The model can name any file as its shell, and can have written that file.
pub(super) fn is_usual_shell(shell: &Value) -> bool {
    shell.is_null() || ["bash", "/bin/bash", "/usr/bin/bash"].iter().any(|usual| shell == usual)
}

impl Log {
    /// Reads all of it, or only its last bytes.
    fn read(path: &Path, last: Option<u64>) -> io::Result<Self> {
        let mut file = File::open(path)?;
        let length = file.metadata()?.len();
        let start = last.map_or(0, |last| length.saturating_sub(last));
        if length - start > MAX_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        file.seek(SeekFrom::Start(start))?;
        let (mut file, mut line, mut log) = (BufReader::new(file), Vec::new(), Self::default());
        while file.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? > 0 {
            if line.len() as u64 == MAX_LINE_BYTES {
                return Err(io::ErrorKind::FileTooLarge.into());
            }
            // Some lines have other shapes, and the first and last may be cut.
            if let Ok(line) = serde_json::from_slice(&line) {
                log.add(line);
            }
            line.clear();
        }
        Ok(log)
    }

    fn add(&mut self, Line { kind, payload: item }: Line) {
        match (&*kind, &*item.kind) {
            ("session_meta" | "turn_context", _) => self.folder = item.cwd,
            (_, "function_call" | "custom_tool_call") => {
                drop(self.waiting.insert(item.call_id.clone(), item))
            }
            (_, "function_call_output" | "custom_tool_call_output") => {
                drop(self.waiting.remove(&item.call_id))
            }
            _ => {}
        }
    }
}
