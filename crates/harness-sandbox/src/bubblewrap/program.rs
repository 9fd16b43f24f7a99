//! Finds bubblewrap, and says why it does not work.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::error::{Error, Result};

const APPARMOR: &str = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";

/// The first on `PATH` that no confined command can have written.
pub(crate) fn find(writable: &[PathBuf]) -> Result<PathBuf> {
    let is_program = |path: &PathBuf| {
        path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
    };
    let is_ours = |path: &PathBuf| {
        let is_apart = |path: &Path| !writable.iter().any(|folder| path.starts_with(folder));
        path.is_absolute()
            && is_apart(path)
            && path.canonicalize().is_ok_and(|real| is_apart(&real))
    };
    let folders = env::var_os("PATH").unwrap_or_default();
    let mut programs = env::split_paths(&folders).map(|folder| folder.join("bwrap"));
    programs.find(|path| is_program(path) && is_ours(path)).ok_or_else(|| Error::Unavailable {
        cause: "`bwrap` is not on the PATH".to_owned(),
        remedy: "Install bubblewrap, as with `apt install bubblewrap`.",
    })
}

pub(crate) fn explain(complaint: &str) -> Error {
    let complaint = complaint.lines().next().unwrap_or("it gave no reason").escape_debug();
    let cause = format!("`bwrap` did not start a process ({complaint})");
    let remedy = if cause.contains("Unknown option") {
        "Install bubblewrap 0.8 or later."
    } else if fs::read(APPARMOR).is_ok_and(|setting| setting.starts_with(b"1")) {
        "AppArmor refuses it user namespaces: load the profile `bwrap-userns-restrict`, from the \
         package apparmor-profiles."
    } else {
        "Allow user namespaces: see the sysctls `user.max_user_namespaces` and \
         `kernel.unprivileged_userns_clone`, or a container's seccomp profile."
    };
    Error::Unavailable { cause, remedy }
}
