//! An approved command, ready to start where it was approved to run.

use std::ops::{Deref, DerefMut};

use harness_gate::Request;
use harness_sandbox::{Confined, Confinement};
use tokio::process::Command;

use crate::error::{Context, Result};

/// An approved bash command, with its folder set. Start it as the `Command` that it derefs to, and keep
/// this until it has ended.
#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "each one stands for a process")]
pub enum Shell {
    /// Its approval rests on the sandbox, so it cannot start in any other way.
    Confined(Confined<Command>),
    /// A rule or a person approved it to run as it is, or there is no sandbox.
    Unconfined(Command),
}

impl Shell {
    pub(crate) async fn new(request: &Request, confinement: Option<Confinement>) -> Result<Self> {
        let mut bash = Command::new("bash");
        bash.args(["-c", "--", request.command()]).current_dir(request.working_directory());
        let Some(confinement) = confinement else { return Ok(Self::Unconfined(bash)) };
        let confined = tokio::task::spawn_blocking(move || confinement.confine_tokio(&bash)).await;
        confined.context("the sandbox")?.context("the sandbox").map(Self::Confined)
    }
}

impl Deref for Shell {
    type Target = Command;

    fn deref(&self) -> &Command {
        match self {
            Self::Confined(command) => command,
            Self::Unconfined(command) => command,
        }
    }
}

impl DerefMut for Shell {
    fn deref_mut(&mut self) -> &mut Command {
        match self {
            Self::Confined(command) => command,
            Self::Unconfined(command) => command,
        }
    }
}
