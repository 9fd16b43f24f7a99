//! Why a tool did not run.

use harness_gate::{DecidedBy, ValidationError};
use harness_hook::{Blocked, Outcome};

use super::{answer::Answer, answer::Ending, error::SessionError, error::StoreError, gate::Gate};

/// Why a tool did not run this time.
///
/// ```
/// # use harness_rig::*;
/// let refusal = Refusal::User(Answer::deny_with_feedback("Use staging."));
/// assert!(refusal.message_for_model().ends_with("Use staging."));
/// # Ok::<(), harness_gate::BoxError>(())
/// ```
///
/// The easy mistake is to give the model this error's `Display`, which is for people. Give it
/// [`message_for_model`](Self::message_for_model).
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// A guard denied the call, or failed.
    #[error(transparent)]
    Guard(Blocked),
    /// Access, a deny rule or a budget refused it.
    #[error("denied by {0}")]
    Rule(DecidedBy),
    /// A person denied it, now or earlier in this turn.
    #[error("{0}")]
    User(Answer),
    /// Nobody answered its gate in time.
    #[error("nobody answered in time")]
    TimedOut,
    /// It needs a person, and the session is headless. The gate says what would have been asked.
    #[error("approval required: {}", why_asked(.0))]
    ApprovalRequired(Gate),
    /// The session has as many gates open as its caps allow.
    #[error("too many calls are waiting for approval")]
    OverCapacity,
    /// It asked for a longer timeout than the caps allow.
    #[error("its timeout is above the cap")]
    TimeoutTooLong,
    /// It is malformed or too large.
    #[error(transparent)]
    Invalid(#[from] ValidationError),
    /// It has run before, with this outcome.
    #[error("it already ran, and {0}")]
    AlreadyRan(Outcome),
    /// It has started before, and nobody has reported how that went.
    #[error("it already started, and its outcome is unknown")]
    OutcomeUnknown,
    /// Its request or its approval is too old.
    #[error("its request or approval has lapsed")]
    Lapsed,
    /// What it was approved on has changed. Submitting it again gets a new decision.
    #[error("something changed after it was approved")]
    Stale,
    /// The session takes no calls, or its store failed.
    #[error(transparent)]
    Session(#[from] SessionError),
}

impl Refusal {
    /// Text to give the model as the tool's result. It says who refused, and what to do next.
    ///
    /// It never holds a classifier's rationale, which would teach a model what to avoid saying.
    pub fn message_for_model(&self) -> String {
        const NOT_RUN: &str = "The tool did not run";
        const FINAL: &str = "Do not repeat the call or work around the refusal.";
        match self {
            Self::User(answer) => match answer.feedback() {
                Some(feedback) => format!("{NOT_RUN}: the user denied it, and said: {feedback}"),
                None => format!("{NOT_RUN}: the user denied it. {FINAL}"),
            },
            Self::Guard(Blocked::Denied(_)) | Self::Rule(_) => {
                format!("{NOT_RUN}: {self}. {FINAL}")
            }
            Self::ApprovalRequired(_) => {
                format!("{NOT_RUN}: approval required, and there is nobody to ask. {FINAL}")
            }
            Self::AlreadyRan(_) | Self::OutcomeUnknown => {
                format!("{NOT_RUN} again: {self}. Check its effect before you go on.")
            }
            _ => format!("{NOT_RUN}: {self}."),
        }
    }

    /// For a gate that was denied or timed out.
    pub(crate) fn of_ending(ending: &Ending) -> Self {
        ending.denial().cloned().map_or(Self::TimedOut, Self::User)
    }

    /// How the `tool_call` operation ended and why, for its observers.
    pub(crate) fn outcome(&self) -> (Outcome, &'static str) {
        let reason = match self {
            Self::Session(SessionError::Store(_)) => return (Outcome::Failed, "store"),
            Self::Session(_) => return (Outcome::Cancelled, "session"),
            Self::Guard(_) => "guard",
            Self::Rule(_) => "rule",
            Self::User(_) => "user",
            Self::TimedOut => "timed_out",
            Self::ApprovalRequired(_) => "approval_required",
            Self::OverCapacity => "over_capacity",
            Self::TimeoutTooLong => "timeout_too_long",
            Self::Invalid(_) => "invalid",
            Self::AlreadyRan(_) => "already_ran",
            Self::OutcomeUnknown => "outcome_unknown",
            Self::Lapsed => "lapsed",
            Self::Stale => "stale",
        };
        (Outcome::Denied, reason)
    }
}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        Self::Session(error.into())
    }
}

fn why_asked(gate: &Gate) -> String {
    match (gate.ask_rule(), gate.review()) {
        (Some(rule), _) => format!("{} asks for a person", DecidedBy::Rule(rule.into())),
        (None, Some(review)) => review.result().to_string(),
        (None, None) => "no rule allows it".to_owned(),
    }
}
