//! An agent's process, which speaks in lines of JSON.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;
use std::{env, thread};

use serde_json::Value;

use crate::home::Home;

/// It only keeps a broken test from hanging.
const PATIENCE: Duration = Duration::from_mins(5);

pub(super) struct Process {
    child: Child,
    lines: Receiver<Value>,
}

/// With none of this process's variables but `PATH`.
pub(super) fn command(home: &Home, agent: &str) -> Command {
    let usual = home.command("");
    let mut command = Command::new(super::program(agent));
    command.env_clear().current_dir(home.workspace()).env("SHELL", "/bin/bash");
    command.envs(usual.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command.env("PATH", env::var_os("PATH").unwrap());
    command
}

impl Process {
    pub(super) fn start(command: &mut Command) -> Self {
        let command = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().unwrap();
        let (output, (sender, lines)) = (child.stdout.take().unwrap(), mpsc::channel());
        thread::spawn(move || {
            let lines = BufReader::new(output).lines().map_while(Result::ok);
            lines.flat_map(|line| serde_json::from_str(&line)).try_for_each(|it| sender.send(it))
        });
        Self { child, lines }
    }

    pub(super) fn send(&mut self, message: &Value) {
        writeln!(self.child.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    pub(super) fn next(&self) -> Value {
        self.lines.recv_timeout(PATIENCE).expect("the agent has ended, or is stuck")
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
