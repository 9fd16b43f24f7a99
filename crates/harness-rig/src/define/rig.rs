//! Assembles a rig from its options.
//!
//! Invariant: a [`Rig`] that exists has no option that is missing, repeated or silently ignored.

use std::{borrow::Cow, num::NonZeroUsize, path::Path, sync::Arc, time::SystemTime};

use harness_gate::{Access, CallRules, ContextLimits, Escaped, EvidenceBundle, EvidenceLimits};
use harness_gate::{ObservationVerifier, PermissionClassifierSet, PermissionReviewPolicy};
use harness_hook::{Runner, Set};
use tokio::sync::Semaphore;

use super::error::DefinitionError;
use super::error::DefinitionErrorKind::{Duplicate, Incomplete, Invalid, Missing, Unused};
use crate::ledger::Ledger;
use crate::model::*;
use crate::review::Reviewer;
use crate::session::{Config, SessionDraft};
use crate::store::{MemoryStore, Store};

const CLASSIFIERS: &str = "permission_classifiers";
const POLICY: &str = "permission_review_policy";
const CEILING: &str = "permission_review_security_ceiling";
const EVIDENCE: &str = "permission_review_evidence";
const OBSERVATIONS: &str = "permission_review_observations";

const DEFAULT_CONCURRENCY: usize = 32;
const MAX_CEILING_BYTES: usize = 1024;

/// The options of a [`Rig`]. Each may be given once; with none, a person decides every call.
///
/// ```
/// # use harness_rig::*;
/// let rig = Rig::define().gate_caps(GateCaps::new().max_open(8)).build()?;
///
/// let twice = Rig::define().gate_caps(GateCaps::new()).gate_caps(GateCaps::new());
/// assert_eq!(twice.build().unwrap_err().kind(), DefinitionErrorKind::Duplicate);
/// # Ok::<(), harness_gate::BoxError>(())
/// ```
///
/// The easy mistake is to give no [`store`](Self::store). Gates and saved rules then go with the
/// process, and no other process can answer.
#[derive(Default)]
#[must_use]
pub struct Define {
    duplicate: Option<&'static str>,
    hooks: Option<Set>,
    access: Option<Access>,
    call_rules: Option<CallRules>,
    caps: Option<GateCaps>,
    timeouts: Option<Timeouts>,
    store: Option<Arc<dyn Store>>,
    clock: Option<Clock>,
    mask: Option<Mask>,
    classifiers: Option<PermissionClassifierSet>,
    policy: Option<PermissionReviewPolicy>,
    ceiling: Option<String>,
    evidence: Option<EvidenceBundle>,
    verifier: Option<Arc<dyn ObservationVerifier>>,
    limits: Option<PermissionReviewLimits>,
    context_limits: Option<ContextLimits>,
    evidence_limits: Option<EvidenceLimits>,
    concurrency: Option<NonZeroUsize>,
}

/// Like `setters!`, but it notes the first option that is given twice.
macro_rules! options {
    ($($(#[$doc:meta])* $name:ident($($argument:tt)*) => $field:ident = $value:expr;)*) => {
        $($(#[$doc])* pub fn $name(mut self, $($argument)*) -> Self {
            let earlier = self.$field.replace($value);
            self.duplicate = self.duplicate.or(earlier.and(Some(stringify!($name))));
            self
        })*
    };
}

impl Define {
    options! {
        /// Guards and observers.
        hooks(hooks: Set) => hooks = hooks;

        /// Standing access and rules. Without them every call is gated.
        access(access: Access) => access = access;

        /// Rules on arguments, budgets, and the arguments that may be stored. Without them none is.
        call_rules(rules: CallRules) => call_rules = rules;

        /// Bounds on each session's open gates.
        gate_caps(caps: GateCaps) => caps = caps;

        /// How long the rig waits for people, guards, classifiers and the store.
        timeouts(timeouts: Timeouts) => timeouts = timeouts;

        /// Where gates, saved rules and the record are kept. By default that is a [`MemoryStore`].
        store(store: impl Store + 'static) => store = Arc::new(store);

        /// The wall clock for deadlines and records. Waiting uses tokio's timers.
        clock(now: impl Fn() -> SystemTime + Send + Sync + 'static) => clock = Arc::new(now);

        /// Sets the function that masks secrets in text. Without one, requests are stored as they are.
        ///
        /// A person at an open gate still sees the whole request, in any process. All that lasts after
        /// the gate, or never had one, holds only masked text, and no rule that holds a secret is
        /// offered for saving. Rules and classifiers judge the whole request, and a call's identity is
        /// unchanged. Ids, keys, labels and tools' names are never masked.
        mask_secrets(mask: impl Fn(&str) -> Cow<'_, str> + Send + Sync + 'static)
            => mask = Mask::new(mask);

        /// Switches automatic review on. It needs a policy and a security ceiling.
        permission_classifiers(classifiers: PermissionClassifierSet) => classifiers = classifiers;

        /// Decides whether the classifiers' recommendations are enough.
        permission_review_policy(policy: PermissionReviewPolicy) => policy = policy;

        /// The host's name for the most that its sandbox permits, such as `workspace-write`.
        permission_review_security_ceiling(ceiling: impl Into<String>) => ceiling = ceiling.into();

        /// The evidence tools that classifiers declare, with the checks around them.
        permission_review_evidence(evidence: EvidenceBundle) => evidence = evidence;

        /// Rechecks what evidence saw, for a bundle that has no verifier of its own.
        permission_review_observations(verifier: impl ObservationVerifier + 'static)
            => verifier = Arc::new(verifier);

        /// When the breaker stops review. These replace every default limit.
        permission_review_limits(limits: PermissionReviewLimits) => limits = limits;

        /// How much of the conversation a review can carry.
        permission_review_context_limits(limits: ContextLimits) => context_limits = limits;

        /// How much evidence one classifier can gather in one review.
        permission_review_evidence_limits(limits: EvidenceLimits) => evidence_limits = limits;

        /// How many reviews run at once across all sessions, 32 by default. Others wait their turn.
        permission_review_concurrency(reviews: NonZeroUsize) => concurrency = reviews;
    }

    /// Checks the options against each other.
    ///
    /// # Errors
    ///
    /// The first option that is repeated, invalid, missing or unused, with what to add or remove.
    pub fn build(mut self) -> Result<Rig, DefinitionError> {
        if let Some(option) = self.duplicate {
            return Err(DefinitionError::new(Duplicate, option, ""));
        }
        let timeouts = self.timeouts.unwrap_or_default();
        let hooks = Runner::new(self.hooks.take().unwrap_or_default())
            .map_err(DefinitionError::invalid_hooks)?
            .with_guard_timer(move || tokio::time::sleep(timeouts.guard));
        let reviewer = self.reviewer()?;
        let access = self.access.unwrap_or_default();
        let manifest = Manifest {
            guard_policy_revision: hooks.policy_revision().map(str::to_owned),
            // In one field, so that a release which has no call rules sees drift too.
            access_revision: match &self.call_rules {
                Some(rules) => {
                    format!("{}, with call rules {}", access.revision(), rules.revision())
                }
                None => access.revision().to_owned(),
            },
            review: reviewer.as_ref().map(|reviewer| ReviewManifest {
                classifiers: reviewer.classifiers.iter().map(|(each, _)| each.clone()).collect(),
                policy_revision: reviewer.policy.revision().to_owned(),
                policy_seal: reviewer.policy.seal(),
                security_ceiling: reviewer.ceiling.clone(),
            }),
        };
        let store = self.store.unwrap_or_else(|| Arc::new(MemoryStore::new()));
        let clock = self.clock.unwrap_or_else(|| Arc::new(SystemTime::now));
        let (time_limit, mask) = (timeouts.store, self.mask.unwrap_or_default());
        let limits = self.limits.unwrap_or_default();
        let ledger = Ledger { store, clock, time_limit, hooks: hooks.clone(), mask, limits };
        let (reviewer, caps) = (reviewer.map(Arc::new), self.caps.unwrap_or_default());
        let (call_rules, spending) = (self.call_rules.unwrap_or_default(), Default::default());
        let config = Config {
            hooks,
            access,
            call_rules,
            spending,
            reviewer,
            caps,
            timeouts,
            ledger,
            manifest,
        };
        Ok(Rig { config: Arc::new(config) })
    }

    fn reviewer(&mut self) -> Result<Option<Reviewer>, DefinitionError> {
        let needs = |kind, option, user| DefinitionError::new(kind, option, format!("`{user}`"));
        let (classifiers, policy) = match (self.classifiers.take(), self.policy.take()) {
            (Some(classifiers), Some(policy)) => (classifiers, policy),
            (Some(_), None) => return Err(needs(Incomplete, POLICY, CLASSIFIERS)),
            (None, Some(_)) => return Err(needs(Incomplete, CLASSIFIERS, POLICY)),
            (None, None) => {
                let unused = self.review_option().or(self.evidence_option());
                return unused.map_or(Ok(None), |option| Err(needs(Unused, option, CLASSIFIERS)));
            }
        };
        let ceiling = self.ceiling.take().ok_or_else(|| needs(Missing, CEILING, CLASSIFIERS))?;
        check_line("it", &ceiling, MAX_CEILING_BYTES)
            .map_err(|fault| DefinitionError::new(Invalid, CEILING, fault))?;
        self.evidence_fault(&classifiers).map_or(Ok(()), Err)?;
        let bundled = self.evidence.as_ref().and_then(EvidenceBundle::observation_verifier);
        if bundled.is_some() && self.verifier.is_some() {
            return Err(DefinitionError::new(Duplicate, OBSERVATIONS, ""));
        }
        let concurrency = self.concurrency.map_or(DEFAULT_CONCURRENCY, NonZeroUsize::get);
        Ok(Some(Reviewer {
            verifier: bundled.cloned().or(self.verifier.take()),
            evidence: self.evidence.take(),
            evidence_limits: self.evidence_limits.unwrap_or_default(),
            context_limits: self.context_limits.take().unwrap_or_default(),
            running: Arc::new(Semaphore::new(concurrency.min(Semaphore::MAX_PERMITS))),
            classifiers,
            policy,
            ceiling,
        }))
    }

    fn evidence_fault(&self, classifiers: &PermissionClassifierSet) -> Option<DefinitionError> {
        const USER: &str = "a classifier that declares evidence";
        let mut declared = classifiers.iter().flat_map(|(it, _)| it.evidence_kinds()).peekable();
        let bundle = match (declared.peek(), &self.evidence) {
            (None, _) => return Some(DefinitionError::new(Unused, self.evidence_option()?, USER)),
            (Some(_), None) => return Some(DefinitionError::new(Missing, EVIDENCE, USER)),
            (Some(_), Some(bundle)) => bundle,
        };
        let kind = Escaped::line(declared.find(|kind| bundle.kinds().all(|it| it != *kind))?);
        let advice = format!("add a tool of kind `{kind}`, which a classifier declares");
        Some(DefinitionError::new(Invalid, EVIDENCE, advice))
    }

    /// The first that is given of the options that need classifiers.
    fn review_option(&self) -> Option<&'static str> {
        (self.ceiling.as_ref().and(Some(CEILING)))
            .or(self.limits.and(Some("permission_review_limits")))
            .or(self.context_limits.as_ref().and(Some("permission_review_context_limits")))
            .or(self.concurrency.and(Some("permission_review_concurrency")))
    }

    /// The same for those that need a classifier which declares evidence.
    fn evidence_option(&self) -> Option<&'static str> {
        (self.evidence.as_ref().and(Some(EVIDENCE)))
            .or(self.verifier.as_ref().and(Some(OBSERVATIONS)))
            .or(self.evidence_limits.and(Some("permission_review_evidence_limits")))
    }
}

debug_only!(Define, |_|);

/// Hooks, rules, review and a store, checked and immutable. It is cheap to clone.
///
/// ```
/// # use harness_rig::*;
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), harness_gate::BoxError> {
/// let rig = Rig::define().build()?;
/// let session = rig.session("/work/project").id("chat-7").open().await?;
/// assert_eq!(session.scope().name(), "/work/project");
/// # Ok(()) }
/// ```
///
/// The easy mistake is to build one for each request. Build it once: it bounds the reviews that run
/// at once, and its default store is its own.
#[derive(Clone)]
pub struct Rig {
    config: Arc<Config>,
}

impl Rig {
    /// Starts a definition.
    pub fn define() -> Define {
        Define::default()
    }

    /// A session whose tools work in this folder, which is also its default scope.
    ///
    /// A relative path is taken from the current directory. Symbolic links are not resolved.
    pub fn session(&self, workspace_root: impl AsRef<Path>) -> SessionDraft {
        SessionDraft::new(self.config.clone(), Some(workspace_root.as_ref().to_owned()))
    }

    /// A session with no folder, by default in the scope `default`. Its reviews get no evidence.
    pub fn session_without_workspace(&self) -> SessionDraft {
        SessionDraft::new(self.config.clone(), None)
    }

    getters! {
        /// The parts of the configuration that change decisions.
        manifest -> &Manifest = &config.manifest;

        /// Gates, saved rules and the record in the rig's store, for all sessions.
        ledger -> &Ledger = &config.ledger;
    }
}

debug_only!(Rig, |it| manifest: it.manifest());
