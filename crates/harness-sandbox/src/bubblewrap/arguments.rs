//! The command line of bubblewrap.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use command_fds::CommandFdExt;
use rustix::fs::{MemfdFlags, memfd_create};

use super::system_calls;
use crate::error::{At, Error, Result};
use crate::plan::{Layout, Mount};

pub(crate) struct Invocation<'a> {
    pub(crate) layout: &'a Layout,
    pub(crate) variables: &'a [(OsString, OsString)],
    pub(crate) folder: &'a Path,
}

/// `--new-session` keeps a command from typing into the terminal.
const ISOLATION: &str = "--unshare-all --die-with-parent --new-session --as-pid-1 --cap-drop ALL";

/// The first process. With its own, bubblewrap would end before the command's children had. The
/// shell says nothing itself, and outlives an interrupt that the command handles.
const INIT: &str = r#"trap : INT; exec 3>&2 2>/dev/null; (exec "$@" 2>&3 3>&-); exit"#;

impl Invocation<'_> {
    pub(crate) fn command(
        &self,
        program: &Path,
        inner: &Command,
        status: Option<File>,
    ) -> Result<Command> {
        let mut command = Command::new(program);
        let mut passed = Vec::new();
        let mut pass = |option: &str, file: OwnedFd| {
            command.arg(option).arg(file.as_raw_fd().to_string());
            passed.push(file);
        };
        // Any user can read a command line, and these hold the variables.
        pass("--args", in_memory(&self.options()?).at(program)?);
        pass("--seccomp", in_memory(&system_calls::filter()?).at(program)?);
        status.into_iter().for_each(|file| pass("--json-status-fd", file.into()));
        command.args(["--", "/bin/sh", "-c", INIT, "sh"]);
        command.arg(inner.get_program()).args(inner.get_args());
        // A signal from the terminal would end bubblewrap, and so kill the command outright.
        command.env_clear().current_dir("/").process_group(0).preserved_fds(passed);
        Ok(command)
    }

    fn options(&self) -> Result<Vec<u8>> {
        let mut words: Vec<&OsStr> = ISOLATION.split(' ').map(OsStr::new).collect();
        words.extend(["--proc", "/proc", "--dev", "/dev"].map(OsStr::new));
        // Root can set the kernel's parameters with no capability.
        if rustix::process::geteuid().is_root() {
            words.extend(["--ro-bind", "/proc/sys", "/proc/sys"].map(OsStr::new));
        }
        let mut read_only = vec![Path::new("/")];
        for (path, mount) in self.layout.mounts() {
            let (option, source) = match mount {
                Mount::Readable => ("--ro-bind", Some(path)),
                Mount::Writable => ("--bind", Some(path)),
                Mount::Scratch | Mount::Empty => ("--tmpfs", None),
                Mount::StandIn(source) => ("--ro-bind", Some(source)),
                Mount::Private(source) => ("--bind", Some(source)),
                Mount::Link(target) => ("--symlink", Some(target)),
            };
            words.push(option.as_ref());
            words.extend(source.into_iter().chain([path]).map(|path| path.as_os_str()));
            read_only.extend((*mount == Mount::Empty).then_some(path.as_path()));
        }
        for folder in read_only {
            words.extend(["--remount-ro".as_ref(), folder.as_os_str()]);
        }
        for (name, value) in self.variables {
            words.extend(["--setenv".as_ref(), name.as_os_str(), value]);
        }
        words.extend(["--chdir".as_ref(), self.folder.as_os_str()]);
        // It would end its word, and the rest would be options.
        if words.iter().any(|word| word.as_bytes().contains(&0)) {
            return Err(Error::unsuitable(self.folder, "has a command with NUL in a variable"));
        }
        Ok(words.iter().flat_map(|word| word.as_bytes().iter().chain(&[0])).copied().collect())
    }
}

fn in_memory(bytes: &[u8]) -> io::Result<OwnedFd> {
    let mut file = File::from(memfd_create("bwrap", MemfdFlags::CLOEXEC)?);
    file.write_all(bytes)?;
    file.rewind()?;
    Ok(file.into())
}
