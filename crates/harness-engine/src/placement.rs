//! Decides whether a command is put to review as confined.
//!
//! Invariant: only a caller that will confine it calls [`place`]. Any other request says nothing of a
//! sandbox, and is judged as if there were none, at level `edit` at most.

use std::collections::BTreeSet;

use harness_classifiers::Placement;
use harness_gate::{Access, AccessDecision, Digest};

use crate::action::Effect;
use crate::agent_rules::AgentRules;
use crate::call::Call;
use crate::error::Result;
use crate::request;
use crate::sandbox::hint;
use crate::workspace::Workspace;

/// Whether the call is a command, and there is a sandbox for it.
pub(crate) fn applies(call: &Call, workspace: &Workspace) -> bool {
    matches!(call.action.effect, Effect::Run(_)) && workspace.can_confine()
}

/// The call with its placement. `saved` are the rules that its session would find in the store.
pub(crate) fn place(
    call: &Call,
    workspace: &Workspace,
    saved: &BTreeSet<Digest>,
    agent: &AgentRules,
) -> Result<Call> {
    let Effect::Run(command) = &call.action.effect else { return Ok(call.clone()) };
    let (unconfined, confined) = (outside(call), call.placed(Placement::Confined));
    let decision = |access: &Access, call| {
        let request = workspace.built(request::of(call, workspace))?;
        Some(access.authorize_with_saved(&request, &|id| saved.contains(id)))
    };
    let is_allowed =
        |access, call| matches!(decision(access, call), Some(AccessDecision::Allow(_)));
    let is_left_to_review = || {
        let decision = decision(&workspace.access, &confined);
        matches!(decision, Some(AccessDecision::Gate(unmet)) if unmet.ask_rule().is_none())
    };
    let (shell, root) = (&workspace.policy.shell, &workspace.root);
    let would_work =
        || shell.judge_confined(command, root, &request::folder_of(call, root)).is_allowed();
    // In plan mode, which has a ceiling, Claude Code drops our approval of a wrapper that it cannot read.
    let is_plain = call.action.reservation.is_none() && call.action.ceiling.is_none();
    // What the user has allowed is to work as they know it, with the network too.
    let is_confined = is_plain
        && !hint::asks_to_leave(command)
        && !is_allowed(&workspace.access, &unconfined)
        && would_work()
        && is_left_to_review()
        && !agent.mentions(command)
        && (*agent == AgentRules::default()
            || is_allowed(&agent.access(&workspace.policy.settings, root)?, &confined));
    Ok(if is_confined { confined } else { unconfined })
}

/// Review approves there only what a rule or an extra needs it for.
pub(crate) fn outside(call: &Call) -> Call {
    call.placed(Placement::Unconfined)
}
