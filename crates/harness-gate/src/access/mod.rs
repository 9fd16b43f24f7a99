//! Decides what can be decided without a review or a person.
//!
//! Invariant: a request is allowed only if every requirement is allowed by access or by a rule, and
//! no access source, deny rule or ask rule objects to any of them.

mod decision;
mod globs;
mod index;
mod pattern;
mod rules;
mod saved;
mod source;

use std::{collections::HashSet, fmt, sync::Arc};

pub use decision::{AccessDecision, DecidedBy, Unmet};
pub use globs::GlobRules;
pub use rules::{RuleEffect, RuleMatch, RuleQuery, RuleSet};
pub use saved::SavedRule;
pub use source::{AccessLevel, AccessSource, FolderAccess};

use crate::digest::Digest;
use crate::error::{ValidationError, distinct, label};
use crate::request::Request;
use crate::requirement::Requirement;

/// The access sources and rules of one configuration. The default gates everything.
///
/// ```
/// use harness_gate::{Access, AccessDecision, AccessLevel, FolderAccess, RequestDraft, Requirement};
///
/// let workspace = FolderAccess::new(AccessLevel::Gated).folder("/ws", AccessLevel::Allow)?;
/// let access = Access::draft("v1").source(Requirement::FS_READ, workspace).build()?;
///
/// let read = |path| RequestDraft::new("read").require(Requirement::path("fs.read", path)).build();
/// assert!(matches!(access.authorize(&read("/ws/a.rs")?), AccessDecision::Allow(_)));
/// assert!(matches!(access.authorize(&read("/ws/../etc")?), AccessDecision::Gate(_)));
/// # Ok::<(), harness_gate::ValidationError>(())
/// ```
///
/// The easy mistake is to take everything but `Deny` for leave to run.
/// [`Gate`](AccessDecision::Gate) means that nobody has decided yet.
#[derive(Clone, Debug)]
pub struct Access(AccessDraft);

/// An [`Access`] that has not been checked yet.
#[derive(Clone)]
#[must_use]
pub struct AccessDraft {
    revision: String,
    default_level: AccessLevel,
    sources: Vec<(Arc<str>, Arc<dyn AccessSource>)>,
    rules: Vec<Arc<dyn RuleSet>>,
}

impl Access {
    /// Starts a configuration. Change `revision` whenever its sources or rules change.
    pub fn draft(revision: impl Into<String>) -> AccessDraft {
        AccessDraft {
            revision: revision.into(),
            default_level: AccessLevel::Gated,
            sources: Vec::new(),
            rules: Vec::new(),
        }
    }

    /// Names this configuration.
    pub fn revision(&self) -> &str {
        &self.0.revision
    }

    /// Decides a request: an access denial first, then deny rules, ask rules and allow rules.
    ///
    /// A request with no requirements is gated.
    pub fn authorize(&self, request: &Request) -> AccessDecision {
        self.authorize_with_saved(request, &|_| false)
    }

    /// Like [`authorize`](Self::authorize), with the rules that people have saved as further allow
    /// rules. `is_saved` is asked about [`SavedRule::id`] values.
    pub fn authorize_with_saved(
        &self,
        request: &Request,
        is_saved: &dyn Fn(&Digest) -> bool,
    ) -> AccessDecision {
        self.decide(request, is_saved, None, None)
    }

    /// `call_rule` is a rule that allows the tool with the call's `arguments`.
    pub(crate) fn decide(
        &self,
        request: &Request,
        is_saved: &dyn Fn(&Digest) -> bool,
        call_rule: Option<&Arc<str>>,
        arguments: Option<Digest>,
    ) -> AccessDecision {
        let requirements = request.requirements();
        let query = |requirement| RuleQuery::new(request, requirement, is_saved, arguments);
        let mut grounds = Vec::with_capacity(requirements.len());
        let mut gated = Vec::new();
        for (index, requirement) in requirements.iter().enumerate() {
            match self.level(requirement) {
                (AccessLevel::Deny, by) => return AccessDecision::Deny(by),
                (AccessLevel::Allow, by) => grounds.push(by),
                (AccessLevel::Gated, _) => gated.push((index, requirement)),
            }
        }

        // Every requirement, even one that access allows, and all of them before any allow rule: a
        // denial of the last outranks an ask about the first.
        let mut asked = Vec::new();
        for (index, requirement) in requirements.iter().enumerate() {
            match self.objection(&query(requirement)) {
                Some(Objection::Deny(rule)) => return AccessDecision::Deny(DecidedBy::Rule(rule)),
                Some(Objection::Ask(rule)) => asked.push((index, rule)),
                None => {}
            }
        }

        gated.retain(|(_, requirement)| {
            let by_call = call_rule.filter(|_| requirement.is_tool()).cloned().map(DecidedBy::Rule);
            let allowance = by_call.or_else(|| self.allowance(&query(requirement)));
            allowance.map(|by| grounds.push(by)).is_none()
        });
        if gated.is_empty() && asked.is_empty() && !requirements.is_empty() {
            return AccessDecision::Allow(grounds);
        }
        let savable =
            if asked.is_empty() { self.covering_rules(request, &gated, is_saved) } else { vec![] };
        let unmet = Unmet::new(gated.iter().map(|(index, _)| *index), asked, savable);
        AccessDecision::Gate(unmet.offering_exactly(arguments))
    }

    fn level(&self, requirement: &Requirement) -> (AccessLevel, DecidedBy) {
        match self.0.sources.iter().find(|(kind, _)| **kind == *requirement.kind()) {
            None => (self.0.default_level, DecidedBy::DefaultAccess),
            Some((kind, source)) => match source.level(requirement) {
                Ok(level) => (level, DecidedBy::Access(kind.clone())),
                Err(_) => (AccessLevel::Deny, DecidedBy::AccessFailure(kind.clone())),
            },
        }
    }

    fn objection(&self, query: &RuleQuery<'_>) -> Option<Objection> {
        // A doubt waits until every set has been asked, since a later one may deny outright.
        let mut doubt = None;
        for rules in &self.0.rules {
            match rules.find(RuleEffect::Deny, query) {
                RuleMatch::Yes(rule) => return Some(Objection::Deny(rule)),
                RuleMatch::CannotTell(rule) => doubt = doubt.or(Some(rule)),
                RuleMatch::No => {}
            }
        }
        let asks = |rules: &Arc<dyn RuleSet>| match rules.find(RuleEffect::Ask, query) {
            RuleMatch::Yes(rule) | RuleMatch::CannotTell(rule) => Some(rule),
            RuleMatch::No => None,
        };
        doubt.or_else(|| self.0.rules.iter().find_map(asks)).map(Objection::Ask)
    }

    fn allowance(&self, query: &RuleQuery<'_>) -> Option<DecidedBy> {
        let allows = |rules: &Arc<dyn RuleSet>| match rules.find(RuleEffect::Allow, query) {
            RuleMatch::Yes(rule) => Some(DecidedBy::Rule(rule)),
            RuleMatch::No | RuleMatch::CannotTell(_) => None,
        };
        self.0
            .rules
            .iter()
            .find_map(allows)
            .or_else(|| query.saved_rule().map(DecidedBy::SavedRule))
    }

    /// The candidates of `unmet`, if saving them would stop this same request from asking again.
    fn covering_rules(
        &self,
        request: &Request,
        unmet: &[(usize, &Requirement)],
        is_saved: &dyn Fn(&Digest) -> bool,
    ) -> Vec<SavedRule> {
        let mut ids = HashSet::new();
        let rules: Vec<SavedRule> = unmet
            .iter()
            .flat_map(|(_, requirement)| SavedRule::offered_by(request, requirement))
            .filter(|rule| ids.insert(rule.id()))
            .collect();
        let would_be_saved = |id: &Digest| ids.contains(id) || is_saved(id);
        let covered = |(_, requirement): &(usize, &Requirement)| {
            self.allowance(&RuleQuery::new(request, requirement, &would_be_saved, None)).is_some()
        };
        if unmet.iter().all(covered) { rules } else { Vec::new() }
    }
}

enum Objection {
    Deny(Arc<str>),
    Ask(Arc<str>),
}

impl Default for Access {
    fn default() -> Self {
        Self(Self::draft("default"))
    }
}

impl AccessDraft {
    /// Sets the one source for a kind of requirement.
    pub fn source(mut self, kind: &str, source: impl AccessSource + 'static) -> Self {
        self.sources.push((kind.into(), Arc::new(source)));
        self
    }

    /// Sets the level of kinds that have no source. It starts as [`AccessLevel::Gated`].
    pub fn default_level(self, level: AccessLevel) -> Self {
        Self { default_level: level, ..self }
    }

    /// Adds a set of rules. The order of sets changes no decision, only which rule is named.
    pub fn rules(mut self, rules: impl RuleSet + 'static) -> Self {
        self.rules.push(Arc::new(rules));
        self
    }

    /// Checks the configuration.
    ///
    /// # Errors
    ///
    /// If the revision is blank or over 128 bytes, or a kind has two sources.
    pub fn build(self) -> Result<Access, ValidationError> {
        label("access.revision", &self.revision)?;
        distinct("access source kinds", self.sources.iter().map(|(kind, _)| kind))?;
        Ok(Access(self))
    }
}

impl fmt::Debug for AccessDraft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AccessDraft").field("revision", &self.revision).finish_non_exhaustive()
    }
}
