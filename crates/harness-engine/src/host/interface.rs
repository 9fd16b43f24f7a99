//! What the engine has to know of an agent.

use std::path::Path;

use harness_gate::Arguments;

use super::event::{HookEvent, HookStage};
use crate::action::Action;
use crate::agent_rules::AgentRules;
use crate::error::{Error, Result};

/// What differs between agents: what their tools do, and what their hooks can say.
///
/// Only [`action`](Self::action) is needed for an agent of your own. The easy mistake is to describe
/// less than a tool does: rules, classifiers and the person judge the action, and not the arguments.
///
/// ```
/// use harness_engine::{Action, Arguments, Call, Effect, Error, Host};
/// use serde_json::json;
///
/// struct Mine;
///
/// impl Host for Mine {
///     fn action(&self, tool: &str, arguments: &Arguments) -> Result<Action, Error> {
///         Ok(Action::from(match (tool, arguments.get("file").as_str()) {
///             ("open", Some(file)) => Effect::Read(file.to_owned()),
///             _ => Effect::Unknown,
///         }))
///     }
/// }
///
/// let call = Call::new(&Mine, "open", json!({ "file": "src/lib.rs" }))?;
/// # Ok::<(), Error>(())
/// ```
pub trait Host: Send + Sync {
    /// What a call of one of its tools would do.
    ///
    /// # Errors
    /// If the arguments are not those of that tool.
    fn action(&self, tool: &str, arguments: &Arguments) -> Result<Action>;

    /// The same for a hook's event, which can say more, or less, than the call did.
    ///
    /// # Errors
    /// As [`action`](Self::action).
    fn hook_action(&self, event: &HookEvent) -> Result<Action> {
        self.action(event.tool_name(), event.tool_input())
    }

    /// The stages at which a hook has to be called.
    fn hook_stages(&self) -> &[HookStage] {
        &[HookStage::PreToolUse, HookStage::PermissionRequest, HookStage::PostToolUse]
    }

    /// Whether it takes a hook's approval before it has thought of asking its user.
    fn takes_early_approval(&self) -> bool {
        false
    }

    /// Whether a hook can make it ask its user about this event. If not, an ask rule denies.
    fn can_be_made_to_ask(&self, _event: &HookEvent) -> bool {
        false
    }

    /// Its own deny and ask rules in this workspace. To give them is to declare that its answer to
    /// PreToolUse can replace a command, and that the approval never outlives the replacement.
    ///
    /// # Errors
    /// Why that does not hold, which is the default. Its commands are then decided as with no sandbox.
    fn rules_under_confinement(&self, _workspace: &Path) -> Result<AgentRules> {
        Err(Error::new("this agent may run a command in place of the one that a hook gives it"))
    }
}
