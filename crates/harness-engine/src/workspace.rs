//! A policy in one workspace, from which its relative rules start.

use std::sync::{Arc, OnceLock};

use harness_classifiers::{Placement, ProtectedRules, writes_configuration};
use harness_gate::{
    Access, AccessDecision, AccessLevel, CallTerms, Digest, Request, RequestDraft, Requirement,
};
use harness_rig::Rig;
use harness_rig::store::Store;
use harness_sandbox::Confinement;

use crate::agent_rules::AgentRules;
use crate::call::Call;
use crate::error::Result;
use crate::policy::{Audience, Policy};
use crate::rules::objection::{Objection, Objections};
use crate::rules::paths;
use crate::rules::saved::{SavedIn, SavedRules};
use crate::rules::tools::READ_ONLY_TOOL;
use crate::sandbox::confinement;

const UNCHECKED: &str = "what cannot be checked";

pub(crate) struct Workspace {
    pub(crate) policy: Arc<Policy>,
    /// Absolute, with no link in it.
    pub(crate) root: String,
    pub(crate) saved: Vec<SavedIn>,
    pub(crate) access: Access,
    /// The rules for paths alone, with all else allowed.
    path_rules: Access,
    can_confine: OnceLock<bool>,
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
            .source(Placement::Unconfined.kind(), AccessLevel::Allow)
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
        Ok(Self {
            access: draft.build()?,
            path_rules,
            policy,
            root,
            saved,
            can_confine: OnceLock::new(),
        })
    }

    pub(crate) fn confinement(&self) -> Result<Confinement> {
        let Policy { config, settings, .. } = &*self.policy;
        confinement::of(config, settings, &self.root, &AgentRules::default())
    }

    /// Whether the sandbox is on, and a confined process really starts.
    pub(crate) fn can_confine(&self) -> bool {
        let probe = || {
            let available = self.confinement().and_then(|it| Ok(it.check_available()?));
            available.inspect_err(|error| tracing::warn!("{error}")).is_ok()
        };
        self.policy.config.has_sandbox() && *self.can_confine.get_or_init(probe)
    }

    /// A request that rules can be asked about.
    pub(crate) fn built(&self, request: RequestDraft) -> Option<Request> {
        // A session supplies these two itself, and no rule reads them.
        request.execution_id("-").or_defaults(&self.root, 1).build().ok()
    }

    pub(crate) fn rig(&self, store: Arc<dyn Store>, audience: Audience) -> Result<Rig> {
        self.policy.rig(self.access.clone(), store, audience)
    }

    /// What access and the deny and ask rules hold against a request. It approves nothing.
    pub(crate) fn objection(&self, request: RequestDraft) -> Option<Objection> {
        self.objection_of(&self.access, request)
    }

    /// The same for a whole call, with the rules on its arguments.
    pub(crate) fn objection_to_call(
        &self,
        request: RequestDraft,
        call: &Call,
    ) -> Option<Objection> {
        match self.terms(request, call) {
            Some((request, terms)) => {
                Objection::of(terms.authorize(&self.access, &request, &[], &|_| false))
            }
            None => Some(Objection::Ask(UNCHECKED.to_owned())),
        }
    }

    /// Whether the configuration allows the call whatever the store holds: with no saved rule or budget.
    pub(crate) fn allows_outright(&self, request: RequestDraft, call: &Call) -> bool {
        self.terms(request, call).is_some_and(|(request, terms)| {
            let decision = terms.authorize(&self.access, &request, &[], &|_| false);
            matches!(decision, AccessDecision::Allow(_)) && terms.charges().is_empty()
        })
    }

    pub(crate) fn terms(&self, request: RequestDraft, call: &Call) -> Option<(Request, CallTerms)> {
        let (request, arguments) = (self.built(request)?, call.arguments()?);
        let terms = self.policy.call_rules.judge(&request, arguments);
        Some((request, terms))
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
        match self.built(request) {
            Some(request) => Objection::of(access.authorize(&request)),
            None => Some(Objection::Ask(UNCHECKED.to_owned())),
        }
    }
}
