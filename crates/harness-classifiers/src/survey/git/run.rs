//! Runs one of git's queries, within bounds.

use std::io::Read as _;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use crate::survey::found::Found;
use crate::survey::memo::Stamps;

/// git could not be started, or passed a limit.
#[derive(Clone, Copy, Debug)]
pub(in crate::survey) struct Failure;

const MAX_OUTPUT_BYTES: u64 = 64 << 20;
const TIME_LIMIT: Duration = Duration::from_secs(5);

/// Each of these could otherwise start a program, or change what is listed.
const OVERRIDES: [&str; 5] = [
    "core.fsmonitor=",
    "diff.relative=false",
    "log.diffMerges=separate",
    "log.showRoot=true",
    "log.showSignature=false",
];

/// What git prints, or `None` if it refuses the query.
pub(super) fn git<'a>(
    folder: &Path,
    arguments: impl IntoIterator<Item = &'a str>,
) -> Result<Option<String>, Failure> {
    let mut child = Command::new("git")
        .args(OVERRIDES.iter().flat_map(|setting| ["-c", setting]))
        .args(arguments)
        .current_dir(folder)
        // A partial clone fetches what it lacks, with the programs that it names.
        .envs([("GIT_NO_LAZY_FETCH", "1"), ("GIT_ALLOW_PROTOCOL", ""), ("GIT_OPTIONAL_LOCKS", "0")])
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .map_err(|_| Failure)?;
    let (sender, receiver) = mpsc::channel();
    let reader = child.stdout.take().map(|output| {
        thread::Builder::new().spawn(move || {
            let mut bytes = Vec::new();
            let size = output.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes);
            let is_whole = size.is_ok_and(|size| (size as u64) < MAX_OUTPUT_BYTES);
            sender.send(is_whole.then_some(bytes)).ok();
        })
    });
    let output = reader.and_then(|_| receiver.recv_timeout(TIME_LIMIT).ok()?);
    if output.is_none() {
        child.kill().ok();
    }
    let status = child.wait().map_err(|_| Failure)?;
    let output = output.filter(|_| status.code().is_some()).ok_or(Failure)?;
    Ok(status.success().then(|| String::from_utf8_lossy(&output).into_owned()))
}

/// A failure may not happen again, so it is not remembered.
pub(in crate::survey) fn or_too_much(
    found: Result<Option<Found>, Failure>,
    stamps: &mut Stamps,
) -> Option<Found> {
    found.unwrap_or_else(|Failure| {
        stamps.forget();
        Some(Found::TooMuch)
    })
}
