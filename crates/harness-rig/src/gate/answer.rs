//! What a person says to a gate, and how a gate ended.

use std::fmt;

use harness_gate::{Escaped, ValidationError};
use serde::{Deserialize, Serialize};

use super::Facts;
use crate::store::StoreError;
use crate::support::{check_name, check_size};

const MAX_TEXT_BYTES: usize = 4096;

/// The answers that a gate can offer.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Choice {
    /// Run this one call.
    ApproveOnce,
    /// Run it, and save the gate's [rules](crate::Gate::savable) until the session closes.
    ApproveForSession,
    /// Run it, and save those rules for every session of the scope.
    ApproveAlways,
    /// Refuse it, and the same call until the next turn or user message.
    Deny,
}

/// A person's answer. All of it is stored. A [`Choice`] converts into one.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[must_use]
pub struct Answer {
    choice: Choice,
    approver: Option<String>,
    note: Option<String>,
    feedback: Option<String>,
}

/// How a gate ended.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Ending {
    /// A person answered.
    Answered(Answer),
    /// Review approved the call, once.
    ApprovedByReview,
    /// Nobody answered before the deadline.
    TimedOut,
    /// Whatever waited for it was dropped.
    Abandoned,
    /// It needed a person, and its session is headless.
    Unattended,
    /// Its session closed.
    SessionClosed,
}

/// Why an answer was not accepted, or was not made durable.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum AnswerError {
    /// This session or scope has no such gate.
    #[error("there is no such gate")]
    NotFound,
    /// The gate had ended, in this way.
    #[error("the gate has already ended: {0}")]
    Ended(Ending),
    /// The choice is not among the gate's [`choices`](crate::Gate::choices).
    #[error("no rule could cover this call, so it can only be approved once or denied")]
    NotOffered,
    /// The answer's text is out of bounds.
    #[error(transparent)]
    Invalid(#[from] ValidationError),
    /// The store failed, and the gate is still open unless the write arrives after all. Giving the
    /// answer again is safe, and says which.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The denial has taken effect, but a crash could lose it. The session keeps trying to store it.
    #[error("the call is denied, but the denial is not stored yet")]
    Unrecorded(#[source] StoreError),
}

impl Answer {
    /// An answer from nobody in particular.
    pub fn new(choice: Choice) -> Self {
        Self { choice, approver: None, note: None, feedback: None }
    }

    /// A denial, with up to 4 KiB that tell the model what to do instead.
    pub fn deny_with_feedback(feedback: impl Into<String>) -> Self {
        Self { feedback: Some(feedback.into()), ..Self::new(Choice::Deny) }
    }

    /// Says who answered, in up to 256 bytes. The host vouches for this.
    pub fn by(self, approver: impl Into<String>) -> Self {
        Self { approver: Some(approver.into()), ..self }
    }

    /// Adds up to 4 KiB for the record. The model does not see them.
    pub fn with_note(self, note: impl Into<String>) -> Self {
        Self { note: Some(note.into()), ..self }
    }

    /// What was chosen.
    pub fn choice(&self) -> Choice {
        self.choice
    }

    /// Who answered.
    pub fn approver(&self) -> Option<&str> {
        self.approver.as_deref()
    }

    /// The note for the record.
    pub fn note(&self) -> Option<&str> {
        self.note.as_deref()
    }

    /// The words for the model.
    pub fn feedback(&self) -> Option<&str> {
        self.feedback.as_deref()
    }

    pub(crate) fn check(&self, gate: &Facts) -> Result<(), AnswerError> {
        self.approver().map_or(Ok(()), |approver| check_name("answer.approver", approver))?;
        check_size("answer.note", self.note().unwrap_or(""), MAX_TEXT_BYTES)?;
        check_size("answer.feedback", self.feedback().unwrap_or(""), MAX_TEXT_BYTES)?;
        gate.choices().contains(&self.choice).then_some(()).ok_or(AnswerError::NotOffered)
    }
}

impl From<Choice> for Answer {
    fn from(choice: Choice) -> Self {
        Self::new(choice)
    }
}

impl Ending {
    /// Whether the call may start.
    pub fn is_approval(&self) -> bool {
        match self {
            Self::Answered(answer) => answer.choice != Choice::Deny,
            Self::ApprovedByReview => true,
            Self::TimedOut | Self::Abandoned | Self::Unattended | Self::SessionClosed => false,
        }
    }

    pub(crate) fn denial(&self) -> Option<&Answer> {
        match self {
            Self::Answered(answer) if answer.choice == Choice::Deny => Some(answer),
            _ => None,
        }
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let choice = match self.choice {
            Choice::ApproveOnce => "approved once",
            Choice::ApproveForSession => "approved for the session",
            Choice::ApproveAlways => "approved always",
            Choice::Deny => "denied",
        };
        write!(f, "{choice} by {}", Escaped::line(self.approver().unwrap_or("a person")))
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Answered(answer) => return answer.fmt(f),
            Self::ApprovedByReview => "approved by review",
            Self::TimedOut => "timed out",
            Self::Abandoned => "abandoned",
            Self::Unattended => "nobody could be asked",
            Self::SessionClosed => "its session closed",
        })
    }
}
