//! One spelling for each folder.
//!
//! Invariant: a workspace's root has no symbolic link in it, so one folder is one scope.

use std::io;
use std::path::{self, Component, Path, PathBuf};

use harness_rig::{Ledger, Scope};

use crate::error::{Context, Error, Result};

/// The root of the workspace in this folder, which need not exist.
pub(crate) fn root(folder: &Path) -> Result<String> {
    let root = real(folder).context(format_args!("the folder `{}`", folder.display()))?;
    let not_text = |_| Error::new(format_args!("the folder `{}` is not UTF-8", folder.display()));
    root.into_os_string().into_string().map_err(not_text)
}

/// Where a path leads. Its end may be missing, unless `..` is in that part.
pub(crate) fn real(path: &Path) -> io::Result<PathBuf> {
    let path = path::absolute(path)?;
    let mut missing = Vec::new();
    for existing in path.ancestors() {
        match (existing.canonicalize(), existing.components().next_back()) {
            (Ok(real), _) => return Ok(missing.iter().rev().fold(real, |it, name| it.join(name))),
            (Err(_), Some(Component::Normal(name))) => missing.push(name),
            (Err(error), _) => return Err(error),
        }
    }
    Err(io::ErrorKind::NotFound.into())
}

pub(crate) fn real_or_given(path: &Path) -> PathBuf {
    real(path).unwrap_or_else(|_| path.to_owned())
}

/// The path with `root` in place of any other spelling of it. The rest stays as it is, since rules
/// go by the name of a link inside the workspace too.
pub(crate) fn respelt(path: &str, root: &str) -> String {
    let given = Path::new(path);
    let in_root = |start: &Path| {
        let below = start.canonicalize().ok()?.strip_prefix(root).ok()?.to_owned();
        let rest = given.strip_prefix(start).ok()?;
        let whole: PathBuf = Path::new(root).join(below).join(rest).components().collect();
        whole.into_os_string().into_string().ok()
    };
    if given.is_relative() || given.starts_with(root) {
        return path.to_owned();
    }
    let starts: Vec<_> = given.ancestors().collect();
    starts.into_iter().rev().find_map(in_root).unwrap_or_else(|| path.to_owned())
}

/// The root that a scope's name is a spelling of. A host can also name a scope as it likes.
pub(crate) fn of_scope(name: &str) -> String {
    let path = Path::new(name);
    path.is_absolute().then(|| root(path).ok()).flatten().unwrap_or_else(|| name.to_owned())
}

/// The scopes that are named after a link to this root, or to a folder above it.
pub(crate) async fn other_spellings(ledger: &Ledger, root: &str) -> Result<Vec<Scope>> {
    let mut scopes = ledger.scopes().await?;
    scopes.retain(|scope| scope.name() != root && of_scope(scope.name()) == root);
    Ok(scopes)
}
