//! Puts every tool call of a `rig-agent` run through a turn. This is the file to copy.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use harness_hook::Outcome;
use harness_rig::{Execution, ToolCall, Turn};
use rig_agent::agent::{
    AgentHook, DispatchAction, DispatchEvent, HookContext, OutcomeAction, OutcomeEvent,
};
use rig_agent::core::effect::{EffectId, EffectKind};

/// Add it **last**: a later hook could change the arguments after they were approved.
pub struct PermissionHook<D> {
    turn: Turn,
    describe: D,
    running: Mutex<HashMap<EffectId, Execution>>,
}

impl<D> PermissionHook<D> {
    /// `describe` says what a call needs, from the tool's name and its JSON arguments.
    pub fn new(turn: Turn, describe: D) -> Self {
        Self { turn, describe, running: Mutex::default() }
    }

    fn running(&self) -> MutexGuard<'_, HashMap<EffectId, Execution>> {
        self.running.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<D> AgentHook for PermissionHook<D>
where
    D: Fn(&str, &str) -> serde_json::Result<ToolCall> + Send + Sync,
{
    async fn on_dispatch(&self, _: &HookContext, event: DispatchEvent<'_>) -> DispatchAction {
        let EffectKind::ToolCall { name, args } = event.kind else {
            return DispatchAction::proceed();
        };
        let call = match (self.describe)(name, args) {
            Ok(call) => call,
            Err(error) => return DispatchAction::skip(format!("Invalid arguments: {error}")),
        };
        match self.turn.start(call).await {
            Ok(execution) => {
                // The tool gets the approved arguments, and not the model's spelling of them.
                let arguments = execution.approved().arguments().clone();
                self.running().insert(event.id, execution);
                DispatchAction::rewrite_tool_args(event.kind, arguments)
            }
            Err(refusal) => DispatchAction::skip(refusal.message_for_model()),
        }
    }

    async fn on_outcome(&self, _: &HookContext, event: OutcomeEvent<'_>) -> OutcomeAction {
        // Completions and skipped calls come here too.
        let Some(execution) = self.running().remove(&event.id) else {
            return OutcomeAction::proceed();
        };
        let succeeded = event.tool_result().is_some_and(|result| result.is_success());
        let outcome = if succeeded { Outcome::Completed } else { Outcome::Failed };
        match execution.finish(outcome).await {
            Ok(()) => OutcomeAction::proceed(),
            Err(error) => OutcomeAction::stop(format!("cannot record a tool's outcome: {error}")),
        }
    }
}
