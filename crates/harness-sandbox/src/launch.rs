//! Takes a command from its terms to bubblewrap, and clears up after it.
//!
//! Invariant: the workspace is looked through, and swept, only under its lock, and a command's journal is
//! written before the lock is let go. So each command knows what every other could have made.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use crate::bubblewrap::{self, Invocation, Status};
use crate::error::{At, Error, Result};
use crate::plan::{self, Listed, Places, Plan};
use crate::rules::FileRules;
use crate::runs::{Journal, Notes, State, sweep};
use crate::set_aside::SetAside;
use crate::terms::{Access, Terms};

/// A command that may be running.
pub(crate) struct Run {
    state: State,
    /// `None` once it has been cleared up after.
    notes: Option<Notes>,
    status: Status,
    listed: Listed,
    rules: Arc<dyn FileRules>,
    /// What an earlier command left, whose process was killed.
    recovered: Vec<SetAside>,
}

pub(crate) fn probe(terms: &Terms) -> Result<()> {
    let program = bubblewrap::find(&writable(terms))?;
    let mut echo = Command::new("/bin/sh");
    echo.args(["-c", "echo confined"]);
    let layout = plan::system();
    let invocation = Invocation { layout: &layout, variables: &[], folder: Path::new("/") };
    let mut command = invocation.command(&program, &echo, None)?;
    match command.stdin(Stdio::null()).output() {
        Ok(output) if output.status.success() && output.stdout == b"confined\n" => Ok(()),
        Ok(output) => Err(bubblewrap::explain(&String::from_utf8_lossy(&output.stderr))),
        Err(error) => Err(bubblewrap::explain(&error.to_string())),
    }
}

pub(crate) fn prepare(terms: &Terms, command: &Command) -> Result<(Command, Run)> {
    let places = Places::find(terms)?;
    let program = bubblewrap::find(&writable(terms))?;
    let state = State::open(&places.state, &places.workspace)?;
    let lock = state.lock()?;
    let (recovered, running) = take_stock(terms, &state)?;

    let mut notes = state.new_run()?;
    let start = || {
        let mut plan = Plan::new(terms, &places, &state.cache(), &notes.folder)?;
        plan.placeholders().iter().try_for_each(|folder| state.hold_place(folder))?;
        let scan = plan.restrict(|found| running.iter().all(|other| other.vouches_for(found)))?;
        let folder = command.get_current_dir().unwrap_or(Path::new("."));
        let folder = folder.canonicalize().at(folder)?;
        if !plan.layout.shows(&folder) {
            return Err(Error::unsuitable(&folder, "is not a folder that a confined command sees"));
        }
        let variables = plan::variables(terms, command);
        let invocation =
            Invocation { layout: &plan.layout, variables: &variables, folder: &folder };
        let status = Status::in_folder(&notes.folder).create()?;
        Ok((invocation.command(&program, command, Some(status))?, scan))
    };
    let started = start().and_then(|(command, scan)| {
        notes.write(Journal { watched: scan.watched, known: scan.known })?;
        Ok((command, scan.listed))
    });
    let (command, listed) = match started {
        Ok(started) => started,
        Err(error) => return state.remove(notes).and(Err(error)),
    };
    drop(lock);
    let (status, rules) = (Status::in_folder(&notes.folder), terms.rules.clone());
    Ok((command, Run { state, notes: Some(notes), status, listed, rules, recovered }))
}

fn writable(terms: &Terms) -> Vec<PathBuf> {
    let given = terms.paths(Access::Writable).chain([terms.workspace.clone()]);
    given.map(|folder| folder.canonicalize().unwrap_or(folder)).collect()
}

pub(crate) fn recover(terms: &Terms) -> Result<Vec<SetAside>> {
    let places = Places::find(terms)?;
    let state = State::open(&places.state, &places.workspace)?;
    let _lock = state.lock()?;
    Ok(take_stock(terms, &state)?.0)
}

/// Clears up after the commands whose processes were killed, and gives the journals of the others.
fn take_stock(terms: &Terms, state: &State) -> Result<(Vec<SetAside>, Vec<Journal>)> {
    let (mut recovered, mut running) = (Vec::new(), Vec::new());
    for notes in state.runs()? {
        if notes.is_abandoned() {
            recovered.extend(clear_up(notes, &Listed::new(), &*terms.rules, state)?);
        } else {
            running.push(notes.journal);
        }
    }
    Ok((recovered, running))
}

impl Run {
    pub(crate) fn signal(&self, number: i32) {
        self.status.signal(number);
    }

    pub(crate) fn has_run(&self) -> bool {
        self.status.has_run()
    }

    pub(crate) fn finish(mut self) -> Result<Vec<SetAside>> {
        self.end()
    }

    fn end(&mut self) -> Result<Vec<SetAside>> {
        let Some(notes) = self.notes.take() else { return Ok(Vec::new()) };
        let _lock = self.state.lock()?;
        let moved = clear_up(notes, &self.listed, &*self.rules, &self.state)?;
        Ok([std::mem::take(&mut self.recovered), moved].concat())
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        match self.end() {
            Ok(moved) if moved.is_empty() => {}
            Ok(moved) => tracing::warn!(count = moved.len(), "files were set aside"),
            Err(error) => tracing::warn!(%error, "a confined command was not cleared up after"),
        }
    }
}

/// If this fails the notes stay, and no command starts in the workspace until it has worked.
fn clear_up(
    notes: Notes,
    listed: &Listed,
    rules: &dyn FileRules,
    state: &State,
) -> Result<Vec<SetAside>> {
    // A child in the background could otherwise make a file behind the sweep.
    Status::in_folder(&notes.folder).stop()?;
    let moved = sweep(&notes.journal, listed, rules, &state.set_aside(&notes))?;
    state.remove(notes)?;
    Ok(moved)
}
