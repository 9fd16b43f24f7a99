//! An approval, and its one use.
//!
//! Invariant: only a session makes a [`Permit`], and only starting one makes an [`Approved`].

use std::{fmt, sync::Arc};

use harness_gate::{DecidedBy, Grant, Request, Requirement};
use harness_hook::{Call, InFlight, Outcome, Tool};
use serde_json::Value;
use tracing::Instrument;

use super::Prepared;
use crate::ledger::EndedGate;
use crate::review::Proof;
use crate::session::Core;
use crate::store::StoreError;
use crate::support::Time;
use crate::{Answer, Refusal, Review, Scope, StartedCall};

/// A positive decision about one exact call. [Start](Self::start) it before the tool runs.
///
/// It has no `Clone` or `Deserialize`, since each would mint one. Submitting a keyed call twice can
/// give two permits for it, but only one of them will start.
#[must_use = "the call may run only after its permit has started"]
pub struct Permit {
    pub(crate) core: Arc<Core>,
    pub(crate) call: Prepared,
    pub(crate) clearance: Clearance,
    pub(crate) tool_call: InFlight,
}

/// Who approved a call.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Approval {
    /// Access and rules, with no gate. These met its requirements.
    Rules(Vec<DecidedBy>),
    /// Classifiers, under the review policy.
    Review(Review),
    /// A person.
    User(Answer),
}

/// An approval, with all that starting has to check.
pub(crate) struct Clearance {
    pub(crate) approval: Approval,
    /// As it was judged, which for a gated call is as it was displayed.
    pub(crate) request: Request,
    pub(crate) lapses_at: Time,
    /// The call's latest gate, whether or not that is what approved it.
    pub(crate) gate: Option<EndedGate>,
    pub(crate) proof: Option<Arc<Proof>>,
}

/// A call that has claimed its approval. Run exactly this, once.
pub struct Approved {
    tool: Tool,
    request: Request,
    approval: Approval,
}

/// A call that has started. Dropping it unfinished leaves its outcome unknown in the record.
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
}

impl Permit {
    /// What was approved.
    pub fn request(&self) -> &Request {
        &self.clearance.request
    }

    /// Who approved it.
    pub fn approval(&self) -> &Approval {
        &self.clearance.approval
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
    /// now matches, what a rule or review relied on has changed, or the store fails.
    pub async fn start(self) -> Result<Execution, Refusal> {
        let start = self.core.start(&self.call, &self.clearance);
        let started = start.instrument(self.tool_call.span().clone()).await;
        self.into_execution(started)
    }

    /// Starts, runs `tool`, and records it as completed on `Ok` or failed on `Err`.
    ///
    /// # Errors
    ///
    /// The outer error is that of [`start`](Self::start), and `tool` is then never called. The
    /// inner result is the tool's own.
    pub async fn run<T, E, F>(
        self,
        tool: impl FnOnce(Approved) -> F,
    ) -> Result<Result<T, E>, Refusal>
    where
        F: Future<Output = Result<T, E>>,
    {
        Ok(self.start().await?.run(tool).await)
    }

    pub(crate) fn into_execution(
        self,
        started: Result<StartedCall, Refusal>,
    ) -> Result<Execution, Refusal> {
        let Self { core, call: Prepared { origin, tool, .. }, clearance, tool_call } = self;
        let started = match started {
            Ok(started) => started,
            Err(refusal) => {
                tool_call.finish(refusal.outcome());
                return Err(refusal);
            }
        };
        let operation = Call::tool_execution(origin, tool.clone());
        let tool_execution = tool_call.span().in_scope(|| core.rig.hooks.observe(&operation));
        Ok(Execution {
            approved: Approved { tool, request: clearance.request, approval: clearance.approval },
            report: Report { tool_execution, tool_call, scope: core.scope.clone(), started },
        })
    }
}

impl Approved {
    /// The tool's name.
    pub fn tool_name(&self) -> &str {
        self.tool.name()
    }

    /// The arguments that the approval is bound to.
    pub fn arguments(&self) -> &Value {
        self.tool.arguments()
    }

    /// The call's key in its session.
    pub fn key(&self) -> &str {
        self.tool.key()
    }

    /// What was approved, with its working directory and its requirements' grants.
    pub fn request(&self) -> &Request {
        &self.request
    }

    /// Who approved it.
    pub fn approval(&self) -> &Approval {
        &self.approval
    }
}

impl Execution {
    /// The call to run.
    pub fn approved(&self) -> &Approved {
        &self.approved
    }

    /// Records how the tool went. This works even if the session has since closed or changed hands.
    ///
    /// # Errors
    ///
    /// If the store fails. The call stays among [`Scope::started_calls`], and never runs again.
    pub async fn finish(self, outcome: Outcome) -> Result<(), StoreError> {
        self.report.finish(outcome).await
    }

    pub(crate) async fn run<T, E, F>(self, tool: impl FnOnce(Approved) -> F) -> Result<T, E>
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
    async fn finish(self, outcome: Outcome) -> Result<(), StoreError> {
        self.tool_execution.finish(outcome);
        let recorded = self.scope.finish(&self.started, outcome);
        let recorded = recorded.instrument(self.tool_call.span().clone()).await;
        self.tool_call.finish(outcome);
        recorded.map(drop)
    }
}

impl fmt::Display for Approval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rules(grounds) => write_grounds(f, grounds),
            Self::Review(review) => review.fmt(f),
            Self::User(answer) => answer.fmt(f),
        }
    }
}

pub(crate) fn write_grounds(f: &mut fmt::Formatter<'_>, grounds: &[DecidedBy]) -> fmt::Result {
    let mut names: Vec<_> = grounds.iter().map(ToString::to_string).collect();
    names.dedup();
    write!(f, "allowed by {}", names.join(", "))
}

impl fmt::Debug for Permit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (tool, approval) = (&self.call.tool, self.approval());
        f.debug_struct("Permit")
            .field("tool", tool)
            .field("approval", approval)
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for Approved {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { tool, approval, .. } = self;
        f.debug_struct("Approved")
            .field("tool", tool)
            .field("approval", approval)
            .finish_non_exhaustive()
    }
}
