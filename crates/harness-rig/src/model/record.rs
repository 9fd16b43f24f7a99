//! The journal's records. Their JSON is stored, so a name here never changes.
//!
//! Invariant: no record has a place for a preview, the conversation, a rationale, evidence or a
//! tool's output, nor for arguments but those that the host lets be shown.

use std::{fmt, sync::Arc, time::SystemTime};

use harness_gate::{DecidedBy, Escaped, Request, SavedRule, ShadowMatch, ShownArguments, Unmet};
use harness_hook::Outcome;
use serde::{Deserialize, Serialize};

use super::{answer::Answer, answer::Ending, call::CallSite, call::Requester, gate::GateFacts};
use super::{gate_id::GateId, manifest::Difference};
use super::{manifest::Manifest, review::Review, review::write_grounds, time::Time};

/// One thing that happened.
#[derive(Clone, Debug, Eq, PartialEq, Serialize)]
pub struct Record {
    pub(crate) position: u64,
    #[serde(rename = "time_unix_milli")]
    pub(crate) time: Time,
    pub(crate) scope: String,
    pub(crate) session: Option<String>,
    pub(crate) session_label: Option<String>,
    #[serde(flatten)]
    pub(crate) body: Body,
}

#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub(crate) struct Body {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) call: Option<Arc<RecordedCall>>,
    pub(crate) event: Event,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) arguments: Option<ShownArguments>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) shadow_rules: Vec<ShadowMatch>,
}

/// The call that a record is about.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct RecordedCall {
    key: String,
    turn: String,
    agent: Option<String>,
    tool: String,
    summary: String,
    gate: Option<GateId>,
    #[serde(default, skip_serializing_if = "Requester::is_unknown")]
    requester: Requester,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    replaces: Option<GateId>,
}

/// What a [`Record`] says.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// A session began.
    #[non_exhaustive]
    SessionOpened {
        /// Its configuration.
        manifest: Manifest,
        /// Its folder.
        workspace_root: Option<String>,
    },
    /// A session was restored under a changed configuration.
    #[non_exhaustive]
    ConfigurationAdopted {
        /// The new configuration.
        manifest: Manifest,
        /// What changed.
        differences: Vec<Difference>,
    },
    /// A call was decided without a gate. An allowed one is recorded as it starts.
    #[non_exhaustive]
    CallDecided {
        /// What it needed.
        request: Request,
        /// What decided it.
        ruling: Ruling,
    },
    /// A gate opened.
    #[non_exhaustive]
    GateOpened {
        /// The request as displayed.
        request: Request,
        /// What it asked for, and offered to save.
        unmet: Unmet,
        /// When it would time out.
        deadline_unix_milli: Option<i64>,
    },
    /// A gate's review began.
    ReviewStarted,
    /// A gate's review ended, or could not begin.
    #[non_exhaustive]
    ReviewCompleted {
        /// What came of it, without any rationale.
        review: Review,
    },
    /// A person approved, and the gate stayed open for more people.
    #[non_exhaustive]
    PartlyApproved {
        /// Their answer.
        answer: Answer,
    },
    /// A gate ended.
    #[non_exhaustive]
    GateEnded {
        /// How.
        ending: Ending,
    },
    /// A call claimed its approval.
    ExecutionStarted,
    /// The start before this was never handed to the host, so the tool did not run. The call can
    /// start again.
    StartWithdrawn,
    /// The host reported how a call went.
    #[non_exhaustive]
    ExecutionFinished {
        /// The report.
        #[serde(with = "OutcomeName")]
        outcome: Outcome,
    },
    /// The host reported that it had run a call on its own authority, with no permit.
    #[non_exhaustive]
    ExternalRun {
        /// The report.
        #[serde(with = "OutcomeName")]
        outcome: Outcome,
    },
    /// A saved rule was removed.
    #[non_exhaustive]
    RuleRemoved {
        /// The rule.
        rule: SavedRule,
    },
    /// A session closed.
    SessionClosed,
    /// Something that a later release recorded.
    #[serde(other)]
    Unknown,
}

/// What decided a call that had no gate.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Ruling {
    /// These met every requirement.
    Allowed(Vec<DecidedBy>),
    /// This access source or rule refused it.
    Denied(DecidedBy),
    /// A guard denied it, with this code. The reason may quote the call, so it is not kept.
    GuardDenied(String),
    /// A guard broke, in the way that this says.
    GuardFailed(String),
    /// A person had denied the same call, at this gate.
    DeniedBefore(GateId),
    /// The session had as many gates open as it may.
    OverCapacity,
    /// It asked for a longer timeout than it may.
    TimeoutTooLong,
    /// Its gate had timed out when an approval reached the store, so that was taken back.
    TimedOut,
    /// The host decided, after the rig or in its place.
    Host(HostDecision),
}

/// What a host made of a call on its own, for [the record](crate::Turn::record_host_decision).
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum HostDecision {
    /// It refused, for a reason of up to 4 KiB: it could ask nobody, say, or ran out of time.
    Denied(String),
    /// It gave the agent no answer, so the agent's own settings decide, and may ask nobody.
    Silent,
}

/// What was decided about a call.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Decision {
    /// It could start.
    Allowed,
    /// It could not.
    Denied,
    /// It needed a person, and its session is headless.
    ApprovalRequired,
    /// A person put a call with other arguments in its place.
    Changed,
}

/// The kind of thing that made a [`Decision`].
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Decider {
    /// A guard, by its denial or its failure.
    Guard,
    /// Standing access, a rule or a saved rule.
    Rule,
    /// Classifiers, under the review policy.
    Review,
    /// A person.
    User,
    /// A gate's deadline.
    Timeout,
    /// The session: its caps, its close, a dropped waiter, or having nobody to ask.
    Session,
    /// The host, by a [`HostDecision`].
    Host,
}

#[derive(Deserialize, Serialize)]
#[serde(remote = "Outcome", rename_all = "snake_case")]
pub(crate) enum OutcomeName {
    Completed,
    Denied,
    Failed,
    Cancelled,
    Pending,
}

impl Record {
    getters! {
        /// Its place in the store's journal, for [paging](crate::AuditQuery::after).
        position -> u64 = position;

        /// When it happened.
        time -> SystemTime = time.into();

        /// The name of its scope.
        scope -> &str = &scope;

        /// The id of its session, if it belongs to one.
        session -> Option<&str> = session.as_deref();

        /// The host's label for that session.
        session_label -> Option<&str> = session_label.as_deref();

        /// The call that it is about, if any.
        call -> Option<&RecordedCall> = body.call.as_deref();

        /// What happened.
        event -> &Event = &body.event;

        /// The call's arguments that the host lets be shown. The record that has its request has them.
        arguments -> Option<&ShownArguments> = body.arguments.as_ref();

        /// The shadow rules that matched the call, in that same record.
        shadow_rules -> &[ShadowMatch] = &body.shadow_rules;
    }
}

impl RecordedCall {
    pub(crate) fn new(site: &CallSite, request: &Request, gate: Option<GateId>) -> Arc<Self> {
        let CallSite { key, turn, agent, requester, replaces, .. } = site.clone();
        let (tool, summary) = (request.tool_name().to_owned(), request.summary().to_owned());
        Arc::new(Self { key, turn, agent, tool, summary, gate, requester, replaces })
    }

    pub(crate) fn at(gate: &GateFacts) -> Arc<Self> {
        Self::new(&gate.site, &gate.request, Some(gate.id))
    }

    getters! {
        /// Its key in its session.
        key -> &str = &key;

        /// The id of its turn.
        turn -> &str = &turn;

        /// The sub-agent that made it, or `None` for the main agent.
        agent -> Option<&str> = agent.as_deref();

        /// On whose behalf it was made, if the host said.
        requester -> Option<&str> = requester.name.as_deref();

        /// On which machine, if the host said.
        machine -> Option<&str> = requester.machine.as_deref();

        /// The gate at which a person made it, by changing another call's arguments.
        replaces -> Option<GateId> = replaces;

        /// The tool's name.
        tool -> &str = &tool;

        /// Its request's summary, or empty.
        summary -> &str = &summary;

        /// Its gate, if it had one.
        gate -> Option<GateId> = gate;
    }
}

impl Event {
    /// What was decided and by what, if this event is a decision.
    pub fn decision(&self) -> Option<(Decision, Decider)> {
        use Decision::{Allowed, ApprovalRequired, Denied};
        Some(match self {
            Self::CallDecided { ruling, .. } => match ruling {
                Ruling::Allowed(_) => (Allowed, Decider::Rule),
                Ruling::Denied(_) => (Denied, Decider::Rule),
                Ruling::GuardDenied(_) | Ruling::GuardFailed(_) => (Denied, Decider::Guard),
                Ruling::DeniedBefore(_) => (Denied, Decider::User),
                Ruling::OverCapacity | Ruling::TimeoutTooLong => (Denied, Decider::Session),
                Ruling::TimedOut => (Denied, Decider::Timeout),
                Ruling::Host(HostDecision::Denied(_)) => (Denied, Decider::Host),
                Ruling::Host(HostDecision::Silent) => (ApprovalRequired, Decider::Host),
            },
            Self::GateEnded { ending } => match ending {
                Ending::Answered(_) if ending.is_approval() => (Allowed, Decider::User),
                _ if ending.change().is_some() => (Decision::Changed, Decider::User),
                Ending::Answered(_) => (Denied, Decider::User),
                Ending::ApprovedByReview => (Allowed, Decider::Review),
                Ending::AllowedByRules => (Allowed, Decider::Rule),
                Ending::TimedOut => (Denied, Decider::Timeout),
                Ending::Unattended => (ApprovalRequired, Decider::Session),
                Ending::Abandoned | Ending::SessionClosed => (Denied, Decider::Session),
            },
            _ => return None,
        })
    }

    /// The person who answered, if this event is an answer and the host named one.
    pub fn approver(&self) -> Option<&str> {
        let (Self::GateEnded { ending: Ending::Answered(answer) }
        | Self::PartlyApproved { answer }) = self
        else {
            return None;
        };
        answer.approver()
    }
}

impl fmt::Display for Ruling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Allowed(grounds) => write_grounds(f, grounds),
            Self::Denied(by) => write!(f, "denied by {by}"),
            Self::GuardDenied(code) => write!(f, "denied by a guard ({})", Escaped::line(code)),
            Self::GuardFailed(cause) => Escaped::line(cause).fmt(f),
            Self::DeniedBefore(gate) => write!(f, "denied before, at gate {gate}"),
            Self::OverCapacity => f.write_str("too many gates were open"),
            Self::TimeoutTooLong => f.write_str("its timeout was above the cap"),
            Self::TimedOut => f.write_str("timed out before its approval was stored"),
            Self::Host(HostDecision::Denied(why)) => Escaped::line(why).fmt(f),
            Self::Host(HostDecision::Silent) => f.write_str("left to the agent's own settings"),
        }
    }
}

// These words are the journal's index keys too.
impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Allowed => "allowed",
            Self::Denied => "denied",
            Self::ApprovalRequired => "approval_required",
            Self::Changed => "changed",
        })
    }
}

impl fmt::Display for Decider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Guard => "guard",
            Self::Rule => "rule",
            Self::Review => "review",
            Self::User => "user",
            Self::Timeout => "timeout",
            Self::Session => "session",
            Self::Host => "host",
        })
    }
}
