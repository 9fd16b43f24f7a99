//! The three ways to put a tool call through a turn.

use std::time::Duration;

use harness_hook::{Blocked, Call, InFlight, Outcome};
use tracing::Instrument;

use super::Turn;
use super::decide::Decided;
use crate::call::Prepared;
use crate::define::Wait;
use crate::gate::Interest;
use crate::support::{Checked, lock};
use crate::{
    Approved, Event, Permit, RecordedCall, Refusal, Ruling, SessionError, Submitted, ToolCall,
};

/// A call goes stale at most twice: from a rule to review, and from review to a person.
const MAX_RESTARTS: usize = 2;

impl Turn {
    /// Decides the call, and runs `tool` once if it is approved. For a host that runs tools itself.
    ///
    /// If the approval goes stale before the tool starts, a person is asked. Dropping the future
    /// while it waits abandons the gate.
    ///
    /// # Errors
    ///
    /// The outer error says why `tool` was not called. The inner result is the tool's own, and is
    /// recorded as completed or failed.
    pub async fn call<T, E, F>(
        &self,
        call: ToolCall,
        tool: impl FnOnce(Approved) -> F,
    ) -> Result<Result<T, E>, Refusal>
    where
        F: Future<Output = Result<T, E>>,
    {
        let mut permit = self.authorize(call).await?;
        let mut restarts = 0..MAX_RESTARTS;
        let started = loop {
            let start = self.core().start(&permit.call, &permit.clearance);
            match start.instrument(permit.tool_call.span().clone()).await {
                Err(Refusal::Stale) if restarts.next().is_some() => {
                    permit = self.await_permit(permit.call, permit.tool_call).await?;
                }
                started => break started,
            }
        };
        Ok(permit.into_execution(started)?.run(tool).await)
    }

    /// Waits for the call's permit, however long a person takes. For a framework with callbacks
    /// before and after a tool: [start](Permit::start) the permit, and report the outcome later.
    ///
    /// Dropping the future while it waits abandons the gate.
    ///
    /// # Errors
    ///
    /// Why the call must not run.
    pub async fn authorize(&self, call: ToolCall) -> Result<Permit, Refusal> {
        let (call, tool_call) = self.pass_guards(call).await?;
        self.await_permit(call, tool_call).await
    }

    /// Decides the call without waiting for a person. For a host that cannot hold a future that long.
    ///
    /// It waits for review, for at most the [grace](crate::Timeouts::review_grace). A gate that it
    /// opens stays open whether or not anything waits for it.
    ///
    /// # Errors
    ///
    /// Why the call must not run.
    pub async fn submit(&self, call: ToolCall) -> Result<Submitted, Refusal> {
        let (call, tool_call) = self.pass_guards(call).await?;
        self.decide(call, tool_call, Interest::Keeper).await
    }

    /// Records that a call ran with no permit, for a host that has approvals of its own as well.
    ///
    /// It decides nothing: no guard or rule sees the call, and its key stays unused.
    ///
    /// # Errors
    ///
    /// If the call is malformed, the session has stopped, or the store fails.
    pub async fn record_external_run(
        &self,
        call: ToolCall,
        outcome: Outcome,
    ) -> Result<(), SessionError> {
        let core = self.core();
        core.check_open()?;
        let call = self.prepare(call)?;
        let recorded = RecordedCall::new(&call.site, &call.request, None);
        core.commit(core.change().record(Some(recorded), Event::ExternalRun { outcome })).await
    }

    async fn await_permit(&self, call: Prepared, tool_call: InFlight) -> Result<Permit, Refusal> {
        match self.decide(call, tool_call, Interest::Waiter).await? {
            Submitted::Permitted(permit) => Ok(permit),
            Submitted::Pending(gate) => Err(Refusal::ApprovalRequired(gate)),
        }
    }

    fn prepare(&self, call: ToolCall) -> Checked<Prepared> {
        let core = self.core();
        // By default a request outlasts the longest wait for an answer, and then that answer.
        let longest_wait = match call.wait() {
            Wait::Default => core.rig.timeouts.gate,
            Wait::For(timeout) => timeout,
            Wait::ForEver => Duration::MAX,
        };
        let expiry = core.now().plus(longest_wait).plus(core.rig.timeouts.approval);
        call.prepare(self.origin(), self.session().workspace_root().unwrap_or(""), expiry)
    }

    async fn pass_guards(&self, call: ToolCall) -> Result<(Prepared, InFlight), Refusal> {
        let core = self.core();
        core.check_open()?;
        let call = self.prepare(call)?;
        lock(&core.transcript).push_call(&call);

        let operation = Call::tool_call(call.origin.clone(), call.tool.clone());
        let blocked = match core.rig.hooks.begin(&operation).instrument(self.span()).await {
            Ok(tool_call) => return Ok((call, tool_call)),
            Err(blocked) => blocked,
        };
        let ruling = match &blocked {
            Blocked::Denied(denial) => Ruling::GuardDenied(denial.code().to_owned()),
            Blocked::Failed(failure) => Ruling::GuardFailed(format!("guard {}", failure.kind())),
        };
        Err(core.refuse(&call, ruling, Refusal::Guard(blocked)).await)
    }

    async fn decide(
        &self,
        mut call: Prepared,
        tool_call: InFlight,
        interest: Interest,
    ) -> Result<Submitted, Refusal> {
        let core = self.core();
        // Boxed, so that a host's own futures stay small.
        match Box::pin(core.decide(self, &mut call, interest))
            .instrument(tool_call.span().clone())
            .await
        {
            Ok(Decided::Cleared(clearance)) => {
                Ok(Submitted::Permitted(Permit { core: core.clone(), call, clearance, tool_call }))
            }
            Ok(Decided::Pending(gate)) => {
                tool_call.finish(Outcome::Cancelled);
                Ok(Submitted::Pending(gate))
            }
            Err(refusal) => {
                tool_call.finish(refusal.outcome());
                Err(refusal)
            }
        }
    }
}
