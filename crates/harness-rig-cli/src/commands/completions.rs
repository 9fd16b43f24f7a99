//! `completions`: a script for the user's shell.

use clap::CommandFactory;
use clap_complete::Shell;

use crate::cli::Cli;
use crate::error::Result;
use crate::output;

pub(crate) fn run(shell: Shell) -> Result<()> {
    // The generator panics if it cannot write, as on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "harness-rig", &mut script);
    output::line(String::from_utf8_lossy(&script).trim_end())
}
