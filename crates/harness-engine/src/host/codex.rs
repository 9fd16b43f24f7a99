//! Codex's tools and hooks.
//!
//! Codex tells a hook a command's text, and not the shell that the model chose for it, nor whether it
//! would leave the sandbox, which is the usual reason for a prompt. An event's `cwd` is the command's
//! folder in some versions and the turn's in others, and no event says which.
//!
//! Invariant: a command is approved only if it is safe with no sandbox, and either in the folder that
//! Codex's own log gives for it, or in one that it goes to itself.

use std::path::Path;

use harness_classifiers::Level;
use harness_gate::Arguments;

use super::arguments::{Input, LEAVE_SANDBOX};
use super::event::{HookEvent, HookStage};
use super::interface::Host;
use super::rollout::{self, Logged};
use crate::action::{Action, Effect};
use crate::error::{Error, Result};

/// OpenAI's Codex.
#[derive(Clone, Copy, Debug)]
pub struct Codex;

impl Host for Codex {
    fn action(&self, tool: &str, input: &Arguments) -> Result<Action> {
        let arguments = Input(tool, input);
        match tool {
            "Bash" | "exec_command" | "shell" | "shell_command" => shell(arguments),
            "apply_patch" => patch(&arguments.required(&["command", "input", "patch"])?),
            _ => Ok(Effect::Unknown.into()),
        }
    }

    fn hook_action(&self, event: &HookEvent) -> Result<Action> {
        let mut action = self.action(event.tool_name(), event.tool_input())?;
        // It reports no such mode yet, though its hooks' schema has one.
        if event.permission_mode() == "plan" {
            action = action.within(Level::Read, "Do more than read, in plan mode");
        }
        Ok(match &action.effect {
            Effect::Run(command) if action.folder.is_none() => {
                match rollout::look_up(event, command) {
                    Logged::In(folder) => action.in_folder(folder),
                    Logged::Missing if names_its_folder(command) => action,
                    Logged::Missing => {
                        action.needing_a_person("Run in a folder that the agent does not name")
                    }
                    Logged::Unsure => {
                        action.needing_a_person("Run in a shell or folder of its choice")
                    }
                }
                .within(Level::Edit, LEAVE_SANDBOX)
            }
            Effect::Run(_) => action.within(Level::Edit, LEAVE_SANDBOX),
            Effect::Write(paths)
                if !paths.iter().all(|it| it.starts_with('/'))
                    && rollout::patch_may_be_a_commands(event) =>
            {
                action.needing_a_person("Write files from a folder that the agent does not name")
            }
            // Its own tools, such as `write_stdin`, are asked about only to go beyond the sandbox.
            Effect::Unknown if !event.tool_name().starts_with("mcp__") => {
                action.needing_a_person(LEAVE_SANDBOX)
            }
            _ => action,
        })
    }

    fn hook_stages(&self) -> &[HookStage] {
        use HookStage::{PermissionRequest, PostToolUse, PreToolUse, SessionStart};
        &[SessionStart, PreToolUse, PermissionRequest, PostToolUse]
    }
}

/// Whether the command does the same wherever it starts: it begins with a `cd` that cannot fail, and
/// puts nothing in the background, which would take the `cd` with it.
fn names_its_folder(command: &str) -> bool {
    let Some((first, rest)) = command.split_once("&&") else { return false };
    let is_plain = |c: char| c.is_alphanumeric() || " /._-+@'\"".contains(c);
    let words = shlex::split(first).filter(|_| first.chars().all(is_plain)).unwrap_or_default();
    let can_enter = |folder: &str| {
        folder.starts_with('/') && !folder.contains("..") && Path::new(folder).join(".").is_dir()
    };
    matches!(words.as_slice(), [cd, folder] if cd == "cd" && can_enter(folder))
        && !rest.replace("&&", "").replace("2>&1", "").contains('&')
}

pub(super) fn shell(arguments: Input<'_>) -> Result<Action> {
    let mut action = Action::from(Effect::Run(arguments.command()?));
    if let Some(folder) = arguments.optional(&["workdir", "dir_path"])? {
        action = action.in_folder(folder);
    }
    let input = arguments.1;
    let for_network =
        input.get("description").as_str().is_some_and(|it| it.starts_with("network-access"));
    let permissions = input.get("sandbox_permissions");
    let escalates = !(permissions.is_null() || permissions == "use_default")
        || input.get("with_escalated_permissions") == true;
    if for_network || escalates {
        action = action.needing_a_person(LEAVE_SANDBOX);
    } else if !rollout::is_usual_shell(&input.get("shell")) {
        action = action.needing_a_person("Run in a shell of its choice");
    }
    Ok(action)
}

/// A line of context that looks like a header counts as one, which can only ask for more.
fn patch(patch: &str) -> Result<Action> {
    let (mut paths, mut reservation) = (Vec::new(), None);
    for header in patch.lines().filter_map(|line| line.trim_start().strip_prefix("*** ")) {
        match header.split_once(": ") {
            Some(("Add File" | "Update File", path)) => paths.push(path.to_owned()),
            Some(("Delete File" | "Move to", path)) => {
                paths.push(path.to_owned());
                reservation = Some("Delete or move a file");
            }
            None if matches!(header.trim(), "Begin Patch" | "End Patch" | "End of File") => {}
            _ => reservation = Some("Apply a patch with a header that is not known"),
        }
    }
    if paths.is_empty() {
        return Err(Error::new("apply_patch: the patch names no file"));
    }
    Ok(reservation.into_iter().fold(Effect::Write(paths).into(), Action::needing_a_person))
}
