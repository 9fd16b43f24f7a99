//! The ways to put a tool call through a turn. Each is a goal for the same loop.

use std::{sync::Arc, time::Duration};

use harness_gate::Request;
use harness_hook::{Blocked, Call, Operation, Outcome};
use serde_json::Value;
use tracing::Instrument;

use super::drive::Reached;
use super::{permit::Approved, permit::Execution, permit::Guarded, permit::Permit};
use super::{permit::Submitted, shared::warn_if_unrecorded, turn::Turn};
use crate::contain::lock;
use crate::decide::Goal;
use crate::model::*;

type Pursued = (Guarded, Result<Reached, Refusal>);

impl Turn {
    /// Decides the call, and runs `tool` once if it is approved. For a host that runs tools itself.
    ///
    /// It is [`start`](Self::start), then `tool`, then the report of its outcome.
    ///
    /// # Errors
    ///
    /// The outer error says why `tool` was not called. The inner result is the tool's own, and is
    /// recorded as completed or failed.
    pub async fn call<T, E, F: Future<Output = Result<T, E>>>(
        &self,
        call: ToolCall,
        tool: impl FnOnce(Approved) -> F,
    ) -> Result<Result<T, E>, Refusal> {
        Ok(self.start(call).await?.run(tool).await)
    }

    /// Decides the call and starts it, however long a person takes. For a host that has something
    /// else run the tool, and [reports](Execution::finish) the outcome later.
    ///
    /// If an approval goes stale before the start, the call is decided again. A call that no person
    /// has to see takes one commit. Dropping the future abandons the gate, and gives back a start
    /// that it has not returned.
    ///
    /// # Errors
    ///
    /// Why the call must not run.
    pub async fn start(&self, call: ToolCall) -> Result<Execution, Refusal> {
        let (call, reached) = self.pursue(call, Goal::Start).await?;
        call.execution(reached)
    }

    /// Waits for the call's permit, however long a person takes. For a host that has work to do
    /// between the decision and the [start](Permit::start), such as making a sandbox.
    ///
    /// Dropping the future while it waits abandons the gate.
    ///
    /// # Errors
    ///
    /// Why the call must not run.
    pub async fn authorize(&self, call: ToolCall) -> Result<Permit, Refusal> {
        let (call, reached) = self.pursue(call, Goal::Permit).await?;
        match call.permit(reached)? {
            Submitted::Permitted(permit) => Ok(permit),
            Submitted::Pending(gate) => Err(Refusal::ApprovalRequired(gate)),
        }
    }

    /// Decides the call without waiting for a person. For a host that cannot hold a future that long.
    ///
    /// It waits for review, for at most the [grace](crate::Timeouts::review_grace). A gate that it
    /// returns stays open whether or not anything waits for it.
    ///
    /// # Errors
    ///
    /// Why the call must not run.
    pub async fn submit(&self, call: ToolCall) -> Result<Submitted, Refusal> {
        let (call, reached) = self.pursue(call, Goal::Submit).await?;
        call.permit(reached)
    }

    /// Repeats a start for the [attempt](ToolCall::attempt) that made it and never heard so. Gives the
    /// arguments to run with, which a person may have changed, or `None` if this attempt has no
    /// unfinished start of this call. It approves nothing anew.
    ///
    /// Ask it only for a worker that has not run the tool, and report with
    /// [`Scope::finish_attempt`](crate::Scope::finish_attempt).
    ///
    /// # Errors
    ///
    /// If the call is malformed, or the store fails.
    pub async fn resume(&self, call: ToolCall) -> Result<Option<Value>, Refusal> {
        let (ledger, mut call, mut seen) = (&self.shared().ledger, self.prepare(call)?, Vec::new());
        while !ledger.resume(&call.facts).await? {
            let (stored, ..) = ledger.read(&call.facts, None, false).await?;
            let gate = stored.ended_gate().filter(|_| !seen.contains(&call.facts.id));
            let change = gate.and_then(|it| Some((it.facts.id, it.ending.change()?.changes()?)));
            let Some((gate, changes)) = change else { return Ok(None) };
            seen.push(call.facts.id);
            call = self.prepare(call.changed(gate, changes)?)?;
        }
        Ok(Some(Value::clone(call.arguments.value())))
    }

    /// Records that a call ran with no permit, for a host that has approvals of its own as well.
    ///
    /// It decides nothing: no guard or rule sees the call, and its key stays unused. The breaker
    /// takes it for a person's approval, and it counts against its budgets, even those that it is over.
    ///
    /// # Errors
    ///
    /// If the call is malformed, the session has stopped, or the store fails.
    pub async fn record_external_run(&self, call: ToolCall, outcome: Outcome) -> SessionResult {
        self.record(call, |_| Event::ExternalRun { outcome }).await
    }

    /// Records what the host itself made of a call, where that is not what the rig said. It
    /// decides nothing.
    ///
    /// # Errors
    ///
    /// If the call or the reason is malformed, the session has stopped, or the store fails.
    pub async fn record_host_decision(
        &self,
        call: ToolCall,
        mut it: HostDecision,
    ) -> SessionResult {
        if let HostDecision::Denied(reason) = &mut it {
            check_size("decision.reason", reason, MAX_TEXT_BYTES)?;
            *reason = self.shared().config.ledger.mask.text(reason);
        }
        let ruling = Ruling::Host(it);
        self.record(call, |request| Event::CallDecided { request, ruling: ruling.clone() }).await
    }

    async fn record(&self, call: ToolCall, event: impl Fn(Request) -> Event) -> SessionResult {
        self.shared().check_open()?;
        self.shared().ledger.record(&self.prepare(call)?.facts, None, event).await
    }

    fn prepare(&self, call: ToolCall) -> Checked<Prepared> {
        let timeouts = self.shared().config.timeouts;
        // By default a request outlasts the longest wait for an answer, and then that answer.
        let longest_wait = match call.wait {
            Wait::Default | Wait::Not => timeouts.gate,
            Wait::For(timeout) => timeout,
            Wait::ForEver => Duration::MAX,
        };
        let expiry = self.shared().now().plus(longest_wait).plus(timeouts.approval);
        let (origin, root) = (self.origin(), self.session().workspace_root().unwrap_or(""));
        let (rules, requester) = (&self.shared().config.call_rules, &self.shared().requester);
        let operations = [Operation::ToolCall, Operation::GateWait, Operation::ToolExecution];
        let has_hooks = operations.into_iter().any(|it| self.shared().config.hooks.watches(it));
        call.prepare(&Setting { origin, root, rules, requester, has_hooks }, expiry)
    }

    /// Takes the call to its goal, or else the call that a person has put in its place.
    async fn pursue(&self, call: ToolCall, goal: Goal) -> Result<Pursued, Refusal> {
        self.shared().check_open()?;
        let (mut call, mut replaced, mut earlier) = (self.prepare(call)?, None, Vec::new());
        loop {
            let guarded = self.pass_guards(call.into(), replaced).await?;
            let gate = match guarded.pursue(goal, None).await {
                Ok(Reached::Replacement(gate)) => gate,
                reached => return Ok((guarded, reached)),
            };
            guarded.tool_call.finish_with(Outcome::Denied, "changed", &gate.ending);
            let changes =
                gate.ending.change().and_then(Answer::changes).ok_or(Changes::UNUSABLE)?;
            call = self.prepare(guarded.call.changed(gate.facts.id, changes)?)?;
            earlier.push(guarded.call.facts.id);
            if call.tool.name() != guarded.call.tool.name() {
                return Err(Changes::UNUSABLE.into());
            } else if earlier.contains(&call.facts.id) {
                return Err(Changes::UNCHANGED.into());
            }
            replaced = Some(gate);
        }
    }

    async fn pass_guards(
        &self,
        call: Arc<Prepared>,
        replaced: Option<Arc<EndedGate>>,
    ) -> Result<Guarded, Refusal> {
        let shared = self.shared();
        lock(&shared.transcript).push_call(&call);

        let operation = Call::tool_call(call.origin.clone(), call.tool.clone());
        let guards = shared.config.hooks.begin(&operation).instrument(self.running.span.clone());
        let blocked = match guards.await {
            Ok(tool_call) => {
                return Ok(Guarded { shared: shared.clone(), call, tool_call, replaced });
            }
            Err(blocked) => blocked,
        };
        let ruling = match &blocked {
            Blocked::Denied(denial) => Ruling::GuardDenied(denial.code().to_owned()),
            Blocked::Failed(failure) => Ruling::GuardFailed(format!("guard {}", failure.kind())),
        };
        let event = |request| Event::CallDecided { request, ruling: ruling.clone() };
        warn_if_unrecorded(Box::pin(shared.ledger.record(&call.facts, None, event)).await);
        Err(Refusal::Guard(blocked))
    }
}
