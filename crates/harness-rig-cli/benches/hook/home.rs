//! A configuration and a store in a folder of their own, and the program run on them.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

pub(crate) type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

pub(crate) const WORKSPACE: &str = env!("CARGO_MANIFEST_DIR");
pub(crate) const COMMAND: &str = "cat Cargo.toml";

pub(crate) struct Home(pub(crate) tempfile::TempDir);

impl Home {
    pub(crate) fn new(config: &str) -> Result<Self> {
        let home = Self(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?);
        fs::write(home.config(), format!("store.path = 'store.db'\n{config}"))?;
        Ok(home)
    }

    pub(crate) fn config(&self) -> PathBuf {
        self.0.path().join("config.toml")
    }

    pub(crate) fn store(&self) -> PathBuf {
        self.0.path().join("store.db")
    }

    pub(crate) fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.envs(["XDG_CONFIG_HOME", "XDG_DATA_HOME"].map(|name| (name, self.0.path())));
        command.env("CLAUDE_PROJECT_DIR", WORKSPACE).stdin(Stdio::piped()).stdout(Stdio::piped());
        command
    }

    pub(crate) fn start(&self, arguments: &[&str]) -> Result<Child> {
        let mut command = self.command(env!("CARGO_BIN_EXE_harness-rig"));
        Ok(command.args(arguments).arg("--config").arg(self.config()).spawn()?)
    }

    pub(crate) fn hook(&self) -> Result {
        expect_allow(send_command(self.start(&["hook", "claude"])?)?)
    }
}

pub(crate) fn event(tool: &str, input: Value) -> String {
    let event = json!({
        "hook_event_name": "PreToolUse",
        "session_id": "4b7e9f52-1c0d-4a36-8e55-9d2f6a7c3b10",
        "cwd": WORKSPACE,
        "tool_name": tool,
        "tool_input": input,
        "tool_use_id": harness_gate::Uuid::new_v4().simple().to_string(),
    });
    event.to_string()
}

pub(crate) fn send(mut process: Child, input: &str) -> Result<Child> {
    process.stdin.take().ok_or("no input")?.write_all(input.as_bytes())?;
    Ok(process)
}

pub(crate) fn send_command(hook: Child) -> Result<Child> {
    send(hook, &event("Bash", json!({ "command": COMMAND })))
}

pub(crate) fn expect_allow(hook: Child) -> Result {
    let reply = String::from_utf8(hook.wait_with_output()?.stdout)?;
    if reply.contains(r#""allow""#) { Ok(()) } else { Err(format!("the hook said {reply}").into()) }
}

pub(crate) fn succeed(process: Child) -> Result {
    let status = process.wait_with_output()?.status;
    if status.success() { Ok(()) } else { Err(status.to_string().into()) }
}
