//! The interface between the decision order and whatever matches rules.

use std::{fmt, sync::Arc};

use super::saved;
use crate::digest::Digest;
use crate::path;
use crate::request::Request;
use crate::requirement::Requirement;
use crate::vocabulary::closed_set;

closed_set! {
    /// What a rule does to a requirement that it matches, strongest first.
    RuleEffect as "rule effect" {
        /// Refuse the call.
        Deny = "deny",
        /// Demand a person, whatever else would allow it.
        Ask = "ask",
        /// Meet the requirement.
        Allow = "allow",
    }
}

/// Whether any rule matches, with that rule's name. Names are stored and shown to the model.
#[derive(Clone, Debug, Eq, PartialEq)]
pub enum RuleMatch {
    /// None does.
    No,
    /// This one does.
    Yes(Arc<str>),
    /// This one might. For a deny or ask rule that demands a person; it allows nothing.
    CannotTell(Arc<str>),
}

/// A set of rules, with its own way of matching them.
///
/// ```
/// use harness_gate::{RuleEffect, RuleMatch, RuleQuery, RuleSet};
///
/// struct NoLargeRefunds;
///
/// impl RuleSet for NoLargeRefunds {
///     fn find(&self, effect: RuleEffect, query: &RuleQuery<'_>) -> RuleMatch {
///         let need = query.requirement();
///         match need.match_text().parse::<u32>() {
///             _ if effect != RuleEffect::Deny || need.kind() != "refund" => RuleMatch::No,
///             Ok(..=500) => RuleMatch::No,
///             Ok(_) => RuleMatch::Yes("refunds over 500".into()),
///             Err(_) => RuleMatch::CannotTell("refunds over 500".into()),
///         }
///     }
/// }
/// ```
///
/// The easy mistake is to answer `No` for text that the rule cannot read, which lets that text past
/// a deny rule. [`CannotTell`](RuleMatch::CannotTell) sends it to a person.
pub trait RuleSet: Send + Sync {
    /// Looks for a rule with this effect that matches the query's requirement.
    fn find(&self, effect: RuleEffect, query: &RuleQuery<'_>) -> RuleMatch;
}

/// One requirement, as a [`RuleSet`] is asked about it.
#[derive(Clone, Copy)]
pub struct RuleQuery<'a> {
    request: &'a Request,
    requirement: &'a Requirement,
    is_saved: &'a dyn Fn(&Digest) -> bool,
    arguments: Option<Digest>,
}

/// Deeper folders match no saved rule, which keeps the search linear in the path's length.
const MAX_SAVED_FOLDER_DEPTH: usize = 64;

impl<'a> RuleQuery<'a> {
    pub(super) fn new(
        request: &'a Request,
        requirement: &'a Requirement,
        is_saved: &'a dyn Fn(&Digest) -> bool,
        arguments: Option<Digest>,
    ) -> Self {
        Self { request, requirement, is_saved, arguments }
    }

    /// The whole request, for its working directory and tool name.
    pub fn request(&self) -> &'a Request {
        self.request
    }

    /// The requirement to match.
    pub fn requirement(&self) -> &'a Requirement {
        self.requirement
    }

    /// Whether a person saved a candidate with exactly this text, for a requirement like this one.
    ///
    /// A rule set that offers wider candidates than the requirement's own text recognises them here.
    pub fn is_saved(&self, match_text: &str) -> bool {
        self.saved_id(match_text).is_some()
    }

    /// The id that a saved rule would have which is for the tool with this call's exact arguments.
    pub fn exact_rule_id(&self) -> Option<Digest> {
        let arguments = self.arguments.filter(|_| self.requirement.is_tool())?;
        let any = saved::id(self.request, self.requirement, self.requirement.match_text());
        Some(saved::exact_id(any, arguments))
    }

    /// The saved rule for the requirement's own text, or for a folder that holds its path.
    pub(super) fn saved_rule(&self) -> Option<Digest> {
        let text = self.requirement.match_text();
        if !self.requirement.is_path() {
            return self.saved_id(text).or_else(|| self.exact_rule_id().filter(self.is_saved));
        }
        if !path::is_clean(text) {
            return None;
        }
        let folders = text.match_indices('/').filter_map(|(slash, _)| text.get(..=slash));
        folders.take(MAX_SAVED_FOLDER_DEPTH).chain([text]).find_map(|text| self.saved_id(text))
    }

    fn saved_id(&self, match_text: &str) -> Option<Digest> {
        Some(saved::id(self.request, self.requirement, match_text)).filter(self.is_saved)
    }
}

impl fmt::Debug for RuleQuery<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RuleQuery").field("requirement", self.requirement).finish_non_exhaustive()
    }
}
