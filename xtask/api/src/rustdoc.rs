//! Gets rustdoc's JSON from the stable toolchain.
//!
//! That takes `RUSTC_BOOTSTRAP`, which build scripts watch: given to cargo, it would rebuild every
//! dependency. So this program stands in for rustdoc, and sets it for rustdoc alone.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::error::Result;

const STANDING_IN: &str = "XTASK_API_IS_RUSTDOC";
pub(crate) const FLAGS: &str = "-Z unstable-options --output-format json --cap-lints allow";

/// Gives the folder that then has a file for each of the workspace's libraries.
pub(crate) fn document(workspace: &Path) -> Result<PathBuf> {
    // The packages and features of CI's other steps, so as to share their dependencies.
    run(cargo(workspace, "doc --workspace --all-features --lib --no-deps")
        .env("RUSTDOC", env::current_exe()?)
        .env("RUSTDOCFLAGS", FLAGS)
        .env(STANDING_IN, "1"))?;
    let mut metadata = cargo(workspace, "metadata --no-deps --format-version 1");
    let metadata: Value =
        serde_json::from_slice(&metadata.stderr(Stdio::inherit()).output()?.stdout)?;
    let target = metadata.get("target_directory").and_then(Value::as_str);
    let target = target.ok_or("cargo names no target folder")?;
    Ok(Path::new(target).join("doc"))
}

pub(crate) fn is_standing_in() -> bool {
    env::var_os(STANDING_IN).is_some()
}

pub(crate) fn stand_in(args: &[String]) -> Result {
    run(Command::new("rustdoc").args(args).env("RUSTC_BOOTSTRAP", "1"))
}

fn cargo(workspace: &Path, words: &str) -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.args(words.split(' ')).current_dir(workspace);
    // Build scripts watch these too, and cargo set them to describe this package.
    let is_ours =
        |name: &String| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
    for name in env::vars_os().filter_map(|(name, _)| name.into_string().ok()).filter(is_ours) {
        command.env_remove(name);
    }
    command
}

fn run(command: &mut Command) -> Result {
    let status = command.status()?;
    if status.success() {
        Ok(())
    } else {
        Err(format!("{:?}: {status}", command.get_program()).into())
    }
}
