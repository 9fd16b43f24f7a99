//! What this user's running processes leave beside the store for each other: that a session is alive,
//! and the arguments of the calls that wait at its gates.
//!
//! Invariant: each file is locked by its process, so one that is not locked is a dead process's.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use harness_rig::{GateId, Ledger, SessionError};
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use crate::config::{Config, places};
use crate::error::{Context, Result};

const SESSIONS: &str = "running";
const ARGUMENTS: &str = "waiting";

/// A session that ends with its process.
#[derive(Deserialize, Serialize)]
pub(crate) struct Running {
    pub(crate) scope: String,
    pub(crate) session: String,
    pub(crate) gateway: Option<Gateway>,
}

/// Whose calls a gateway decides, and by which rules.
#[derive(Deserialize, PartialEq, Serialize)]
pub(crate) struct Gateway {
    agent: u32,
    server: String,
    files: Vec<PathBuf>,
    /// A project's files and rules for paths start from it, and budgets are kept for it.
    root: String,
}

/// A file that only the user can read. Dropping this unlocks it, and the next [`sweep`] removes it.
pub(crate) struct Held {
    path: PathBuf,
    _lock: File,
}

/// A waiting call's arguments, which go as soon as it does.
pub(crate) struct Shown(Held);

impl Running {
    pub(crate) fn announce(&self) -> Option<Held> {
        hold(SESSIONS, &self.session, &serde_json::to_vec(self).ok()?)
    }
}

impl Gateway {
    /// For this server of the agent that started this process. `None` where that cannot be told.
    pub(crate) fn of(server: &str, config: &Config, root: &str) -> Option<Self> {
        let files = config.general_files().map(Path::to_owned).collect();
        Some(Self { agent: agent()?, server: server.to_owned(), files, root: root.to_owned() })
    }

    pub(crate) fn is_running(&self) -> bool {
        let is_this =
            |file: &PathBuf| read(file).is_some_and(|it| it.gateway.as_ref() == Some(self));
        files(SESSIONS).filter(is_this).any(|file| is_held(&file))
    }
}

impl Held {
    pub(crate) fn remove(&self) {
        _ = fs::remove_file(&self.path);
    }
}

impl Drop for Shown {
    fn drop(&mut self) {
        self.0.remove();
    }
}

/// The store never holds all arguments, and nobody should approve a call without seeing them.
pub(crate) fn show(gate: GateId, arguments: &str) -> Option<Shown> {
    hold(ARGUMENTS, &gate.to_string(), arguments.as_bytes()).map(Shown)
}

/// The arguments of the call at this gate, unescaped, if a process of this user's holds it.
pub(crate) fn arguments_of(gate: GateId) -> Option<String> {
    fs::read_to_string(places::data_folder().ok()?.join(ARGUMENTS).join(gate.to_string())).ok()
}

/// The ids of the sessions whose processes are alive.
pub(crate) fn living_sessions() -> Vec<String> {
    files(SESSIONS).filter(|file| is_held(file)).filter_map(|it| Some(read(&it)?.session)).collect()
}

/// [`sweep`], after ending the overdue gates. Until it ends, a gate holds its whole command.
pub(crate) async fn tidy(ledger: &Ledger) -> Result<Vec<GateId>> {
    for scope in ledger.scopes().await? {
        scope.end_overdue_gates().await?;
    }
    sweep(ledger).await
}

/// Closes the sessions of processes that have died, which ends their gates, and removes their files.
/// Gives the gates at which nobody was waiting.
pub(crate) async fn sweep(ledger: &Ledger) -> Result<Vec<GateId>> {
    files(ARGUMENTS).filter(|file| !is_held(file)).for_each(|file| _ = fs::remove_file(file));
    let mut ended = Vec::new();
    for file in files(SESSIONS).filter(|file| !is_held(file)) {
        let Some(Running { scope, session, .. }) = read(&file) else { continue };
        let scope = ledger.scope(&scope)?;
        let gates = scope.open_gates().await?.into_iter().filter(|gate| gate.session() == session);
        match scope.close_session(&session).await {
            // It may be in another of this user's stores.
            Err(SessionError::NotFound) => continue,
            closed => closed?,
        }
        ended.extend(gates.map(|gate| gate.id()));
        _ = fs::remove_file(file);
    }
    Ok(ended)
}

fn hold(folder: &str, name: &str, bytes: &[u8]) -> Option<Held> {
    let write = |folder: &Path| -> io::Result<Held> {
        fs::create_dir_all(folder)?;
        // Renamed into place, so that nobody reads a part for the whole, or finds it not locked yet.
        let (mut file, path) = (NamedTempFile::new_in(folder)?, folder.join(name));
        file.as_file().lock()?;
        file.write_all(bytes)?;
        Ok(Held { _lock: file.persist(&path)?, path })
    };
    let folder = places::data_folder().map(|data| data.join(folder));
    let held = folder.and_then(|folder| write(&folder).context(folder.display()));
    held.inspect_err(|error| tracing::warn!("`gates` will know less of this process: {error}")).ok()
}

fn files(folder: &str) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = places::data_folder().ok().and_then(|data| data.join(folder).read_dir().ok());
    let is_in_place =
        |entry: &fs::DirEntry| !entry.file_name().as_encoded_bytes().starts_with(b".");
    entries.into_iter().flatten().flatten().filter(is_in_place).map(|entry| entry.path())
}

fn read(file: &Path) -> Option<Running> {
    serde_json::from_slice(&fs::read(file).ok()?).ok()
}

/// A shared lock, so that two who look at once do not take each other for its process.
fn is_held(file: &Path) -> bool {
    File::open(file)
        .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

/// The nearest process above this one that is not a shell, where there is a `/proc`.
fn agent() -> Option<u32> {
    let field = |process: &str, name: &str| {
        let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
        Some(status.lines().find_map(|line| line.strip_prefix(name))?.trim().to_owned())
    };
    let is_shell = |it: &String| {
        field(it, "Name:").is_some_and(|name| ["sh", "bash", "dash", "zsh"].contains(&&*name))
    };
    std::iter::successors(field("self", "PPid:"), |it| field(it, "PPid:"))
        .find(|it| !is_shell(it))?
        .parse()
        .ok()
}
