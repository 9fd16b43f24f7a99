//! Assembles a rig from its options.
//!
//! Invariant: a [`Rig`] that exists has no option that is missing, repeated or silently ignored.

use std::{borrow::Cow, fmt, num::NonZeroUsize, sync::Arc, time::SystemTime};

use harness_gate::{
    Access, ContextLimits, Escaped, EvidenceBundle, EvidenceLimits, ObservationVerifier,
    PermissionClassifierSet, PermissionReviewPolicy,
};
use harness_hook::{Runner, Set};
use tokio::sync::Semaphore;

use super::error::DefinitionError;
use super::rig::Rig;
use crate::ledger::handle::Ledger;
use crate::model::breaker::PermissionReviewLimits;
use crate::model::caps::GateCaps;
use crate::model::manifest::{Manifest, ReviewManifest};
use crate::model::mask::Mask;
use crate::model::text::check_line;
use crate::model::time::Clock;
use crate::model::timeouts::Timeouts;
use crate::review::case::Reviewer;
use crate::session::shared::Config;
use crate::store::{interface::Store, memory::MemoryStore};

const CLASSIFIERS: &str = "permission_classifiers";
const POLICY: &str = "permission_review_policy";
const CEILING: &str = "permission_review_security_ceiling";
const EVIDENCE: &str = "permission_review_evidence";
const OBSERVATIONS: &str = "permission_review_observations";
const LIMITS: &str = "permission_review_limits";
const CONTEXT_LIMITS: &str = "permission_review_context_limits";
const EVIDENCE_LIMITS: &str = "permission_review_evidence_limits";
const CONCURRENCY: &str = "permission_review_concurrency";

const DEFAULT_CONCURRENCY: usize = 32;
const MAX_CEILING_BYTES: usize = 1024;

/// The options of a [`Rig`]. Each may be given once; with none, a person decides every call.
#[derive(Default)]
#[must_use]
pub struct Define {
    duplicate: Option<&'static str>,
    hooks: Option<Set>,
    access: Option<Access>,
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

impl Rig {
    /// Starts a definition.
    pub fn define() -> Define {
        Define::default()
    }
}

impl Define {
    /// Guards and observers.
    pub fn hooks(self, hooks: Set) -> Self {
        self.set("hooks", |define| &mut define.hooks, hooks)
    }

    /// Standing access and rules. Without them every call is gated.
    pub fn access(self, access: Access) -> Self {
        self.set("access", |define| &mut define.access, access)
    }

    /// Bounds on each session's open gates.
    pub fn gate_caps(self, caps: GateCaps) -> Self {
        self.set("gate_caps", |define| &mut define.caps, caps)
    }

    /// How long the rig waits for people, guards, classifiers and the store.
    pub fn timeouts(self, timeouts: Timeouts) -> Self {
        self.set("timeouts", |define| &mut define.timeouts, timeouts)
    }

    /// Where gates, saved rules and the record are kept. By default that is a [`MemoryStore`].
    pub fn store(self, store: impl Store + 'static) -> Self {
        self.set("store", |define| &mut define.store, Arc::new(store) as _)
    }

    /// The wall clock for deadlines and records. Waiting uses tokio's timers.
    pub fn clock(self, now: impl Fn() -> SystemTime + Send + Sync + 'static) -> Self {
        self.set("clock", |define| &mut define.clock, Arc::new(now) as _)
    }

    /// Sets the function that masks secrets in text. Without one, requests are stored as they are.
    ///
    /// A person at an open gate still sees the whole request, in any process. All that lasts after
    /// the gate, or never had one, holds only masked text, and no rule that holds a secret is
    /// offered for saving. Rules and classifiers judge the whole request, and a call's identity is
    /// unchanged. Ids, keys, labels and tools' names are never masked.
    pub fn mask_secrets(self, mask: impl Fn(&str) -> Cow<'_, str> + Send + Sync + 'static) -> Self {
        self.set("mask_secrets", |define| &mut define.mask, Mask::new(mask))
    }

    /// Switches automatic review on. It needs a policy and a security ceiling.
    pub fn permission_classifiers(self, classifiers: PermissionClassifierSet) -> Self {
        self.set(CLASSIFIERS, |define| &mut define.classifiers, classifiers)
    }

    /// Decides whether the classifiers' recommendations are enough.
    pub fn permission_review_policy(self, policy: PermissionReviewPolicy) -> Self {
        self.set(POLICY, |define| &mut define.policy, policy)
    }

    /// The host's name for the most that its sandbox permits, such as `workspace-write`.
    pub fn permission_review_security_ceiling(self, ceiling: impl Into<String>) -> Self {
        self.set(CEILING, |define| &mut define.ceiling, ceiling.into())
    }

    /// The evidence tools that classifiers declare, with the checks around them.
    pub fn permission_review_evidence(self, evidence: EvidenceBundle) -> Self {
        self.set(EVIDENCE, |define| &mut define.evidence, evidence)
    }

    /// Rechecks what evidence saw, for a bundle that has no verifier of its own.
    pub fn permission_review_observations(
        self,
        verifier: impl ObservationVerifier + 'static,
    ) -> Self {
        self.set(OBSERVATIONS, |define| &mut define.verifier, Arc::new(verifier) as _)
    }

    /// When the breaker stops review. These replace every default limit.
    pub fn permission_review_limits(self, limits: PermissionReviewLimits) -> Self {
        self.set(LIMITS, |define| &mut define.limits, limits)
    }

    /// How much of the conversation a review can carry.
    pub fn permission_review_context_limits(self, limits: ContextLimits) -> Self {
        self.set(CONTEXT_LIMITS, |define| &mut define.context_limits, limits)
    }

    /// How much evidence one classifier can gather in one review.
    pub fn permission_review_evidence_limits(self, limits: EvidenceLimits) -> Self {
        self.set(EVIDENCE_LIMITS, |define| &mut define.evidence_limits, limits)
    }

    /// How many reviews run at once across all sessions, 32 by default. Others wait their turn.
    pub fn permission_review_concurrency(self, reviews: NonZeroUsize) -> Self {
        self.set(CONCURRENCY, |define| &mut define.concurrency, reviews)
    }

    /// Checks the options against each other.
    ///
    /// # Errors
    ///
    /// The first option that is repeated, invalid, missing or unused, with what to add or remove.
    pub fn build(mut self) -> Result<Rig, DefinitionError> {
        if let Some(option) = self.duplicate {
            return Err(DefinitionError::duplicate(option));
        }
        let timeouts = self.timeouts.unwrap_or_default();
        let hooks = Runner::new(self.hooks.take().unwrap_or_default())
            .map_err(DefinitionError::invalid_hooks)?
            .with_guard_timer(move || tokio::time::sleep(timeouts.guard));
        let reviewer = self.reviewer()?;
        let access = self.access.unwrap_or_default();
        let manifest = Manifest {
            guard_policy_revision: hooks.policy_revision().map(str::to_owned),
            access_revision: access.revision().to_owned(),
            review: reviewer.as_ref().map(|reviewer| ReviewManifest {
                classifiers: reviewer.classifiers.iter().map(|(each, _)| each.clone()).collect(),
                policy_revision: reviewer.policy.revision().to_owned(),
                policy_seal: reviewer.policy.seal(),
                security_ceiling: reviewer.ceiling.clone(),
            }),
        };
        let store = self.store.unwrap_or_else(|| Arc::new(MemoryStore::new()));
        let clock = self.clock.unwrap_or_else(|| Arc::new(SystemTime::now));
        let ledger = Ledger {
            store,
            clock,
            time_limit: timeouts.store,
            hooks: hooks.clone(),
            mask: self.mask.unwrap_or_default(),
        };
        let (reviewer, caps) = (reviewer.map(Arc::new), self.caps.unwrap_or_default());
        Ok(Rig(Arc::new(Config { hooks, access, reviewer, caps, timeouts, ledger, manifest })))
    }

    fn set<T>(
        mut self,
        option: &'static str,
        slot: impl FnOnce(&mut Self) -> &mut Option<T>,
        value: T,
    ) -> Self {
        if slot(&mut self).replace(value).is_some() {
            self.duplicate.get_or_insert(option);
        }
        self
    }

    fn reviewer(&mut self) -> Result<Option<Reviewer>, DefinitionError> {
        let (classifiers, policy) = match (self.classifiers.take(), self.policy.take()) {
            (Some(classifiers), Some(policy)) => (classifiers, policy),
            (Some(_), None) => return Err(DefinitionError::incomplete(POLICY, CLASSIFIERS)),
            (None, Some(_)) => return Err(DefinitionError::incomplete(CLASSIFIERS, POLICY)),
            (None, None) => {
                let given = [
                    (CEILING, self.ceiling.is_some()),
                    (LIMITS, self.limits.is_some()),
                    (CONTEXT_LIMITS, self.context_limits.is_some()),
                    (CONCURRENCY, self.concurrency.is_some()),
                ];
                let needs = format!("`{CLASSIFIERS}`");
                refuse_unused(given.into_iter().chain(self.evidence_options()), &needs)?;
                return Ok(None);
            }
        };
        let ceiling = (self.ceiling.take())
            .ok_or_else(|| DefinitionError::missing(CEILING, &format!("`{CLASSIFIERS}`")))?;
        check_line("it", &ceiling, MAX_CEILING_BYTES)
            .map_err(|fault| DefinitionError::invalid(CEILING, fault))?;
        self.check_evidence(&classifiers)?;
        let bundled = self.evidence.as_ref().and_then(EvidenceBundle::observation_verifier);
        if bundled.is_some() && self.verifier.is_some() {
            return Err(DefinitionError::duplicate(OBSERVATIONS));
        }
        let concurrency = self.concurrency.map_or(DEFAULT_CONCURRENCY, NonZeroUsize::get);
        Ok(Some(Reviewer {
            verifier: bundled.cloned().or(self.verifier.take()),
            evidence: self.evidence.take(),
            evidence_limits: self.evidence_limits.unwrap_or_default(),
            context_limits: self.context_limits.take().unwrap_or_default(),
            limits: self.limits.unwrap_or_default(),
            running: Arc::new(Semaphore::new(concurrency.min(Semaphore::MAX_PERMITS))),
            classifiers,
            policy,
            ceiling,
        }))
    }

    fn check_evidence(&self, classifiers: &PermissionClassifierSet) -> Result<(), DefinitionError> {
        const USER: &str = "a classifier that declares evidence";
        let mut declared =
            classifiers.iter().flat_map(|(each, _)| each.evidence_kinds()).peekable();
        if declared.peek().is_none() {
            return refuse_unused(self.evidence_options(), USER);
        }
        let bundle =
            self.evidence.as_ref().ok_or_else(|| DefinitionError::missing(EVIDENCE, USER))?;
        match declared.find(|kind| bundle.kinds().all(|allowed| allowed != *kind)) {
            None => Ok(()),
            Some(kind) => Err(DefinitionError::invalid(
                EVIDENCE,
                format_args!(
                    "add a tool of kind `{}`, which a classifier declares",
                    Escaped::line(kind)
                ),
            )),
        }
    }

    fn evidence_options(&self) -> [(&'static str, bool); 3] {
        [
            (EVIDENCE, self.evidence.is_some()),
            (OBSERVATIONS, self.verifier.is_some()),
            (EVIDENCE_LIMITS, self.evidence_limits.is_some()),
        ]
    }
}

fn refuse_unused(
    options: impl IntoIterator<Item = (&'static str, bool)>,
    needs: &str,
) -> Result<(), DefinitionError> {
    let given = options.into_iter().find(|(_, is_given)| *is_given);
    given.map_or(Ok(()), |(option, _)| Err(DefinitionError::unused(option, needs)))
}

impl fmt::Debug for Define {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Define").finish_non_exhaustive()
    }
}
