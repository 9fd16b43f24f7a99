//! What a command is held to.

use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use crate::confined::Confined;
use crate::error::Result;
use crate::launch;
use crate::rules::{FileRules, NoRules};
use crate::set_aside::SetAside;
use crate::terms::{Access, Terms};

/// What a command is held to. It is only a description, until it [confines](Self::confine) one.
///
/// | A confined command | |
/// | --- | --- |
/// | reads | the workspace and its repository, the system's folders, and toolchains with their caches |
/// | writes | the temporary folder, and the workspace if it is [`editing`](Self::editing), but not `.git` |
/// | has none of | the home folder, the network, Unix sockets, other processes, most variables |
///
/// A relative path starts from the workspace.
#[derive(Clone)]
#[must_use]
pub struct Confinement(Terms);

impl Confinement {
    /// Lets a command read this workspace.
    pub fn reading(workspace: impl Into<PathBuf>) -> Self {
        Self(Terms {
            workspace: workspace.into(),
            can_edit: false,
            paths: Vec::new(),
            variables: Vec::new(),
            rules: Arc::new(NoRules),
            state: None,
        })
    }

    /// Lets a command read and write this workspace.
    pub fn editing(workspace: impl Into<PathBuf>) -> Self {
        Self(Terms { can_edit: true, ..Self::reading(workspace).0 })
    }

    /// Adds a folder or file to read, if it exists. The [rules](Self::with_rules) hold in it.
    pub fn readable(self, path: impl Into<PathBuf>) -> Self {
        self.with(path, Access::Readable)
    }

    /// Adds a folder to read and write, if it exists. The rules hold in it.
    pub fn writable(self, path: impl Into<PathBuf>) -> Self {
        self.with(path, Access::Writable)
    }

    /// Keeps a file or folder from being changed. If there is none, an empty folder holds its place
    /// while the command runs, so that it cannot be made even for a moment.
    pub fn frozen(self, path: impl Into<PathBuf>) -> Self {
        self.with(path, Access::Frozen)
    }

    /// Shows a file or folder as empty, and keeps it from being changed, if it exists.
    pub fn hidden(self, path: impl Into<PathBuf>) -> Self {
        self.with(path, Access::Hidden)
    }

    /// Sets the rules for the files in the workspace, and in the folders that are added.
    pub fn with_rules(self, rules: impl FileRules + 'static) -> Self {
        Self(Terms { rules: Arc::new(rules), ..self.0 })
    }

    /// Asks the rules about this path and all below it too, if a command could see it.
    pub fn ruled(self, path: impl Into<PathBuf>) -> Self {
        self.with(path, Access::Ruled)
    }

    /// Passes on one more variable of this process.
    pub fn variable(mut self, name: impl Into<OsString>) -> Self {
        self.0.variables.push(name.into());
        self
    }

    /// Sets the folder for notes on running commands, and for what is set aside. It is hidden. By
    /// default it is `~/.local/state/harness-sandbox`.
    ///
    /// Commands that run in one workspace at the same time must share it.
    pub fn keeping_state_in(self, folder: impl Into<PathBuf>) -> Self {
        Self(Terms { state: Some(folder.into()), ..self.0 })
    }

    /// Finds out whether this machine can confine, by starting a confined process.
    ///
    /// # Errors
    /// [`Error::Unavailable`](crate::Error::Unavailable), with the cause and the remedy.
    pub fn check_available(&self) -> Result<()> {
        launch::probe(&self.0)
    }

    /// A confined command with this one's program, arguments and folder, and the variables that were
    /// set on it. Its streams cannot be read, so set those on the result.
    ///
    /// This looks through the workspace as it is now, so start the result at once.
    ///
    /// # Errors
    /// If there is no sandbox, the workspace is the home folder or above it, the command's folder is
    /// not one that it could see, or over 2,000 files have to be hidden or frozen.
    pub fn confine(&self, command: &Command) -> Result<Confined> {
        launch::prepare(&self.0, command).map(|(command, run)| Confined { command, run })
    }

    /// [`confine`](Self::confine), for tokio. It blocks while it looks through the workspace.
    ///
    /// # Errors
    /// As `confine`.
    #[cfg(feature = "tokio")]
    pub fn confine_tokio(
        &self,
        command: &tokio::process::Command,
    ) -> Result<Confined<tokio::process::Command>> {
        let Confined { command, run } = self.confine(command.as_std())?;
        Ok(Confined { command: command.into(), run })
    }

    /// [Finishes](Confined::finish) for the processes that were killed while they had a command in this
    /// workspace. Confining the next command does that too.
    ///
    /// # Errors
    /// If a frozen file that one made may still be there.
    pub fn clear_up(&self) -> Result<Vec<SetAside>> {
        launch::recover(&self.0)
    }

    fn with(mut self, path: impl Into<PathBuf>, access: Access) -> Self {
        self.0.paths.push((path.into(), access));
        self
    }
}

impl fmt::Debug for Confinement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Terms { workspace, can_edit, paths, .. } = &self.0;
        f.debug_struct("Confinement")
            .field("workspace", workspace)
            .field("can_edit", can_edit)
            .field("paths", paths)
            .finish_non_exhaustive()
    }
}
