//! Clears up the workspace if this process is killed outright.

use std::env;
use std::io::{self, PipeWriter, Write};
use std::process::{Child, Command, Stdio};

use crate::error::{Context, Result};

/// It leaves our tree of processes, which an agent kills as a whole, and waits for a line. If the pipe
/// closes without one, we have died.
const WAIT: &str = r#"exec 3<&0; { read -r _ <&3 || exec "$@"; } &"#;

pub(super) struct Janitor {
    starter: Child,
    pipe: PipeWriter,
}

impl Janitor {
    pub(super) fn hire() -> Result<Self> {
        let hire = || -> io::Result<_> {
            let (reader, pipe) = io::pipe()?;
            let mut words: Vec<_> = env::args_os().skip(1).collect();
            let subcommand = words.iter().position(|word| word == "confine");
            words.insert(subcommand.map_or(0, |at| at + 1), "--clear-up".into());
            let mut shell = Command::new("/bin/sh");
            shell.args(["-c", WAIT, "sh"]).arg(env::current_exe()?).args(words);
            #[cfg(unix)]
            std::os::unix::process::CommandExt::process_group(&mut shell, 0);
            let starter =
                shell.stdin(reader).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
            Ok(Self { starter, pipe })
        };
        hire().context("there is no sandbox without /bin/sh")
    }

    pub(super) fn dismiss(mut self) {
        // If either fails it has gone already.
        _ = self.pipe.write_all(b"\n");
        _ = self.starter.wait();
    }
}
