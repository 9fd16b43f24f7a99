//! An approval, and its one use.
//!
//! Invariant: only a session makes a [`Permit`], and only starting one makes an [`Approved`].

use std::sync::{Arc, Weak};

use harness_gate::{Arguments, Grant, Request, Requirement};
use harness_hook::{Call, InFlight, Outcome, Tool};
use serde_json::Value;
use tracing::Instrument;

use super::{drive::Asker, drive::Granted, drive::Reached, shared::Shared, wait::pursue};
use crate::decide::Goal;
use crate::ledger::{Scope, StartedCall};
use crate::model::*;

/// What [`Turn::submit`](crate::Turn::submit) made of a call that it did not refuse.
#[derive(Debug)]
#[must_use]
pub enum Submitted {
    /// The call can start.
    Permitted(Permit),
    /// A person has to decide. Submit the same call again, with [its key](Gate::call_key), to
    /// collect the answer.
    Pending(Gate),
}

/// A positive decision about one exact call. [Start](Self::start) it before the tool runs.
///
/// It has no `Clone` or `Deserialize`, since each would mint one. Submitting a keyed call twice can
/// give two permits for it, but only one of them will start.
///
/// ```
/// # use harness_rig::*;
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), harness_gate::BoxError> {
/// # let access = harness_gate::Access::draft("v1").default_level(harness_gate::AccessLevel::Allow);
/// # let session = Rig::define().access(access.build()?).build()?.session("/ws").open().await?;
/// # let turn = session.turn("").await?;
/// # let call = ToolCall::new("ping", serde_json::json!({}));
/// let permit = turn.authorize(call).await?;
/// // Make the sandbox that `permit.grants()` describes.
/// let execution = permit.start().await?;
/// # drop(execution);
/// # Ok(()) }
/// ```
///
/// The easy mistake is to run the tool on the permit alone. Starting decides the call again, and
/// can refuse.
#[must_use = "the call may run only after its permit has started"]
pub struct Permit {
    call: Guarded,
    granted: Granted,
}

/// A call that its guards have passed.
pub(super) struct Guarded {
    pub(super) shared: Arc<Shared>,
    pub(super) call: Arc<Prepared>,
    pub(super) tool_call: InFlight,
    /// The gate at which a person made it, by changing another.
    pub(super) replaced: Option<Arc<EndedGate>>,
}

/// A call that has claimed its approval. Run exactly this, once.
pub struct Approved {
    tool: Tool,
    arguments: Arguments,
    request: Request,
    approval: Approval,
    replaced: Option<Arc<EndedGate>>,
}

/// A call that has started. Dropping it unfinished leaves its outcome unknown in the record.
///
/// ```
/// # use harness_rig::*;
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), harness_gate::BoxError> {
/// # let access = harness_gate::Access::draft("v1").default_level(harness_gate::AccessLevel::Allow);
/// # let session = Rig::define().access(access.build()?).build()?.session("/ws").open().await?;
/// # let turn = session.turn("").await?;
/// # let call = ToolCall::new("ping", serde_json::json!({}));
/// let execution = turn.start(call).await?;
/// println!("running with {}", execution.approved().arguments());
/// execution.finish(harness_hook::Outcome::Completed).await?;
/// # Ok(()) }
/// ```
///
/// The easy mistake is to give the tool the model's own text. Give it the
/// [approved](Self::approved) arguments, which are what was judged.
#[derive(Debug)]
#[must_use = "report the outcome with `finish`"]
pub struct Execution {
    approved: Approved,
    report: Report,
}

/// Fields drop in order, so the inner operation ends first.
#[derive(Debug)]
struct Report {
    tool_execution: InFlight,
    tool_call: InFlight,
    scope: Scope,
    started: StartedCall,
    approval: Approval,
}

impl Guarded {
    pub(super) fn permit(self, reached: Result<Reached, Refusal>) -> Result<Submitted, Refusal> {
        match reached {
            Ok(Reached::Permit(it)) => Ok(Submitted::Permitted(Permit { call: self, granted: it })),
            Ok(Reached::Pending(gate)) => {
                self.tool_call.finish_with(Outcome::Pending, "gate", &gate);
                Ok(Submitted::Pending(gate))
            }
            other => Err(self.refuse(other)),
        }
    }

    /// No await may come between reaching a start and returning this, or a drop would lose it.
    pub(super) fn execution(self, reached: Result<Reached, Refusal>) -> Result<Execution, Refusal> {
        let (granted, started) = match reached {
            Ok(Reached::Start(granted, started, _)) => (granted, *started),
            other => return Err(self.refuse(other)),
        };
        let Self { shared, call, tool_call, replaced } = self;
        let (tool, Granted { approval, request, .. }) = (call.tool.clone(), granted);
        let operation = Call::tool_execution(call.origin.clone(), call.tool.clone());
        let tool_execution = tool_call.span().in_scope(|| shared.config.hooks.observe(&operation));
        let (scope, arguments) = (shared.ledger.scope.clone(), call.arguments.clone());
        Ok(Execution {
            approved: Approved { tool, arguments, request, approval: approval.clone(), replaced },
            report: Report { tool_execution, tool_call, scope, started, approval },
        })
    }

    pub(super) async fn pursue(
        &self,
        goal: Goal,
        lapses_at: Option<Time>,
    ) -> Result<Reached, Refusal> {
        let (call, replaced, presence) = (self.call.clone(), self.replaced.clone(), Weak::new());
        let asker = Asker { call, goal, lapses_at, replaced, awaited: None, presence };
        // Boxed, so that a host's own futures stay small.
        Box::pin(pursue(&self.shared, asker)).instrument(self.tool_call.span().clone()).await
    }

    /// Anything but the goal is a refusal.
    fn refuse(self, decided: Result<Reached, Refusal>) -> Refusal {
        let refusal = decided.err().unwrap_or(Refusal::Stale);
        let (outcome, reason) = refusal.outcome();
        self.tool_call.finish_with(outcome, reason, &refusal);
        refusal
    }
}

impl Permit {
    getters! {
        /// What was approved.
        request -> &Request = &granted.request;

        /// Who approved it.
        approval -> &Approval = &granted.approval;
    }

    /// What the host's sandbox should enforce.
    pub fn grants(&self) -> impl Iterator<Item = &Grant> {
        self.request().requirements().iter().filter_map(Requirement::grant)
    }

    /// Claims the approval, and records that durably. Run the tool only if this succeeds.
    ///
    /// # Errors
    ///
    /// If the session has stopped, the call has started before, the approval has lapsed, a deny rule
    /// now matches, what the approval relied on has changed, or the store fails. Dropping the future
    /// gives back a start that it has not returned.
    pub async fn start(self) -> Result<Execution, Refusal> {
        let reached = self.call.pursue(Goal::Redeem, Some(self.granted.lapses_at)).await;
        self.call.execution(reached)
    }

    /// Starts, runs `tool`, and records it as completed on `Ok` or failed on `Err`.
    ///
    /// # Errors
    ///
    /// The outer error is that of [`start`](Self::start), and `tool` is then never called. The
    /// inner result is the tool's own.
    pub async fn run<T, E, F: Future<Output = Result<T, E>>>(
        self,
        tool: impl FnOnce(Approved) -> F,
    ) -> Result<Result<T, E>, Refusal> {
        Ok(self.start().await?.run(tool).await)
    }
}

impl Approved {
    getters! {
        /// The tool's name.
        tool_name -> &str = tool.name();

        /// The arguments that the approval is bound to.
        arguments -> &Value = arguments.value();

        /// The same, to pass on without building their tree.
        checked_arguments -> &Arguments = &arguments;

        /// The call's key in its session.
        key -> &str = tool.key();

        /// What was approved, with its working directory and its requirements' grants.
        request -> &Request = &request;

        /// Who approved it.
        approval -> &Approval = &approval;
    }

    /// The answer by which a person put these arguments in place of the model's, if one did.
    pub fn changed_by(&self) -> Option<&Answer> {
        self.replaced.as_ref()?.ending.change()
    }

    /// If so, the text to add to the tool's result, or the model will think that its own call ran.
    pub fn note_for_model(&self) -> Option<String> {
        self.changed_by().map(|_| Self::note_for(self.arguments()))
    }

    /// The same text, for a start that was [resumed](crate::Turn::resume) with other arguments.
    pub fn note_for(changed: &Value) -> String {
        format!("A person changed the arguments, and the tool ran with these instead: {changed}")
    }
}

impl Execution {
    getters! {
        /// The call to run.
        approved -> &Approved = &approved;
    }

    /// Records how the tool went. This works even if the session has since closed or changed hands.
    ///
    /// # Errors
    ///
    /// If the store fails. The call stays among [`Scope::started_calls`], and never runs again.
    pub async fn finish(self, outcome: Outcome) -> StoreResult {
        self.report.finish(outcome).await
    }

    /// Leaves the outcome for later, as when the tool has only accepted a task. Until it goes to
    /// [`Scope::finish`] the record has it as unknown, and observers hear that it is pending.
    pub fn detach(self) -> StartedCall {
        let Report { tool_execution, tool_call, started, approval, .. } = self.report;
        for operation in [tool_execution, tool_call] {
            operation.finish_with(Outcome::Pending, approval.reason(), &approval);
        }
        started
    }

    pub(super) async fn run<T, E, F>(self, tool: impl FnOnce(Approved) -> F) -> Result<T, E>
    where
        F: Future<Output = Result<T, E>>,
    {
        let Self { approved, report } = self;
        let running =
            async { tool(approved).await }.instrument(report.tool_execution.span().clone());
        let result = running.instrument(report.tool_call.span().clone()).await;
        let outcome = if result.is_ok() { Outcome::Completed } else { Outcome::Failed };
        if let Err(error) = report.finish(outcome).await {
            tracing::warn!(%error, "a tool ran, but its outcome could not be recorded");
        }
        result
    }
}

impl Report {
    async fn finish(self, outcome: Outcome) -> StoreResult {
        self.tool_execution.finish_with(outcome, self.approval.reason(), &self.approval);
        let recorded = self.scope.finish(&self.started, outcome);
        let recorded = recorded.instrument(self.tool_call.span().clone()).await;
        self.tool_call.finish_with(outcome, self.approval.reason(), &self.approval);
        recorded.map(drop)
    }
}

debug_only!(Permit, |it| tool: it.call.call.tool, approval: it.approval());

debug_only!(Approved, |it| tool: it.tool, approval: it.approval);
