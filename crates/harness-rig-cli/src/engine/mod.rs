//! Turns the configuration into rigs, and an agent's tool calls into requests for them.

mod access;
mod request;
mod review;

use std::env;
use std::num::NonZeroU32;
use std::path::{self, Component, Path, PathBuf};
use std::sync::Arc;

use harness_classifiers::{
    ProtectedFiles, ProtectedRules, Settings, ShellClassifier, workspace_evidence,
};
use harness_gate::{
    Access, AccessDecision, AccessLevel, ContextLimits, PermissionClassifierSet,
    PermissionReviewPolicy, Request,
};
use harness_rig::store::Store;
use harness_rig::{GateCaps, PermissionReviewLimits, Rig, Timeouts};

pub(crate) use self::request::reserve;
use crate::config::Config;
use crate::config::schema::{Caps, Limits};
use crate::error::{Context, Error, Result};

pub(crate) struct Engine {
    pub(crate) config: Config,
    settings: Settings,
    classifiers: PermissionClassifierSet,
    policy: PermissionReviewPolicy,
    /// Allows every path that is neither protected nor our own.
    unprotected: Access,
}

impl Engine {
    pub(crate) fn new(config: Config) -> Result<Self> {
        let settings = settings(&config)?;
        let classifiers = review::classifiers(&config, &settings)?;
        let everything = Access::draft("unprotected").default_level(AccessLevel::Allow);
        let unprotected = everything.rules(ProtectedRules::new(&settings)).build()?;
        let policy = review::policy(&config)?;
        Ok(Self { config, settings, classifiers, policy, unprotected })
    }

    /// A rig for the workspace at this absolute path, from which relative patterns start.
    pub(crate) fn rig(&self, root: &str, store: Arc<dyn Store>) -> Result<Rig> {
        let Self { config, settings, .. } = self;
        let breaker = config.file.limits.breaker.map(NonZeroU32::new);
        let define = Rig::define()
            .access(access::access(config, settings, root)?)
            .permission_classifiers(self.classifiers.clone())
            .permission_review_policy(self.policy.clone())
            .permission_review_security_ceiling(settings.level().as_str())
            .permission_review_evidence(workspace_evidence(settings))
            .permission_review_limits(breaker.map(PermissionReviewLimits::all).unwrap_or_default())
            .permission_review_context_limits(context_limits(config)?)
            .gate_caps(caps(&config.file.caps))
            .timeouts(timeouts(&config.file.limits))
            .store(store);
        Ok(define.build()?)
    }

    pub(crate) fn policy_name(&self) -> &str {
        self.policy.revision()
    }

    /// What keeps a request from any automatic approval, such as `protected files`.
    pub(crate) fn protection(&self, request: &Request) -> Option<String> {
        match self.unprotected.authorize(request) {
            AccessDecision::Gate(unmet) => unmet.ask_rule().map(str::to_owned),
            AccessDecision::Allow(_) | AccessDecision::Deny(_) => None,
        }
    }

    /// What the shell classifier holds against a request's command, even if no review has run.
    pub(crate) fn objection(&self, request: &Request, root: &str) -> Option<String> {
        let command = Some(request.command()).filter(|command| !command.is_empty())?;
        let shell = ShellClassifier::new(&self.settings);
        let judgement = shell.judge(command, root, request.working_directory());
        (!judgement.is_allowed()).then(|| judgement.rationale())
    }
}

fn settings(config: &Config) -> Result<Settings> {
    let file = &config.file;
    let mut settings = Settings::new(file.level).protected_files(protected_files(config)?);
    settings = file.programs.iter().cloned().fold(settings, Settings::program);
    settings = file.wrappers.iter().cloned().fold(settings, Settings::wrapper);

    // An agent that could change one of these, or run us, could approve its own calls.
    let program = env::current_exe().ok();
    let name = program.as_ref().and_then(|path| path.file_name()?.to_str());
    settings = name.into_iter().chain(["harness-rig"]).fold(settings, Settings::guard_program);
    for path in config.own_files().into_iter().chain(program) {
        settings = settings.guard_path(&path).context(path.display())?;
    }
    Ok(settings)
}

fn protected_files(config: &Config) -> Result<ProtectedFiles> {
    let table = &config.file.protected;
    let mut protected = match table.defaults {
        Some(false) => ProtectedFiles::none(),
        _ => ProtectedFiles::default(),
    };
    for pattern in &table.files {
        protected = config.check(pattern, protected.with(pattern.get_ref()))?;
    }
    for pattern in &table.except {
        protected = config.check(pattern, protected.except(pattern.get_ref()))?;
    }
    Ok(protected)
}

fn context_limits(config: &Config) -> Result<ContextLimits> {
    let mut limits = ContextLimits::new(config.revision().to_string())?;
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
    table.store_timeout.map_or(timeouts, |time| timeouts.store(time.0))
}

/// A workspace's folder as a session spells it. It need not exist.
pub(crate) fn workspace_root(folder: &Path) -> Result<String> {
    let climbs = folder.components().any(|part| part == Component::ParentDir);
    let root = if climbs { folder.canonicalize() } else { path::absolute(folder) };
    let root: PathBuf =
        root.context(format_args!("the folder `{}`", folder.display()))?.components().collect();
    let not_text = |_| Error::new(format_args!("the folder `{}` is not UTF-8", folder.display()));
    root.into_os_string().into_string().map_err(not_text)
}
