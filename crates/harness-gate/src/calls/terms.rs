//! What rules and budgets make of one call's arguments, and how that joins standing access.
//!
//! Invariant: the order is that of all rules: a denial, then a demand for a person, then an allowance.

use std::{fmt, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{arguments::Arguments, arguments::NONE, budget::Charge, shown::ShownArguments};
use crate::access::{Access, AccessDecision, DecidedBy, RuleEffect, Unmet};
use crate::approvers::Approvers;
use crate::digest::Digest;
use crate::escape::Escaped;
use crate::request::Request;

/// What [`CallRules`](crate::CallRules) make of one call. It can be stored in place of the
/// arguments, of which it holds only those that are shown and the amounts that are charged.
#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
pub struct CallTerms {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) arguments: Option<Digest>,
    /// Most calls have none, and an open gate holds its terms for as long as a person takes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) findings: Option<Arc<Findings>>,
}

#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
pub(super) struct Findings {
    pub(super) allow: Option<Arc<str>>,
    pub(super) deny: Option<Arc<str>>,
    pub(super) asks: Vec<Arc<str>>,
    pub(super) approvers: Vec<Approvers>,
    pub(super) charges: Vec<Charge>,
    pub(super) shadows: Vec<ShadowMatch>,
    pub(super) shown: Option<ShownArguments>,
}

/// What a [shadow](crate::CallRule::shadow) rule would have done to a call.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct ShadowMatch {
    pub(super) rule: Arc<str>,
    pub(super) effect: RuleEffect,
}

static NOTHING: Findings = Findings {
    allow: None,
    deny: None,
    asks: Vec::new(),
    approvers: Vec::new(),
    charges: Vec::new(),
    shadows: Vec::new(),
    shown: None,
};

impl CallTerms {
    /// Like [`Access::authorize_with_saved`], under these terms too. `exceeded` are the charges for
    /// which there is no room.
    pub fn authorize(
        &self,
        access: &Access,
        request: &Request,
        exceeded: &[&Charge],
        is_saved: &dyn Fn(&Digest) -> bool,
    ) -> AccessDecision {
        let Findings { allow, deny, asks, approvers, .. } = self.findings();
        let decision = access.decide(request, is_saved, allow.as_ref(), self.arguments);
        let refusing = exceeded.iter().find(|charge| charge.refuses());
        let by_budget = refusing.map(|charge| DecidedBy::Budget(charge.budget().into()));
        let other_ask = match (decision, deny.clone().map(DecidedBy::Rule).or(by_budget)) {
            (AccessDecision::Deny(by), _) | (_, Some(by)) => return AccessDecision::Deny(by),
            (decision, None) if asks.is_empty() && exceeded.is_empty() => return decision,
            (AccessDecision::Gate(unmet), None) => unmet.ask_rule().map(Arc::from),
            (AccessDecision::Allow(_), None) => None,
        };
        let mut budgets: Vec<Arc<str>> = exceeded.iter().map(|it| it.budget().into()).collect();
        budgets.dedup();
        let over = || budgets.first().map(|budget| format!("over the budget {budget}").into());
        let ask_rule = other_ask.or_else(|| asks.first().cloned()).or_else(over);
        AccessDecision::Gate(Unmet::of_whole(request, ask_rule, approvers.clone(), budgets))
    }

    /// The names of the rules on arguments that demand a person.
    pub fn ask_rules(&self) -> &[Arc<str>] {
        &self.findings().asks
    }

    /// Whether these terms have no approvers and no budget that the `other` lack.
    pub fn demands_no_more_than(&self, other: &Self) -> bool {
        let (own, other) = (self.findings(), other.findings());
        own.approvers.iter().all(|it| other.approvers.contains(it))
            && own.charges.iter().all(|it| other.charges.contains(it))
    }

    /// What the call would take from each budget that counts it.
    pub fn charges(&self) -> &[Charge] {
        &self.findings().charges
    }

    /// The shadow rules that match.
    pub fn shadows(&self) -> &[ShadowMatch] {
        &self.findings().shadows
    }

    /// The arguments that may be stored, or `None` if the host has named none for this tool.
    pub fn shown(&self) -> Option<&ShownArguments> {
        self.findings().shown.as_ref()
    }

    /// Whether these are known to be the call's own arguments.
    pub fn are_for(&self, arguments: &Arguments) -> bool {
        self.arguments == Some(arguments.digest())
    }

    /// Whether the call [uses a tool](crate::Requirement::tool), with arguments that its request
    /// says nothing of.
    pub fn has_undescribed_arguments(&self) -> bool {
        self.arguments.is_some_and(|digest| digest != *NONE)
    }

    /// The same, with each text of the shown arguments put through `mask`.
    #[must_use]
    pub fn masked(&self, mask: &dyn Fn(&str) -> String) -> Self {
        let Some(shown) = self.shown() else { return self.clone() };
        let findings = Findings { shown: Some(shown.masked(mask)), ..self.findings().clone() };
        Self { findings: Some(findings.into()), ..*self }
    }

    fn findings(&self) -> &Findings {
        self.findings.as_deref().unwrap_or(&NOTHING)
    }
}

impl ShadowMatch {
    /// The rule's name.
    pub fn rule(&self) -> &str {
        &self.rule
    }

    /// What it would have done.
    pub fn effect(&self) -> RuleEffect {
        self.effect
    }
}

impl fmt::Display for ShadowMatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "shadow rule `{}` would {}", Escaped::line(&self.rule), self.effect)
    }
}
