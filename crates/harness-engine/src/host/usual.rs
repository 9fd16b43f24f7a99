//! The names that agents usually give their tools.

use harness_gate::Arguments;

use super::arguments::Input;
use super::claude::ClaudeCode;
use super::codex::{self, Codex};
use super::interface::Host;
use crate::action::Action;
use crate::error::Result;

/// Guesses what a tool does from its name, so it is only for a replay, where nothing runs.
pub(crate) struct AnyAgent;

impl Host for AnyAgent {
    fn action(&self, tool: &str, input: &Arguments) -> Result<Action> {
        match claude_name(tool) {
            "Bash" if tool != "Bash" => codex::shell(Input(tool, input)),
            "apply_patch" => Codex.action(tool, input),
            name => ClaudeCode.action(name, input),
        }
    }
}

/// The name of Claude Code's tool that does the same, or else the tool's own.
pub(crate) fn claude_name(tool: &str) -> &str {
    match tool {
        "bash" | "shell" | "shell_command" | "exec_command" | "execute_bash" => "Bash",
        "run_shell_command" => "Bash",
        "read" | "read_file" => "Read",
        "glob" => "Glob",
        "grep" => "Grep",
        "write" | "write_file" => "Write",
        "edit" | "edit_file" => "Edit",
        other => other,
    }
}
