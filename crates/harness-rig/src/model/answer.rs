//! What a person says to a gate, and how a gate ended.

use std::{fmt, sync::Arc, time::Duration};

use harness_gate::{Escaped, ValidationError, Violation};
use harness_hook::Outcome;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{changes::Changes, error::StoreError, mask::Mask};
use super::{text::Checked, text::check_name, text::check_size};

pub(crate) const MAX_TEXT_BYTES: usize = 4096;
const MAX_ROLES: usize = 64;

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
    /// Never run it, and decide a call with [other arguments](Answer::approve_with_arguments) in its
    /// place. It is on offer only if the host [accepts changes](crate::ToolCall::accept_changes).
    ApproveWithChanges,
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
    /// Few answers have any, and every refusal has room for an answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    more: Option<Box<More>>,
}

#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
struct More {
    roles: Vec<String>,
    changes: Option<Changes>,
    is_exact: bool,
    lasts: Option<Duration>,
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
    /// The choice is not among the gate's [`choices`](crate::Gate::choices), or it is for exact
    /// arguments and the gate [has no such rules](crate::Gate::savable_exactly).
    #[error("the gate does not offer that answer, but it can be approved once or denied")]
    NotOffered,
    /// The gate's rules [demand other people](crate::Gate::approvers). It stays open.
    #[error("the approval does not count: {0}")]
    Unqualified(#[from] Unqualified),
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

/// Why an approval does not count towards those that a gate needs.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Unqualified {
    /// It does not say [whose it is](Answer::by).
    #[error("it does not say who gave it")]
    Unnamed,
    /// It is the [requester's](crate::SessionDraft::requester).
    #[error("the requester cannot approve their own call")]
    Requester,
    /// This person's approval is stored already.
    #[error("this person has approved already, and another one must")]
    AlreadyApproved,
    /// The approvals that are still missing need this role.
    #[error("it needs the role `{}`", Escaped::line(.0))]
    LacksRole(Arc<str>),
}

impl Answer {
    /// An answer from nobody in particular.
    pub fn new(choice: Choice) -> Self {
        Self { choice, approver: None, note: None, feedback: None, more: None }
    }

    /// A denial, with up to 4 KiB that tell the model what to do instead.
    pub fn deny_with_feedback(feedback: impl Into<String>) -> Self {
        Self { feedback: Some(feedback.into()), ..Self::new(Choice::Deny) }
    }

    /// Approves the call with these arguments in place of all its own, which makes it a new call.
    ///
    /// They are a JSON object of up to 1 MiB. They are stored with the gate, though not in the record.
    pub fn approve_with_arguments(arguments: Value) -> Self {
        let changes = Some(Changes::Whole(arguments.into()));
        Self::new(Choice::ApproveWithChanges).with(|more| more.changes = changes)
    }

    /// The same for a person who sees only some arguments: those in `patch` are replaced, or removed
    /// if they are `null`, and the others stay. It is a JSON merge patch (RFC 7386).
    pub fn approve_with_changes(patch: Value) -> Self {
        let changes = Some(Changes::Patch(patch.into()));
        Self::new(Choice::ApproveWithChanges).with(|more| more.changes = changes)
    }

    /// Says which roles the person has, up to 64. The host vouches for this.
    pub fn with_roles(self, roles: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.with(|more| more.roles = roles.into_iter().map(Into::into).collect())
    }

    /// Saves the [narrower rules](crate::Gate::savable_exactly), which hold only for these arguments.
    pub fn for_exact_arguments(self) -> Self {
        self.with(|more| more.is_exact = true)
    }

    /// Lets the rules that it saves expire after this long.
    pub fn lasting(self, duration: Duration) -> Self {
        self.with(|more| more.lasts = Some(duration))
    }

    /// The person's roles.
    pub fn roles(&self) -> &[String] {
        self.more.as_ref().map_or(&[], |more| &more.roles)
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
        self.roles().iter().try_for_each(|role| check_name("answer.role", role))?;
        let saves = matches!(self.choice, Choice::ApproveForSession | Choice::ApproveAlways);
        let violation = match self.changes().map(|changes| changes.check(mask)).transpose()? {
            _ if self.roles().len() > MAX_ROLES => Some("have at most 64 roles"),
            _ if !saves && (self.is_exact() || self.lasts().is_some()) => {
                Some("save rules, to be for exact arguments or to expire")
            }
            None if self.choice == Choice::ApproveWithChanges => Some("have the changed arguments"),
            _ => None,
        };
        violation.map_or(Ok(()), |it| Err(ValidationError::new("answer", Violation::Must(it))))?;
        let [note, feedback] = [self.note, self.feedback].map(|it| Some(mask.text(&it?)));
        Ok(Self { note, feedback, ..self })
    }

    pub(crate) fn changes(&self) -> Option<&Changes> {
        self.more.as_ref()?.changes.as_ref().filter(|_| self.choice == Choice::ApproveWithChanges)
    }

    pub(crate) fn is_exact(&self) -> bool {
        self.more.as_ref().is_some_and(|more| more.is_exact)
    }

    pub(crate) fn lasts(&self) -> Option<Duration> {
        self.more.as_ref()?.lasts
    }

    /// The same person's answer with this choice, and without any arguments.
    pub(crate) fn as_bare(&self, choice: Choice) -> Self {
        let more = self.more.as_deref().map(|more| More { changes: None, ..more.clone() }.into());
        Self { choice, more, ..self.clone() }
    }

    fn with(mut self, set: impl FnOnce(&mut More)) -> Self {
        set(self.more.get_or_insert_default());
        self
    }
}

impl From<Choice> for Answer {
    fn from(choice: Choice) -> Self {
        Self::new(choice)
    }
}

impl Ending {
    /// Whether the call may start. One whose arguments were changed may not.
    pub fn is_approval(&self) -> bool {
        match self {
            Self::Answered(it) => !matches!(it.choice, Choice::Deny | Choice::ApproveWithChanges),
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

    pub(crate) fn change(&self) -> Option<&Answer> {
        let Self::Answered(answer) = self else { return None };
        (answer.choice == Choice::ApproveWithChanges).then_some(answer)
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
            Choice::ApproveWithChanges => "approved with other arguments",
        };
        let reach = if self.is_exact() { ", with these exact arguments," } else { "" };
        write!(f, "{choice}{reach} by {}", Escaped::line(self.approver().unwrap_or("a person")))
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
