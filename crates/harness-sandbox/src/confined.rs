//! A command that can only start confined.

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::process::Command;

use crate::error::Result;
use crate::launch::Run;
use crate::set_aside::SetAside;

/// A confined command, to be started once. Use it as the `Command` that it derefs to.
///
/// Dropping it is [finishing](Self::finish) it, which kills the process. So the easy mistake is
/// `confine(…)?.spawn()`: keep this until the child has ended. The child also ends with the thread that
/// started it. Set variables before confining: here they would be bubblewrap's own.
pub struct Confined<C = Command> {
    // It is dropped first, since the run waits for the descriptors that this holds.
    pub(crate) command: C,
    pub(crate) run: Run,
}

impl<C> Confined<C> {
    /// Sends a signal, by its number, to the command and to its process group. The child that
    /// `spawn` gives is bubblewrap, which passes none on.
    pub fn signal(&self, number: i32) {
        self.run.signal(number);
    }

    /// Whether the command started and has ended. If not, a child's status is that of bubblewrap,
    /// which could not set it up.
    pub fn has_run(&self) -> bool {
        self.run.has_run()
    }

    /// Kills what is left of the command, and moves away the frozen files that it made.
    ///
    /// If this process is killed first, the next command in the workspace does it.
    ///
    /// # Errors
    /// If such a file may still be there.
    pub fn finish(self) -> Result<Vec<SetAside>> {
        drop(self.command);
        self.run.finish()
    }
}

impl<C> Deref for Confined<C> {
    type Target = C;

    fn deref(&self) -> &C {
        &self.command
    }
}

impl<C> DerefMut for Confined<C> {
    fn deref_mut(&mut self) -> &mut C {
        &mut self.command
    }
}

impl<C> fmt::Debug for Confined<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Confined").finish_non_exhaustive()
    }
}
