//! Stands for `launch` where there is no back end.

use std::process::Command;

use crate::error::{Error, Result};
use crate::set_aside::SetAside;
use crate::terms::Terms;

pub(crate) enum Run {}

pub(crate) fn probe(_: &Terms) -> Result<()> {
    Err(unavailable())
}

pub(crate) fn prepare(_: &Terms, _: &Command) -> Result<(Command, Run)> {
    Err(unavailable())
}

pub(crate) fn recover(_: &Terms) -> Result<Vec<SetAside>> {
    Ok(Vec::new())
}

fn unavailable() -> Error {
    let cause = format!("it needs Linux, and this is {}", std::env::consts::OS);
    Error::Unavailable { cause, remedy: "Use a Linux virtual machine or container." }
}

impl Run {
    pub(crate) fn signal(&self, _: i32) {
        match *self {}
    }

    pub(crate) fn has_run(&self) -> bool {
        match *self {}
    }

    pub(crate) fn finish(self) -> Result<Vec<SetAside>> {
        match self {}
    }
}
