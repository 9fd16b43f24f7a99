//! One configuration's rules on arguments, its budgets, and what it lets be stored.
//!
//! Invariant: a condition that cannot tell never allows, and never lets a call past an objection.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::{Arc, PoisonError, RwLock};

use serde_json::Value;

use super::arguments::{Arguments, folded};
use super::terms::{CallTerms, Findings, ShadowMatch};
use super::{budget::Budget, index::Index, rule::CallRule};
use super::{condition::When, shown::ShownArguments, tools::Tools};
use crate::access::RuleEffect;
use crate::error::{ValidationError, distinct, label, max_items, must, normal};
use crate::request::Request;
use crate::requirement::Requirement;

/// A model chooses the names, so only this many are remembered.
const MAX_REMEMBERED_TOOLS: usize = 4096;
const MAX_BUDGETS: usize = 1024;
const MAX_PATH_NAMES: usize = 16;

/// Rules on tools' arguments, budgets, and the arguments that may be stored. It is cheap to clone.
///
/// ```
/// use harness_gate::*;
/// use serde_json::{Value, json};
///
/// let is_small = |arguments: &Value| Some((1..=50).contains(&arguments["amount"].as_i64()?));
/// let rules = CallRules::draft("v1").rule(CallRule::allow("refund").when(is_small)).build()?;
///
/// let request = RequestDraft::new("refund").require(Requirement::tool("refund")).build()?;
/// let terms = rules.judge(&request, &Arguments::new(json!({ "amount": 5 }))?);
/// let decision = terms.authorize(&Access::default(), &request, &[], &|_| false);
/// assert!(matches!(decision, AccessDecision::Allow(_)));
/// # Ok::<(), ValidationError>(())
/// ```
///
/// The easy mistake is an allow rule that bounds one argument and forgets another: `amount <= 50`
/// also holds for -1,000,000, and in any currency.
#[derive(Clone)]
pub struct CallRules(Arc<Checked>);

struct Checked {
    draft: CallRulesDraft,
    by_tool: RwLock<HashMap<String, Option<Arc<ForTool>>>>,
}

/// [`CallRules`] that have not been checked yet.
#[derive(Clone)]
#[must_use]
pub struct CallRulesDraft {
    revision: String,
    rules: Vec<CallRule>,
    budgets: Vec<Budget>,
    views: Vec<(Tools, Vec<String>)>,
}

/// The parts that are for one tool.
struct ForTool {
    rules: Index,
    budgets: Vec<Budget>,
    shown: Option<Vec<String>>,
    /// The folded names of the arguments that the rules and budgets look at, unless all are needed.
    reads: Option<HashSet<String>>,
}

impl CallRules {
    /// Starts a configuration. Change `revision` whenever its rules or budgets change.
    pub fn draft(revision: impl Into<String>) -> CallRulesDraft {
        let (rules, budgets, views) = Default::default();
        CallRulesDraft { revision: revision.into(), rules, budgets, views }
    }

    /// Names this configuration.
    pub fn revision(&self) -> &str {
        &self.0.draft.revision
    }

    /// The terms on which a call can run.
    pub fn judge(&self, request: &Request, arguments: &Arguments) -> CallTerms {
        let uses_tool = request.requirements().iter().any(Requirement::is_tool);
        let digest = uses_tool.then(|| arguments.digest());
        let findings = self.for_tool(request.tool_name()).map(|tool| {
            let read = || match &tool.reads {
                Some(names) => arguments.value_with(names),
                None => arguments.value().clone(),
            };
            let readable = (!arguments.is_ambiguous()).then(read);
            let readable = readable.as_deref();
            let show = |paths: &Vec<String>| {
                let paths: Vec<_> = paths.iter().map(String::as_str).collect();
                ShownArguments::of(arguments.value(), &paths)
            };
            Arc::new(Findings {
                charges: tool.budgets.iter().filter_map(|it| it.charge(readable)).collect(),
                shown: tool.shown.as_ref().map(show),
                ..self.apply(&tool.rules, readable)
            })
        });
        CallTerms { arguments: digest, findings }
    }

    fn of(draft: CallRulesDraft) -> Self {
        Self(Arc::new(Checked { draft, by_tool: RwLock::default() }))
    }

    fn apply(&self, index: &Index, arguments: Option<&Value>) -> Findings {
        let mut found = Findings::default();
        let places = index.candidates(arguments);
        for rule in places.iter().filter_map(|place| self.0.draft.rules.get(*place)) {
            if rule.effect == RuleEffect::Allow && found.allow.is_some() && !rule.is_shadow {
                continue;
            }
            let effect = match (rule.when.holds(arguments), rule.effect) {
                (Some(true), effect) => effect,
                (Some(false), _) | (None, RuleEffect::Allow) => continue,
                (None, _) => RuleEffect::Ask,
            };
            let name = rule.name.clone();
            match effect {
                _ if rule.is_shadow => found.shadows.push(ShadowMatch { rule: name, effect }),
                RuleEffect::Allow => found.allow = Some(name),
                RuleEffect::Deny => found.deny = found.deny.or(Some(name)),
                RuleEffect::Ask => {
                    found.asks.push(name);
                    let new = rule.approvers.clone().filter(|it| !found.approvers.contains(it));
                    found.approvers.extend(new);
                }
            }
        }
        found
    }

    fn for_tool(&self, tool: &str) -> Option<Arc<ForTool>> {
        let Checked { draft, by_tool } = &*self.0;
        if draft.rules.is_empty() && draft.budgets.is_empty() && draft.views.is_empty() {
            return None;
        }
        if let Some(known) = by_tool.read().unwrap_or_else(PoisonError::into_inner).get(tool) {
            return known.clone();
        }
        let found = draft.for_tool(tool).map(Arc::new);
        let mut by_tool = by_tool.write().unwrap_or_else(PoisonError::into_inner);
        if by_tool.len() >= MAX_REMEMBERED_TOOLS {
            by_tool.clear();
        }
        by_tool.insert(tool.to_owned(), found.clone());
        found
    }
}

impl CallRulesDraft {
    /// Adds a rule. Their order changes no decision, only which rule is named.
    pub fn rule(mut self, rule: CallRule) -> Self {
        self.rules.push(rule);
        self
    }

    /// Adds a budget.
    pub fn budget(mut self, budget: Budget) -> Self {
        self.budgets.push(budget);
        self
    }

    /// Lets these arguments of the tools be stored, with a gate and in the record. `*` is all of them,
    /// and `card.brand` one inside another. An argument that would take them past 256 KiB is left out.
    pub fn show<P: Into<String>>(
        mut self,
        tools: impl Into<Tools>,
        arguments: impl IntoIterator<Item = P>,
    ) -> Self {
        self.views.push((tools.into(), arguments.into_iter().map(Into::into).collect()));
        self
    }

    /// Checks the configuration.
    ///
    /// # Errors
    ///
    /// If the revision is blank or over 128 bytes, two budgets share a name, or a part is not valid.
    pub fn build(self) -> Result<CallRules, ValidationError> {
        label("call_rules.revision", &self.revision)?;
        self.rules.iter().try_for_each(CallRule::check)?;
        max_items("budgets", self.budgets.len(), MAX_BUDGETS)?;
        self.budgets.iter().try_for_each(Budget::check)?;
        distinct("the names of budgets", self.budgets.iter().map(|it| it.charge.budget()))?;
        for path in self.views.iter().flat_map(|(_, paths)| paths) {
            const FIELD: &str = "an argument to show";
            path.split('.').try_for_each(|name| normal(FIELD, name))?;
            must(path.split('.').count() <= MAX_PATH_NAMES, FIELD, "be at most 16 deep")?;
        }
        Ok(CallRules::of(self))
    }

    fn for_tool(&self, tool: &str) -> Option<ForTool> {
        let rules = self.rules.iter().enumerate().filter(|(_, rule)| rule.tools.include(tool));
        let budgets = self.budgets.iter().filter(|budget| budget.tools.include(tool));
        let views = self.views.iter().filter(|(tools, _)| tools.include(tool));
        let shown = views.map(|(_, paths)| paths.clone()).reduce(|all, more| [all, more].concat());
        let (rules, budgets) = (Vec::from_iter(rules), Vec::from_iter(budgets.cloned()));
        let is_named = !rules.is_empty() || !budgets.is_empty() || shown.is_some();
        let conditions =
            rules.iter().map(|(_, rule)| &rule.when).chain(budgets.iter().map(|it| &it.when));
        let named = conditions.map(When::reads).collect::<Option<Vec<_>>>();
        // To show any takes the whole tree, which then serves the rules too.
        let reads = named.filter(|_| shown.is_none()).map(|named| {
            let summed = budgets.iter().filter_map(|it| it.argument.as_ref()?.split('.').next());
            named.into_iter().flatten().map(String::as_str).chain(summed).map(folded).collect()
        });
        is_named.then(|| ForTool { rules: Index::new(&rules), budgets, shown, reads })
    }
}

/// No rule and no budget, and no argument is stored.
impl Default for CallRules {
    fn default() -> Self {
        Self::of(Self::draft("default"))
    }
}

impl fmt::Debug for CallRules {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CallRules").field("revision", &self.revision()).finish_non_exhaustive()
    }
}

impl fmt::Debug for CallRulesDraft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CallRulesDraft").field("revision", &self.revision).finish_non_exhaustive()
    }
}
