//! Claude Code's tools and hooks.

use std::path::Path;

use harness_classifiers::Level;
use harness_gate::Arguments;

use super::arguments::{Input, LEAVE_SANDBOX, PATH};
use super::claude_settings;
use super::event::{HookEvent, HookStage};
use super::interface::Host;
use crate::action::{Action, Effect};
use crate::agent_rules::AgentRules;
use crate::error::Result;

/// Anthropic's Claude Code.
#[derive(Clone, Copy, Debug)]
pub struct ClaudeCode;

impl Host for ClaudeCode {
    fn action(&self, tool: &str, input: &Arguments) -> Result<Action> {
        let arguments = Input(tool, input);
        let action: Action = match tool {
            "Bash" => Effect::Run(arguments.command()?).into(),
            "Monitor" if has(input, "command") => Effect::Run(arguments.command()?).into(),
            "PowerShell" => Effect::RunUnreadable(arguments.required(&["command"])?).into(),
            "Read" => Effect::Read(arguments.required(PATH)?).into(),
            "Glob" => arguments.list(Some(arguments.required(&["pattern"])?))?,
            "LS" => arguments.list(None)?,
            "Grep" => arguments.search()?,
            "Write" | "Edit" | "MultiEdit" => arguments.write(PATH)?,
            "NotebookEdit" => arguments.write(&["notebook_path"])?,
            _ => return Ok(Effect::Unknown.into()),
        };
        let leaves = has(input, "dangerouslyDisableSandbox")
            && input.get("dangerouslyDisableSandbox") != false;
        Ok(if leaves { action.needing_a_person(LEAVE_SANDBOX) } else { action })
    }

    fn hook_action(&self, event: &HookEvent) -> Result<Action> {
        let mut action = self.action(event.tool_name(), event.tool_input())?;
        // An approval here outranks its own ask rules, which one before the prompt does not.
        if event.stage == HookStage::PermissionRequest
            && claude_settings::may_demand_prompt(event.tool_name(), Path::new(&event.cwd))
        {
            action = action.needing_a_person("Pass a prompt that the agent's settings may demand");
        }
        Ok(match event.permission_mode() {
            "plan" => action.within(Level::Read, "Do more than read, in plan mode"),
            _ => action,
        })
    }

    fn hook_stages(&self) -> &[HookStage] {
        use HookStage::{PermissionRequest, PostToolUse, PostToolUseFailure, PreToolUse};
        &[PreToolUse, PermissionRequest, PostToolUse, PostToolUseFailure]
    }

    fn takes_early_approval(&self) -> bool {
        true
    }

    /// In one of these modes it may go ahead unasked, and in the other it refuses unasked.
    fn can_be_made_to_ask(&self, event: &HookEvent) -> bool {
        !matches!(event.permission_mode(), "bypassPermissions" | "dontAsk")
    }

    fn rules_under_confinement(&self, workspace: &Path) -> Result<AgentRules> {
        claude_settings::rules_under_confinement(workspace)
    }
}

/// Even as null.
fn has(input: &Arguments, name: &str) -> bool {
    input.text().fields().any(|(key, _)| key == name)
}
