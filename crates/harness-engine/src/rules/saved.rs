//! Saved rules that a session does not find by itself: those under another spelling of its root, and
//! in a dry run all of them.

use std::collections::BTreeSet;
use std::path::Path;

use harness_classifiers::ShellRules;
use harness_gate::{
    Access, AccessDecision, DecidedBy, Digest, RequestDraft, Requirement, RuleEffect, RuleMatch,
    RuleQuery, RuleSet,
};
use harness_rig::Scope;

use crate::error::Result;

/// The rules that are saved for all the sessions of one scope.
#[derive(Clone, Eq, PartialEq)]
pub(crate) struct SavedIn {
    spelling: String,
    ids: BTreeSet<Digest>,
}

pub(crate) struct SavedRules {
    root: String,
    saved: Vec<SavedIn>,
    /// Recognises saved rules, the wider ones for commands too.
    matcher: Access,
}

pub(crate) async fn read(scopes: &[Scope]) -> Result<Vec<SavedIn>> {
    let mut saved = Vec::new();
    for scope in scopes {
        let rules = scope.rules().await?.into_iter().filter(|it| it.session().is_none());
        let ids = rules.map(|listed| listed.rule().id()).collect();
        saved.push(SavedIn { spelling: scope.name().to_owned(), ids });
    }
    saved.retain(|scope| !scope.ids.is_empty());
    Ok(saved)
}

/// All that hold in the session with this id.
pub(crate) async fn ids_in(scope: &Scope, session: &str) -> Result<BTreeSet<Digest>> {
    let rules = scope.rules().await?.into_iter();
    let own = rules.filter(|listed| listed.session().is_none_or(|it| it == session));
    Ok(own.map(|listed| listed.rule().id()).collect())
}

impl SavedRules {
    pub(crate) fn new(root: &str, saved: Vec<SavedIn>, shell_rules: &ShellRules) -> Result<Self> {
        let matcher = Access::draft("saved").rules(shell_rules.clone()).build()?;
        Ok(Self { root: root.to_owned(), saved, matcher })
    }

    /// A rule's id stands for its folder or path as that was spelt, so the question is spelt so too.
    fn allowance(&self, query: &RuleQuery<'_>, saved: &SavedIn, spelling: &str) -> Option<String> {
        let respelt = |path: &str| match Path::new(path).strip_prefix(&self.root) {
            Ok(rest) if rest == "" => spelling.to_owned(),
            Ok(rest) => Path::new(spelling).join(rest).to_string_lossy().into_owned(),
            Err(_) => path.to_owned(),
        };
        if let Some(id) = query.exact_rule_id().filter(|id| saved.ids.contains(id)) {
            return Some(format!("saved {id:.12}"));
        }
        let (request, needed) = (query.request(), query.requirement());
        let needed = match needed.kind() {
            kind @ (Requirement::FS_READ | Requirement::FS_WRITE) => {
                Requirement::path(kind, &respelt(needed.match_text()))
            }
            _ => needed.clone(),
        };
        let request = RequestDraft::new(request.tool_name())
            .command(request.command())
            .working_directory(respelt(request.working_directory()))
            .execution_id(request.execution_id())
            .expires_at_unix_milli(request.expires_at_unix_milli())
            .require(needed);
        match self
            .matcher
            .authorize_with_saved(&request.build().ok()?, &|id| saved.ids.contains(id))
        {
            AccessDecision::Allow(grounds) => match grounds.first()? {
                DecidedBy::SavedRule(id) => Some(format!("saved {id:.12}")),
                DecidedBy::Rule(name) => Some(name.to_string()),
                _ => None,
            },
            AccessDecision::Deny(_) | AccessDecision::Gate(_) => None,
        }
    }
}

impl RuleSet for SavedRules {
    fn find(&self, effect: RuleEffect, query: &RuleQuery<'_>) -> RuleMatch {
        let allows = |saved: &SavedIn| {
            let as_real = || self.allowance(query, saved, &self.root);
            self.allowance(query, saved, &saved.spelling)
                .or_else(|| (saved.spelling != self.root).then(as_real)?)
        };
        let found = self.saved.iter().filter(|_| effect == RuleEffect::Allow).find_map(allows);
        found.map_or(RuleMatch::No, |name| RuleMatch::Yes(name.into()))
    }
}
