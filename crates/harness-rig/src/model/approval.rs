//! Who approved a call.

use std::fmt;

use harness_gate::DecidedBy;

use super::{answer::Answer, review::Review};

/// Who approved a call.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Approval {
    /// Access and rules. These met its requirements.
    Rules(Vec<DecidedBy>),
    /// Classifiers, under the review policy.
    Review(Review),
    /// A person.
    User(Answer),
}

impl Approval {
    /// The word for it that observers are told.
    pub(crate) fn reason(&self) -> &'static str {
        match self {
            Self::Rules(_) => "rules",
            Self::Review(_) => "review",
            Self::User(_) => "user",
        }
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

pub(super) fn write_grounds(f: &mut fmt::Formatter<'_>, grounds: &[DecidedBy]) -> fmt::Result {
    let mut names: Vec<_> = grounds.iter().map(ToString::to_string).collect();
    names.dedup();
    write!(f, "allowed by {}", names.join(", "))
}
