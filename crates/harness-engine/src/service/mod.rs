//! Decides the calls of agents that are elsewhere, one request at a time.
//!
//! Invariant: only [`Reply::Started`] lets a tool run, and one attempt alone is ever told that of a key.

mod sessions;
mod starts;
mod submission;

use std::future::ready;
use std::pin::pin;
use std::{fmt, sync::Arc};

use harness_gate::Arguments;
use harness_hook::Outcome;
use harness_rig::{Gate, Refusal, SessionError, Submitted, ToolCall, Turn};
use serde_json::Value;

use self::sessions::{Joined, Sessions};
use self::starts::Starts;
pub use self::submission::{Caller, Reply, Submission};
use crate::action::Effect;
use crate::call::Call;
use crate::dry_run::Stage;
use crate::error::{Error, Result};
use crate::policy::Policy;
use crate::record::Records;
use crate::record::waiting::{self, GateDetails};
use crate::session_name::served_id;
use crate::verdict::Kind;
use crate::workspace::Workspace;
use crate::{placement, request, tool_call};

/// How often one request decides again, after something changed under it.
const MAX_ROUNDS: usize = 8;

/// The engine behind a server. Any number of them can share a store, and any can take any request.
///
/// It reads the configuration file again for each decision. While that is invalid, it approves nothing.
///
/// ```no_run
/// use harness_engine::{Call, Caller, Engine, Reply, Submission};
///
/// # #[tokio::main] async fn main() -> Result<(), harness_engine::Error> {
/// let (service, shop) = (Engine::load(None)?.service().await?, Caller::new("shop", "acme"));
/// let refund = Call::tool("refund", serde_json::json!({ "amount": 40 }));
/// let (refund, patience) = (Submission::new("chat-7", "call-1", refund), std::future::pending());
/// if let Reply::Started(_) = service.submit(&shop, &refund, Some("worker-2"), patience).await? {
///     service.finish(&shop, "chat-7", "call-1", "worker-2", harness_hook::Outcome::Completed).await?;
/// }
/// # Ok(()) }
/// ```
///
/// The easy mistake is to give two workers one attempt. Both are then told to run.
pub struct Service {
    sessions: Sessions,
    starts: Starts,
    records: Records,
}

impl Service {
    pub(crate) async fn open(policy: Arc<Policy>) -> Result<Self> {
        let store = policy.config.open_store().await?;
        let records = Records::of(store.clone(), &policy.config)?;
        Ok(Self { sessions: Sessions::new(policy, store), starts: Starts::default(), records })
    }

    /// The gates, saved rules and record of its store.
    pub fn records(&self) -> &Records {
        &self.records
    }

    /// Decides a call, and with an `attempt` claims its start too. At a gate it waits until `patience`
    /// ends. It is safe to repeat, and to drop: the gate stays open.
    ///
    /// # Errors
    /// Why the tool must not run. After [`Error::Failed`], asking again may succeed.
    pub async fn submit(
        &self,
        caller: &Caller,
        submission: &Submission,
        attempt: Option<&str>,
        patience: impl Future<Output = ()>,
    ) -> Result<Reply> {
        let (mut patience, mut rounds) = (pin!(patience), 0..MAX_ROUNDS);
        loop {
            let joined = self.sessions.join(caller, submission).await?;
            let gate = match self.decide(&joined, caller, submission, attempt).await {
                Ok(Reply::Pending(gate)) => gate,
                Err(Refusal::Stale) if rounds.next().is_some() => continue,
                // The session has been pruned since it was joined.
                Err(Refusal::Session(SessionError::Superseded)) if rounds.next().is_some() => {
                    self.sessions.leave(caller, submission);
                    continue;
                }
                decided => return decided.map_err(Error::from),
            };
            let (store, scope) = (self.records.store(), joined.turn.session().scope());
            waiting::keep(&**store, scope, &gate, &details(&gate, submission)).await?;
            tokio::select! {
                biased;
                () = &mut patience => return Ok(Reply::Pending(gate)),
                () = ended(&joined.turn, &gate) => {}
            }
        }
    }

    /// Records how an attempt's tool went. Gives the outcome that stands, which is the first reported,
    /// or `None` if that attempt started nothing.
    ///
    /// # Errors
    /// If the store fails.
    pub async fn finish(
        &self,
        caller: &Caller,
        session: &str,
        key: &str,
        attempt: &str,
        outcome: Outcome,
    ) -> Result<Option<Outcome>> {
        let (scope, session) =
            (self.records.ledger().scope(&caller.scope)?, served_id(&caller.name, session));
        if let Some(started) = self.starts.take([&caller.scope, &session, key, attempt])
            && scope.finish(&started, outcome).await?
        {
            return Ok(Some(outcome));
        }
        Ok(scope.finish_attempt(&session, key, attempt, outcome).await?)
    }

    /// Lets go of idle sessions, and [tidies](Records::tidy) the store. Call it about once a minute.
    ///
    /// # Errors
    /// If the store fails.
    pub async fn tidy(&self) -> Result<()> {
        self.sessions.leave_idle();
        self.records.tidy().await.map(drop)
    }

    async fn decide(
        &self,
        joined: &Joined,
        caller: &Caller,
        submission: &Submission,
        attempt: Option<&str>,
    ) -> Result<Reply, Refusal> {
        let (Joined { workspace, turn, .. }, call) = (joined, &submission.call);
        // Nobody here confines it, so review approves only what it would without the sandbox's help.
        let is_outside = caller.shares_disk && placement::applies(call, workspace);
        let outside = is_outside.then(|| placement::outside(call));
        let call = outside.as_ref().unwrap_or(call);
        let tool_call = prepared(call, joined, submission).attempt(attempt.unwrap_or(""));
        let changed = |arguments: &Arguments| {
            let is_same = call.arguments().is_some_and(|own| own.json() == arguments.json());
            (!is_same).then(|| Value::clone(arguments.value()))
        };

        if attempt.is_none()
            && caller.shares_disk
            && review_would_approve(call, joined, submission).await?
        {
            return Ok(Reply::Allowed);
        }
        // What rules allow outright needs no look before its start, unless a gate is open for it after all.
        let is_outright = attempt.is_some() && is_allowed_outright(call, workspace);
        let outright =
            if is_outright { Some(turn.start(tool_call.clone().headless()).await) } else { None };
        let started = match outright.filter(|it| !matches!(it, Err(Refusal::ApprovalRequired(_)))) {
            Some(started) => started,
            None => match turn.submit(tool_call.clone()).await {
                Ok(Submitted::Pending(gate)) => return Ok(Reply::Pending(gate)),
                Ok(Submitted::Permitted(_)) if attempt.is_none() => return Ok(Reply::Allowed),
                Ok(Submitted::Permitted(permit)) => permit.start().await,
                Err(refusal) => Err(refusal),
            },
        };
        match (started, attempt) {
            (Ok(execution), _) => {
                let arguments = changed(execution.approved().checked_arguments());
                let name =
                    [&caller.scope, turn.session().id(), &submission.key, attempt.unwrap_or("")];
                self.starts.keep(name, execution.detach());
                Ok(Reply::Started(arguments))
            }
            (Err(Refusal::OutcomeUnknown), Some(_)) => {
                match turn.resume(tool_call.clone()).await? {
                    Some(arguments) => Ok(Reply::Started(changed(&Arguments::new(arguments)?))),
                    // A start of this attempt's that was being given back may be gone by now.
                    None => Err(turn.submit(tool_call).await.err().unwrap_or(Refusal::Stale)),
                }
            }
            (Err(refusal), _) => Err(refusal),
        }
    }
}

/// To ask twice costs little for a tool. For a command or a file it can mean a walk of the disk.
fn is_allowed_outright(call: &Call, workspace: &Workspace) -> bool {
    call.action.effect == Effect::Unknown
        && workspace.allows_outright(request::of(call, workspace), call)
}

/// A review's approval is good only in the process that made it, and the claim may go to another. So
/// a call that is new and only asks is reviewed off the record, and again when it is claimed.
async fn review_would_approve(
    call: &Call,
    joined: &Joined,
    submission: &Submission,
) -> Result<bool, Refusal> {
    let Joined { workspace, turn, .. } = joined;
    if call.action.effect == Effect::Unknown
        || turn.session().find(&submission.key).await?.is_some()
    {
        return Ok(false);
    }
    let message = submission.user_message.as_str().into();
    let verdict = async { Stage::new(workspace.clone(), &message).await?.decide(call).await };
    Ok(verdict
        .await
        .is_ok_and(|it| matches!(it.kind, Kind::Allow(harness_rig::Approval::Review(_)))))
}

fn prepared(call: &Call, joined: &Joined, submission: &Submission) -> ToolCall {
    let is_opaque = call.action.effect == Effect::Unknown;
    let made = tool_call::of(call, &joined.workspace, is_opaque, false);
    let made = submission.diff.iter().fold(made, |made, diff| made.preview(&**diff));
    let made = made.key(&submission.key);
    let made = if is_opaque { made } else { made.findable_as(&submission.key) };
    submission.timeout.into_iter().fold(made, ToolCall::timeout)
}

fn details(gate: &Gate, submission: &Submission) -> GateDetails {
    // Where the configuration names the arguments to show, no others leave the agent's hands.
    let is_whole = submission.call.action.effect == Effect::Unknown && gate.arguments().is_none();
    let review = gate.review().filter(|it| !it.findings().is_empty() && gate.ask_rule().is_none());
    GateDetails {
        arguments: gate.preview().filter(|_| is_whole).map(str::to_owned),
        diff: submission.diff.clone(),
        review: review.map(ToString::to_string),
    }
}

async fn ended(turn: &Turn, gate: &Gate) {
    let mut gates = turn.session().gates();
    loop {
        // Only a gate that has been handed over is reported as ended, so all news comes before the look.
        tokio::select! {
            biased;
            Some(_) = gates.next() => continue,
            () = ready(()) => {}
        }
        if gates.list().iter().all(|open| open.id() != gate.id()) || gates.next().await.is_none() {
            return;
        }
    }
}

impl fmt::Debug for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Service").finish_non_exhaustive()
    }
}
