//! A question for a person, and the ways in which it can end.

use std::{fmt, str::FromStr, sync::Arc, time::SystemTime};

use harness_gate::{Escaped, Request, Requirement, SavedRule, Unmet, ValidationError, Violation};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{answer::Answer, answer::Choice, answer::Ending, call::CallFacts, call::CallSite};
use super::{review::Review, time::Time};

/// Names one gate. The library makes it, so a late answer cannot reach a different call.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(transparent)]
pub struct GateId(pub(crate) Uuid);

/// One call that awaits a decision, as it was when this value was made. It is cheap to clone.
///
/// `Display` gives a whole prompt that is safe to print. The accessors give the agent's text as it
/// is, so show that through [`Escaped`](harness_gate::Escaped).
///
/// ```
/// # use harness_rig::*;
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), harness_gate::BoxError> {
/// # let session = Rig::define().build()?.session("/ws").open().await?;
/// # let turn = session.turn("").await?;
/// # let call = ToolCall::new("ping", serde_json::json!({}));
/// if let Submitted::Pending(gate) = turn.submit(call).await? {
///     println!("{gate}");
///     assert!(gate.choices().contains(&Choice::ApproveAlways));
/// }
/// # Ok(()) }
/// ```
///
/// The easy mistake is to show less than [`unmet`](Self::unmet), all of which an approval covers.
#[derive(Clone)]
pub struct Gate {
    pub(crate) facts: Arc<GateFacts>,
    pub(crate) preview: Option<Arc<str>>,
    pub(crate) review: Option<Arc<Review>>,
}

/// The part of a gate that is stored.
#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct GateFacts {
    pub(crate) id: GateId,
    pub(crate) owner: Owner,
    pub(crate) site: CallSite,
    pub(crate) request: Request,
    pub(crate) unmet: Unmet,
    pub(crate) opened_at: Time,
    pub(crate) deadline: Option<Time>,
    pub(crate) headless: bool,
    /// What takes the request's place when the gate ends, since whoever ends it may have no mask.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) masked: Option<Request>,
}

/// The session that a row or record belongs to.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub(crate) struct Owner {
    pub(crate) session: Arc<str>,
    pub(crate) label: Option<Arc<str>>,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum StoredGate {
    Open(Arc<GateFacts>),
    Ended(EndedGate),
}

#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct EndedGate {
    pub(crate) facts: Arc<GateFacts>,
    pub(crate) ending: Ending,
    pub(crate) at: Time,
    /// Whether there is nothing left for the call to come back for.
    pub(crate) is_spent: bool,
}

/// A person's denial, which refuses the same call again whatever its key.
#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct Denial {
    pub(crate) gate: GateId,
    pub(crate) answer: Answer,
}

impl EndedGate {
    pub(crate) fn is_unused_approval(&self) -> bool {
        self.ending.is_approval() && !self.is_spent
    }
}

impl StoredGate {
    pub(crate) fn facts(&self) -> &Arc<GateFacts> {
        let (Self::Open(facts) | Self::Ended(EndedGate { facts, .. })) = self;
        facts
    }

    pub(crate) fn ended(&self) -> Option<&EndedGate> {
        if let Self::Ended(gate) = self { Some(gate) } else { None }
    }
}

impl Gate {
    pub(crate) fn as_stored(facts: Arc<GateFacts>) -> Self {
        Self { facts, preview: None, review: None }
    }

    getters! {
        /// What an answer names.
        id -> GateId = facts.id;

        /// The id of its session.
        session -> &str = &facts.owner.session;

        /// The host's label for its session.
        session_label -> Option<&str> = facts.owner.label.as_deref();

        /// The id of the turn that asked.
        turn -> &str = &facts.site.turn;

        /// The sub-agent that asked, or `None` for the main agent.
        agent -> Option<&str> = facts.site.agent.as_deref();

        /// The key with which to submit the call again.
        call_key -> &str = &facts.site.key;

        /// All that the call needs.
        request -> &Request = &facts.request;
    }

    /// The requirements that access and rules did not meet.
    pub fn unmet(&self) -> impl Iterator<Item = &Requirement> {
        let all = self.request().requirements();
        self.facts.unmet.requirements().iter().filter_map(|index| all.get(*index))
    }

    getters! {
        /// The rule that demands a person, if one does.
        ask_rule -> Option<&str> = facts.unmet.ask_rule();

        /// The answers on offer.
        choices -> &'static [Choice] = facts.choices();

        /// The rules that approving for the session, or always, would save.
        savable -> &[SavedRule] = facts.unmet.savable();

        /// More for the person to read, such as a diff. It is never stored, so only the session that
        /// was given the call has it.
        preview -> Option<&str> = preview.as_deref();

        /// Why review did not approve, once that is known. Only the session that reviewed it has this.
        review -> Option<&Review> = review.as_deref();

        /// When it opened.
        opened_at -> SystemTime = facts.opened_at.into();
    }

    /// When it times out, if ever.
    pub fn deadline(&self) -> Option<SystemTime> {
        self.facts.deadline.map(Into::into)
    }
}

impl GateFacts {
    pub(crate) fn call(&self) -> Arc<CallFacts> {
        let (site, request) = (self.site.clone(), self.request.clone());
        Arc::new(CallFacts { id: site.id(&self.owner.session), site, request, names: [].into() })
    }

    pub(crate) fn choices(&self) -> &'static [Choice] {
        use Choice::{ApproveAlways, ApproveForSession, ApproveOnce, Deny};
        let all = &[ApproveOnce, ApproveForSession, ApproveAlways, Deny];
        if self.unmet.savable().is_empty() { &[ApproveOnce, Deny] } else { all }
    }

    pub(crate) fn is_overdue(&self, now: Time) -> bool {
        self.deadline.is_some_and(|deadline| now >= deadline)
    }
}

debug_only!(Gate, |it| id: it.id(), tool: it.request().tool_name(), review: it.review);

impl fmt::Display for GateId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for GateId {
    type Err = ValidationError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let malformed = ValidationError::new("gate id", Violation::Must("be a UUID"));
        text.parse().map(Self).or(Err(malformed))
    }
}

// Nothing is shortened, and no text of the agent's can start a line or hide itself.
impl fmt::Display for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let request = self.request();
        write!(f, "Tool: {}", Escaped::line(request.tool_name()))?;
        field(f, "Sub-agent", self.agent().unwrap_or(""))?;
        field(f, "Summary", request.summary())?;
        field(f, "Command", request.command())?;
        field(f, "In", request.working_directory())?;
        for requirement in self.unmet() {
            field(f, "Needs", requirement.description())?;
            // A description is only a claim about what rules and the tool will see.
            if !requirement.description().contains(requirement.match_text()) {
                write!(f, " ({})", Escaped::line(requirement.match_text()))?;
            }
        }
        for line in self.preview().into_iter().flat_map(|text| text.split_terminator('\n')) {
            write!(f, "\n  | {}", Escaped::block(line))?;
        }
        field(f, "Asked by rule", self.ask_rule().unwrap_or(""))?;
        if let Some(review) = self.review().filter(|_| self.ask_rule().is_none()) {
            write!(f, "\nReview: {review}")?;
        }
        self.savable().iter().try_for_each(|rule| field(f, "Can be saved", rule.description()))
    }
}

fn field(f: &mut fmt::Formatter<'_>, name: &str, text: &str) -> fmt::Result {
    if text.is_empty() { Ok(()) } else { write!(f, "\n{name}: {}", Escaped::line(text)) }
}
