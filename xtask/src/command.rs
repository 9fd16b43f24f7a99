//! Runs other programs, and says which.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::error::Result;

/// The workspace's folder.
pub(crate) fn root() -> PathBuf {
    let xtask = Path::new(env!("CARGO_MANIFEST_DIR"));
    xtask.parent().unwrap_or(xtask).into()
}

/// The cargo that started us, at the workspace root. `words` is split at spaces, so paths and
/// users' arguments go through `arg`.
pub(crate) fn cargo(words: &str) -> Command {
    let mut command = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.args(words.split_whitespace()).current_dir(root());
    // Cargo describes this package to us in variables that some build scripts watch. Passed on,
    // they would make a task and a plain `cargo` rebuild each other's work.
    for (name, _) in std::env::vars_os() {
        let ours =
            |name: &str| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
        if name.to_str().is_some_and(ours) {
            command.env_remove(name);
        }
    }
    command
}

/// Ways to run a command in which any exit status but zero is an error.
pub(crate) trait Run {
    /// Announces the command, and shows its output.
    fn run(&mut self) -> Result;
    /// Returns its standard output.
    fn read(&mut self) -> Result<String>;
}

impl Run for Command {
    fn run(&mut self) -> Result {
        eprintln!("$ {}", describe(self));
        self.stdout(Stdio::inherit()).read().map(drop)
    }

    fn read(&mut self) -> Result<String> {
        let output = self.stderr(Stdio::inherit()).output();
        let output = output.map_err(|error| format!("cannot run `{}`: {error}", describe(self)))?;
        if !output.status.success() {
            return Err(format!("`{}` failed ({})", describe(self), output.status).into());
        }
        Ok(String::from_utf8(output.stdout)?)
    }
}

fn describe(command: &Command) -> String {
    let program = Path::new(command.get_program()).file_name();
    let words = program.into_iter().chain(command.get_args());
    words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_that_fails_or_is_missing_is_an_error() {
        assert!(cargo("--version").read().unwrap().starts_with("cargo "));
        let failed = cargo("--no-such-flag").run().unwrap_err().to_string();
        assert!(failed.contains("--no-such-flag` failed"), "{failed}");
        let missing = Command::new("./no-such-program").run().unwrap_err().to_string();
        assert!(missing.starts_with("cannot run `no-such-program`"), "{missing}");
    }
}
