//! Where the user's files are.
//!
//! Invariant: none of them depends on the current folder, which may be a stranger's repository.

use std::env;
use std::path::PathBuf;

use crate::error::{Error, Result};

pub(crate) fn default_config() -> Result<PathBuf> {
    Ok(folder("XDG_CONFIG_HOME", ".config")?.join("config.toml"))
}

pub(super) fn default_store() -> Result<PathBuf> {
    Ok(data_folder()?.join("store.db"))
}

pub(crate) fn expand_home(path: &str) -> String {
    let rest = path.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/'));
    let expanded =
        rest.and_then(|rest| Some([home()?.to_str()?.trim_end_matches('/'), rest].concat()));
    expanded.unwrap_or_else(|| path.to_owned())
}

pub(crate) fn home() -> Option<PathBuf> {
    env::home_dir().filter(|home| home.is_absolute())
}

pub(crate) fn data_folder() -> Result<PathBuf> {
    folder("XDG_DATA_HOME", ".local/share")
}

fn folder(variable: &str, in_home: &str) -> Result<PathBuf> {
    let chosen = env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    let base = chosen.or_else(|| Some(home()?.join(in_home)));
    let unknown = || Error::new(format_args!("set HOME or {variable} to an absolute path"));
    Ok(base.ok_or_else(unknown)?.join("harness-rig"))
}
