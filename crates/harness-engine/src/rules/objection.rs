//! What was found against a call as its request was made.
//!
//! A request is stored, and a tool's arguments never are. So rules are asked beforehand about the
//! paths among them, and the request carries only the name of the rule that objects.

use harness_gate::{
    AccessDecision, DecidedBy, Requirement, RuleEffect, RuleMatch, RuleQuery, RuleSet,
};

const DENY: &str = "objection.deny";
const ASK: &str = "objection.ask";
/// No access, rule or classifier meets a requirement of this kind, and none can be saved for it.
const RESERVED: &str = "person";

/// A rule's name, and what it demands. The weaker comes first.
#[derive(Clone, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) enum Objection {
    Ask(String),
    Deny(String),
}

/// Makes each [`Objection`] in a request count as the rule that it names.
pub(crate) struct Objections;

impl Objection {
    pub(crate) fn of(decision: AccessDecision) -> Option<Self> {
        match decision {
            AccessDecision::Allow(_) => None,
            AccessDecision::Gate(unmet) => unmet.ask_rule().map(|rule| Self::Ask(rule.to_owned())),
            AccessDecision::Deny(DecidedBy::Rule(rule)) => Some(Self::Deny(rule.to_string())),
            AccessDecision::Deny(access) => Some(Self::Deny(access.to_string())),
        }
    }

    /// `what` tells a person what the call does, as in "Use a path".
    pub(crate) fn requirement(&self, what: &str) -> Requirement {
        let (kind, rule) = match self {
            Self::Ask(rule) => (ASK, rule.trim()),
            Self::Deny(rule) => (DENY, rule.trim()),
        };
        Requirement::new(kind, rule, format!("{what} that falls under rule `{rule}`"))
    }
}

/// Something that only a person can approve. Deny and ask rules still see the rest of the request.
pub(crate) fn reserved(what: &str) -> Requirement {
    Requirement::new(RESERVED, what, what)
}

impl RuleSet for Objections {
    fn find(&self, effect: RuleEffect, query: &RuleQuery<'_>) -> RuleMatch {
        match (effect, query.requirement().kind()) {
            (RuleEffect::Deny, DENY) | (RuleEffect::Ask, ASK) => {
                RuleMatch::Yes(query.requirement().match_text().into())
            }
            _ => RuleMatch::No,
        }
    }
}
