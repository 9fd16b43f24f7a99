//! A configuration, checked and compiled: all that holds in every workspace.

pub(crate) mod calls;
#[cfg(feature = "model")]
mod pause;
mod review;
pub(crate) mod settings;

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use harness_classifiers::{Settings, ShellClassifier, ShellRules, workspace_evidence};
use harness_gate::{
    Access, CallRules, ContextLimit, ContextLimits, EvidenceLimits, PermissionClassifierSet,
    PermissionReviewPolicy,
};
use harness_rig::store::Store;
use harness_rig::{BreakerCounter, GateCaps, PermissionReviewLimits, Rig, Timeouts};

use crate::config::Config;
use crate::config::schema::{Caps, Limits, Tool};
use crate::error::{Context, Result};
use crate::rules::tool_pattern::{ToolNames, ToolPattern};
use crate::rules::tools::ToolRules;

/// Enough for all the files that a glob may reach.
const EVIDENCE_BYTES: usize = 16 << 20;
/// A call has to fit whole, and a model can write a file of half a megabyte in one.
const CONTEXT_LIMITS: [(ContextLimit, usize); 5] = [
    (ContextLimit::Bytes, 1 << 20),
    (ContextLimit::EstimatedTokens, 1 << 18),
    (ContextLimit::AgentEntryBytes, 768 << 10),
    (ContextLimit::BlockBytes, 768 << 10),
    (ContextLimit::ActiveActionBytes, 768 << 10),
];

/// Both stores wake a session, and thousands that polled often would keep a server busy.
const SERVED_POLL: Duration = Duration::from_secs(15);

pub(crate) struct Policy {
    pub(crate) config: Config,
    pub(crate) settings: Settings,
    pub(crate) shell: ShellClassifier,
    pub(crate) shell_rules: ShellRules,
    pub(crate) tool_rules: ToolRules,
    pub(crate) call_rules: CallRules,
    pub(crate) review: PermissionReviewPolicy,
    classifiers: PermissionClassifierSet,
    context_limits: ContextLimits,
    /// The arguments that are paths, for each `[[tools]]` that says.
    path_arguments: Vec<(ToolPattern, Vec<String>)>,
    changeable: Vec<ToolPattern>,
}

/// Who hears of the calls that review does not approve.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(crate) enum Audience {
    /// A person, at a gate, or the host.
    Session,
    /// The agent, which asks by itself.
    Agent,
    Nobody,
    /// A person, for an agent whose calls come over a network. Without its disk nothing is reviewed.
    Service {
        has_disk: bool,
    },
}

impl Policy {
    pub(crate) fn new(config: Config) -> Result<Self> {
        let settings = settings::settings(&config)?;
        let (mut path_arguments, mut changeable) = (Vec::new(), Vec::new());
        for tool in &config.file.tools {
            let pattern = config.check(&tool.name, ToolPattern::parse(tool.name.get_ref()))?;
            changeable.extend(tool.accept_changes.then(|| pattern.clone()));
            path_arguments.extend(tool.paths.clone().map(|paths| (pattern, paths)));
        }
        let shell_rules = shell_rules(&config, &settings)?;
        Ok(Self {
            shell: ShellClassifier::new(&settings),
            tool_rules: ToolRules::new(&config)?,
            classifiers: review::classifiers(&config, &settings, &shell_rules)?,
            review: review::policy(&config)?,
            context_limits: context_limits(&config)?,
            shell_rules,
            path_arguments,
            changeable,
            call_rules: calls::call_rules(&config)?,
            settings,
            config,
        })
    }

    /// Itself, unless a project's file tightens it there.
    pub(crate) fn in_workspace(self: &Arc<Self>, root: &str) -> Result<Arc<Self>> {
        let tightened = self.config.with_project(root)?.map(Self::new).transpose()?;
        Ok(tightened.map_or_else(|| self.clone(), Arc::new))
    }

    pub(crate) fn rig(
        &self,
        access: Access,
        store: Arc<dyn Store>,
        audience: Audience,
    ) -> Result<Rig> {
        let Self { config, settings, .. } = self;
        let level = settings.level();
        let ceiling = match config.has_sandbox() {
            true => format!("{level}; a request with `process.confined` runs confined to it"),
            false => level.to_string(),
        };
        let is_served = matches!(audience, Audience::Service { .. });
        let timeouts = timeouts(&config.file.limits);
        let mut define = Rig::define()
            .access(access)
            .call_rules(self.call_rules.clone())
            .gate_caps(caps(&config.file.caps))
            .timeouts(if is_served { timeouts.poll(SERVED_POLL) } else { timeouts })
            .store(store);
        if audience != (Audience::Service { has_disk: false }) {
            let evidence_limits = EvidenceLimits::default().max_bytes(EVIDENCE_BYTES);
            define = define
                .permission_classifiers(self.classifiers.clone())
                .permission_review_policy(self.review.clone())
                .permission_review_security_ceiling(ceiling)
                .permission_review_evidence(workspace_evidence(settings))
                .permission_review_evidence_limits(evidence_limits)
                .permission_review_limits(self.breaker(audience))
                .permission_review_context_limits(self.context_limits.clone());
        }
        // A dry run's record is in memory, and nobody reads it.
        let is_read = audience != Audience::Nobody;
        Ok(if is_read { define.mask_secrets(crate::mask::masker(settings)) } else { define }
            .build()?)
    }

    /// Whether the user lets an approver change this tool's arguments.
    pub(crate) fn accepts_changes(&self, tool: &str) -> bool {
        self.changeable.iter().any(|pattern| pattern.matches(&ToolNames::of(tool)))
    }

    /// The arguments of this tool that the user says are paths. `None` if the user says that it has none.
    pub(crate) fn path_arguments(&self, tool: &str) -> Option<Vec<&str>> {
        let names = ToolNames::of(tool);
        let entries = self.path_arguments.iter().filter(|(pattern, _)| pattern.matches(&names));
        let paths: Vec<_> = entries.flat_map(|(_, paths)| paths).map(String::as_str).collect();
        // That switches checks off, so it takes the exact name, as an allow rule does.
        let has_none =
            |it: &Tool| it.name.get_ref() == tool && it.paths.as_ref().is_some_and(Vec::is_empty);
        (!paths.is_empty() || !self.config.file.tools.iter().any(has_none)).then_some(paths)
    }

    fn breaker(&self, audience: Audience) -> PermissionReviewLimits {
        match (audience, self.config.file.limits.breaker) {
            // Nobody answers, as a person would have, so the counts could only ever go up.
            (Audience::Nobody, _) => PermissionReviewLimits::all(None),
            (_, Some(limit)) => PermissionReviewLimits::all(NonZeroU32::new(limit)),
            // An agent's session is long, and a run of prompts in it is ordinary work.
            (Audience::Agent, None) => PermissionReviewLimits::all(None)
                .per_session(BreakerCounter::Failed, Some(PermissionReviewLimits::DEFAULT_LIMIT)),
            (Audience::Session | Audience::Service { .. }, None) => {
                PermissionReviewLimits::default()
            }
        }
    }
}

fn shell_rules(config: &Config, settings: &Settings) -> Result<ShellRules> {
    let rules = || config.file.rules.commands.each();
    let all = ShellRules::new(settings, rules().map(|(effect, text)| (effect, text.get_ref())));
    all.or_else(|error| {
        // The error does not say which rule it was.
        for (effect, text) in rules() {
            config.check(text, ShellRules::new(settings, [(effect, text.get_ref())]))?;
        }
        Err(error).context("rules.commands")
    })
}

fn context_limits(config: &Config) -> Result<ContextLimits> {
    let mut limits = ContextLimits::new(config.revision().to_string())?;
    for (limit, bytes) in CONTEXT_LIMITS {
        limits = limits.with(limit, bytes)?;
    }
    for (limit, value) in &config.file.limits.context {
        limits = config.check(value, limits.with(*limit, *value.get_ref()))?;
    }
    Ok(limits)
}

fn caps(table: &Caps) -> GateCaps {
    let caps = GateCaps::new().max_open(table.max_open.map_or(16, usize::from));
    table.max_timeout.map_or(caps, |timeout| caps.max_timeout(timeout.0))
}

fn timeouts(table: &Limits) -> Timeouts {
    let timeouts = Timeouts::new();
    let timeouts = table.gate_timeout.map_or(timeouts, |time| timeouts.gate(time.0));
    let timeouts = table.review_timeout.map_or(timeouts, |time| timeouts.classifier(time.0));
    let timeouts = table.saved_rule_life.map_or(timeouts, |time| timeouts.saved_rules(time.0));
    table.store_timeout.map_or(timeouts, |time| timeouts.store(time.0))
}
