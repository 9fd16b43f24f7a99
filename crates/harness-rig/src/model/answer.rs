//! What a person says to a gate, and how a gate ended.

use std::fmt;

use harness_gate::{Escaped, ValidationError};
use harness_hook::Outcome;
use serde::{Deserialize, Serialize};

use super::{error::StoreError, mask::Mask, text::Checked, text::check_name, text::check_size};

pub(crate) const MAX_TEXT_BYTES: usize = 4096;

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
///
/// ```
/// # use harness_rig::*;
/// let yes = Answer::new(Choice::ApproveOnce).by("ada").with_note("ticket 7");
/// let no = Answer::deny_with_feedback("Use the staging database.").by("ada");
/// # Ok::<(), harness_gate::BoxError>(())
/// ```
///
/// The easy mistake is to put words for the model in the note. It sees only the feedback.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[must_use]
pub struct Answer {
    choice: Choice,
    approver: Option<String>,
    note: Option<String>,
    feedback: Option<String>,
}

pub(crate) type AnswerResult = Result<(), AnswerError>;

/// How a gate ended.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Ending {
    /// A person answered.
    Answered(Answer),
    /// Review approved the call, once.
    ApprovedByReview,
    /// Rules came to allow the call while it waited, as when another gate was approved always.
    AllowedByRules,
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
    /// The gate had ended in this way, and that is stored.
    #[error("the gate has already ended: {0}")]
    Ended(Ending),
    /// The choice is not among the gate's [`choices`](crate::Gate::choices).
    #[error("no rule could cover this call, so it can only be approved once or denied")]
    NotOffered,
    /// The answer's text is out of bounds.
    #[error(transparent)]
    Invalid(#[from] ValidationError),
    /// The store failed, so the answer has no effect unless the write arrives after all. That holds
    /// for a denial too. Giving the answer again is safe, and says which.
    #[error("{0}, so the answer is not confirmed, though it may still arrive")]
    Store(#[from] StoreError),
    /// A denial, this one or an earlier one, is not stored. The [`Session`](crate::Session) that took it refuses the call
    /// and identical ones, and keeps trying to store it. Until then a crash loses it, and no other
    /// opening of the session knows of it.
    #[error("the call is denied here, but a crash or another process can still undo that")]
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

    setters! {
        /// Says who answered, in up to 256 bytes. The host vouches for this.
        by(approver: impl Into<String>) => approver = Some(approver.into());

        /// Adds up to 4 KiB for the record. The model does not see them.
        with_note(note: impl Into<String>) => note = Some(note.into());
    }

    getters! {
        /// What was chosen.
        choice -> Choice = choice;

        /// Who answered.
        approver -> Option<&str> = approver.as_deref();

        /// The note for the record.
        note -> Option<&str> = note.as_deref();

        /// The words for the model.
        feedback -> Option<&str> = feedback.as_deref();
    }

    /// The answer as it may be stored.
    pub(crate) fn checked(self, mask: &Mask) -> Checked<Self> {
        self.approver().map_or(Ok(()), |approver| check_name("answer.approver", approver))?;
        check_size("answer.note", self.note().unwrap_or(""), MAX_TEXT_BYTES)?;
        check_size("answer.feedback", self.feedback().unwrap_or(""), MAX_TEXT_BYTES)?;
        let [note, feedback] = [self.note, self.feedback].map(|it| Some(mask.text(&it?)));
        Ok(Self { note, feedback, ..self })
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
            Self::ApprovedByReview | Self::AllowedByRules => true,
            Self::TimedOut | Self::Abandoned | Self::Unattended | Self::SessionClosed => false,
        }
    }

    /// How the `gate_wait` operation ended and why, for its observers.
    pub(crate) fn outcome(&self) -> (Outcome, &'static str) {
        match self {
            Self::Answered(_) if self.is_approval() => (Outcome::Completed, "answered"),
            Self::Answered(_) => (Outcome::Denied, "answered"),
            Self::ApprovedByReview => (Outcome::Completed, "review"),
            Self::AllowedByRules => (Outcome::Completed, "rules"),
            Self::TimedOut => (Outcome::Denied, "timed_out"),
            Self::Unattended => (Outcome::Denied, "unattended"),
            Self::Abandoned => (Outcome::Cancelled, "abandoned"),
            Self::SessionClosed => (Outcome::Cancelled, "session_closed"),
        }
    }

    pub(crate) fn denial(&self) -> Option<&Answer> {
        let Self::Answered(answer) = self else { return None };
        (answer.choice == Choice::Deny).then_some(answer)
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
            Self::AllowedByRules => "allowed by rules while it waited",
            Self::TimedOut => "timed out",
            Self::Abandoned => "abandoned",
            Self::Unattended => "nobody could be asked",
            Self::SessionClosed => "its session closed",
        })
    }
}
