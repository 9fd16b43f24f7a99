//! What access and rules made of a request.

use std::{fmt, sync::Arc};

use serde::{Deserialize, Serialize};

use super::saved::SavedRule;
use crate::digest::Digest;
use crate::escape::Escaped;

/// What access and rules made of a request.
#[derive(Clone, Debug, Eq, PartialEq)]
#[must_use]
pub enum AccessDecision {
    /// Every requirement is met, each by one of these.
    Allow(Vec<DecidedBy>),
    /// This refused the call, and no approval can overrule it.
    Deny(DecidedBy),
    /// A review or a person has to decide.
    Gate(Unmet),
}

/// The source or rule behind a decision.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum DecidedBy {
    /// The access source of this kind.
    Access(Arc<str>),
    /// The access source of this kind, by failing.
    AccessFailure(Arc<str>),
    /// The level for kinds that have no source.
    DefaultAccess,
    /// The rule of this name.
    Rule(Arc<str>),
    /// The saved rule with this id.
    SavedRule(Digest),
}

impl fmt::Display for DecidedBy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Access(kind) => write!(f, "access to {}", Escaped::line(kind)),
            Self::AccessFailure(kind) => write!(f, "a failed check of {}", Escaped::line(kind)),
            Self::DefaultAccess => f.write_str("the default access"),
            Self::Rule(name) => write!(f, "rule `{}`", Escaped::line(name)),
            Self::SavedRule(id) => write!(f, "saved rule {id:.12}"),
        }
    }
}

/// All that one prompt has to ask.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct Unmet {
    requirements: Vec<usize>,
    ask_rule: Option<Arc<str>>,
    savable: Vec<SavedRule>,
}

impl Unmet {
    pub(super) fn new(
        gated: impl Iterator<Item = usize>,
        asked: Vec<(usize, Arc<str>)>,
        savable: Vec<SavedRule>,
    ) -> Self {
        let mut requirements: Vec<_> = gated.chain(asked.iter().map(|(index, _)| *index)).collect();
        requirements.sort_unstable();
        requirements.dedup();
        Self { requirements, ask_rule: asked.into_iter().next().map(|(_, rule)| rule), savable }
    }

    /// The positions of the unmet requirements in their request, in rising order.
    pub fn requirements(&self) -> &[usize] {
        &self.requirements
    }

    /// The rule that demands a person. No classifier may approve while there is one.
    pub fn ask_rule(&self) -> Option<&str> {
        self.ask_rule.as_deref()
    }

    /// The rules that "approve always" would save. Offer that answer only if there are some.
    pub fn savable(&self) -> &[SavedRule] {
        &self.savable
    }

    /// The same, but offering no rule for saving.
    #[must_use]
    pub fn without_savable(self) -> Self {
        Self { savable: Vec::new(), ..self }
    }
}
