//! What access and rules made of a request.

use std::{fmt, sync::Arc};

use serde::{Deserialize, Serialize};

use super::saved::SavedRule;
use crate::approvers::Approvers;
use crate::digest::Digest;
use crate::escape::Escaped;
use crate::request::Request;
use crate::requirement::Requirement;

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
    /// The budget of this name, by having no room.
    Budget(Arc<str>),
}

impl fmt::Display for DecidedBy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Access(kind) => write!(f, "access to {}", Escaped::line(kind)),
            Self::AccessFailure(kind) => write!(f, "a failed check of {}", Escaped::line(kind)),
            Self::DefaultAccess => f.write_str("the default access"),
            Self::Rule(name) => write!(f, "rule `{}`", Escaped::line(name)),
            Self::SavedRule(id) => write!(f, "saved rule {id:.12}"),
            Self::Budget(name) => write!(f, "the budget `{}`", Escaped::line(name)),
        }
    }
}

/// All that one prompt has to ask.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct Unmet {
    requirements: Vec<usize>,
    ask_rule: Option<Arc<str>>,
    savable: Vec<SavedRule>,
    /// The arguments that the rules can be narrowed to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    arguments: Option<Digest>,
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    approvers: Box<[Approvers]>,
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    over_budgets: Box<[Arc<str>]>,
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
        let ask_rule = asked.into_iter().next().map(|(_, rule)| rule);
        let (arguments, approvers, over_budgets) = Default::default();
        Self { requirements, ask_rule, savable, arguments, approvers, over_budgets }
    }

    /// For an objection to the call as a whole, which no saved rule could lift.
    pub(crate) fn of_whole(
        request: &Request,
        ask_rule: Option<Arc<str>>,
        approvers: Vec<Approvers>,
        over_budgets: Vec<Arc<str>>,
    ) -> Self {
        let all = Self::new(0..request.requirements().len(), Vec::new(), Vec::new());
        Self { ask_rule, approvers: approvers.into(), over_budgets: over_budgets.into(), ..all }
    }

    pub(super) fn offering_exactly(self, arguments: Option<Digest>) -> Self {
        let is_for_tool = self.savable.iter().any(|rule| rule.kind() == Requirement::TOOL_INVOKE);
        Self { arguments: arguments.filter(|_| is_for_tool), ..self }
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

    /// The narrower rules that it would save for the call's exact arguments, if that is on offer.
    pub fn savable_exactly(&self) -> Vec<SavedRule> {
        self.savable.iter().filter_map(|rule| Some(rule.exactly(self.arguments?))).collect()
    }

    /// Whom the ask rules demand. Each has to be satisfied; with none, any one person can approve.
    pub fn approvers(&self) -> &[Approvers] {
        &self.approvers
    }

    /// The names of the budgets that have no room for the call.
    pub fn over_budgets(&self) -> &[Arc<str>] {
        &self.over_budgets
    }

    /// The same, but offering no rule for saving.
    #[must_use]
    pub fn without_savable(self) -> Self {
        Self { savable: Vec::new(), arguments: None, ..self }
    }
}
