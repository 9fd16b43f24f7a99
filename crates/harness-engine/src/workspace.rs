//! A policy in one workspace, from which its relative rules start.

use std::sync::Arc;

use harness_classifiers::{ProtectedRules, writes_configuration};
use harness_gate::{Access, AccessDecision, AccessLevel, Digest, RequestDraft, Requirement};
use harness_rig::Rig;
use harness_rig::store::Store;

use crate::error::Result;
use crate::policy::{Audience, Policy};
use crate::rules::objection::{Objection, Objections};
use crate::rules::paths;
use crate::rules::saved::{SavedIn, SavedRules};
use crate::rules::tools::READ_ONLY_TOOL;

pub(crate) struct Workspace {
    pub(crate) policy: Arc<Policy>,
    /// Absolute, with no link in it.
    pub(crate) root: String,
    pub(crate) saved: Vec<SavedIn>,
    access: Access,
    /// The rules for paths alone, with all else allowed.
    path_rules: Access,
}

impl Workspace {
    pub(crate) fn new(policy: Arc<Policy>, root: String, saved: Vec<SavedIn>) -> Result<Self> {
        let Policy { config, settings, shell_rules, tool_rules, .. } = &*policy;
        let table = &config.file.access;
        let gated = |level: Option<AccessLevel>| level.unwrap_or(AccessLevel::Gated);
        let read_only_tools = table.tools.filter(|level| *level == AccessLevel::Deny);
        let revision =
            Digest::of_fields([config.revision().as_bytes(), settings.revision().as_bytes()]);
        let mut draft = Access::draft(revision.to_string())
            .source(Requirement::COMMAND_EXECUTE, gated(table.commands))
            .source(Requirement::TOOL_INVOKE, gated(table.tools))
            .source(READ_ONLY_TOOL, read_only_tools.unwrap_or(AccessLevel::Allow))
            .rules(Objections)
            .rules(tool_rules.clone())
            .rules(shell_rules.clone());
        let path_rules = paths::rules(config, settings, &root)?;
        draft = paths::add(draft, config, settings, shell_rules, &path_rules, &root)?;
        draft = draft.rules(ProtectedRules::new(settings));
        if !saved.is_empty() {
            draft = draft.rules(SavedRules::new(&root, saved.clone(), shell_rules)?);
        }
        let path_rules =
            Access::draft("paths").default_level(AccessLevel::Allow).rules(path_rules).build()?;
        Ok(Self { access: draft.build()?, path_rules, policy, root, saved })
    }

    pub(crate) fn rig(&self, store: Arc<dyn Store>, audience: Audience) -> Result<Rig> {
        self.policy.rig(self.access.clone(), store, audience)
    }

    /// What access and the deny and ask rules hold against a request. It approves nothing.
    pub(crate) fn objection(&self, request: RequestDraft) -> Option<Objection> {
        self.objection_of(&self.access, request)
    }

    pub(crate) fn objection_of_path_rules(&self, request: RequestDraft) -> Option<Objection> {
        self.objection_of(&self.path_rules, request)
    }

    /// The same for writes that a tool makes under the rule for its name, which is a wide one.
    pub(crate) fn objection_to_writes(&self, request: RequestDraft) -> Option<Objection> {
        let Ok(built) = request.clone().build() else { return self.objection(request) };
        match self.access.authorize(&built) {
            AccessDecision::Allow(_) => None,
            decision => Objection::of(decision).or_else(|| {
                let is_configuration = writes_configuration(&self.policy.settings, &built);
                is_configuration.then(|| Objection::Ask(paths::CONFIGURATION.to_owned()))
            }),
        }
    }

    fn objection_of(&self, access: &Access, request: RequestDraft) -> Option<Objection> {
        // A session supplies these two itself, and no rule reads them.
        match request.execution_id("-").or_defaults(&self.root, 1).build() {
            Ok(request) => Objection::of(access.authorize(&request)),
            Err(_) => Some(Objection::Ask("what cannot be checked".to_owned())),
        }
    }
}
