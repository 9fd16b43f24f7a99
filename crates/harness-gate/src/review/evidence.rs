//! A classifier's only way to the world.
//!
//! Invariant: a tool runs only after every check of that call, and a review in which any call was
//! refused cannot finish.

use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::Value;

use super::bundle::{EvidenceBundle, EvidenceScope, EvidenceSpec, MAX_OBSERVATIONS, Observation};
use super::descriptor::ClassifierDescriptor;
use crate::access::AccessLevel;
use crate::boxed::BoxError;
use crate::requirement::Requirement;

/// One classifier's handle on evidence, for one review.
///
/// The classifier only borrows it, so it can neither hide a refusal nor edit the observations.
///
/// ```
/// use harness_gate::{Evidence, EvidenceError};
///
/// async fn is_folder(evidence: &Evidence, path: &str) -> Result<bool, EvidenceError> {
///     Ok(evidence.call("is_folder", &path.into()).await? == true)
/// }
/// ```
///
/// The easy mistake is to read the world directly. What a classifier sees that way is not observed,
/// so nothing checks that it still holds when the tool starts.
pub struct Evidence {
    /// The bundle, holding only the tools that the classifier declared.
    source: Option<(EvidenceBundle, EvidenceScope)>,
    limits: EvidenceLimits,
    used: Mutex<Used>,
}

#[derive(Default)]
struct Used {
    calls: usize,
    bytes: usize,
    observations: Vec<Observation>,
    refusal: Option<&'static str>,
}

/// How much evidence one classifier may gather in one review: by default 32 calls and 1 MiB.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[must_use]
pub struct EvidenceLimits {
    calls: usize,
    bytes: usize,
}

/// Why an evidence call gave nothing. `Debug` leaves out a tool's error, which can quote evidence.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum EvidenceError {
    /// The call broke a rule, which the text states. The review has failed, whatever comes next.
    #[error("evidence refused: {0}")]
    Refused(&'static str),
    /// The tool rejected its input or failed. The review may go on.
    #[error("the evidence tool failed")]
    Tool(#[source] BoxError),
}

impl Evidence {
    /// A handle that refuses every call.
    pub fn none() -> Self {
        Self { source: None, limits: EvidenceLimits::default(), used: Mutex::default() }
    }

    /// A handle on those of the bundle's tools that the classifier declared.
    pub fn new(
        bundle: &EvidenceBundle,
        classifier: &ClassifierDescriptor,
        scope: EvidenceScope,
        limits: EvidenceLimits,
    ) -> Self {
        let mut bundle = bundle.clone();
        bundle
            .tools
            .retain(|(spec, _)| classifier.evidence_kinds().iter().any(|k| k == spec.kind()));
        Self { source: Some((bundle, scope)), limits, used: Mutex::default() }
    }

    /// The tools that can be called.
    pub fn tools(&self) -> impl Iterator<Item = &EvidenceSpec> {
        self.source.iter().flat_map(|(bundle, _)| &bundle.tools).map(|(spec, _)| &**spec)
    }

    /// Calls the tool of this kind.
    ///
    /// # Errors
    ///
    /// [`EvidenceError::Refused`] if the kind is undeclared, the call is not contained or allowed,
    /// or a limit is reached. [`EvidenceError::Tool`] if the tool itself fails.
    pub async fn call(&self, kind: &str, input: &Value) -> Result<Value, EvidenceError> {
        let result = self.checked_call(kind, input).await;
        if let Err(EvidenceError::Refused(rule)) = result {
            self.used().refusal.get_or_insert(rule);
        }
        result
    }

    /// Ends the review, and gives what must be verified again before an approval.
    ///
    /// # Errors
    ///
    /// If any call was refused.
    pub fn finish(self) -> Result<Vec<Observation>, EvidenceError> {
        let used = std::mem::take(&mut *self.used());
        used.refusal.map_or(Ok(used.observations), |rule| Err(EvidenceError::Refused(rule)))
    }

    async fn checked_call(&self, kind: &str, input: &Value) -> Result<Value, EvidenceError> {
        // Counted first, so that calls which fail use up the limit too.
        self.count_call()?;
        let undeclared = || EvidenceError::Refused("the kind is not declared and allowed");
        let (bundle, scope) = self.source.as_ref().ok_or_else(undeclared)?;
        let (_, tool) =
            bundle.tools.iter().find(|(spec, _)| spec.kind() == kind).ok_or_else(undeclared)?;

        let requirements = tool.prepare(scope, input).map_err(EvidenceError::Tool)?;
        let only_reads =
            |r: &Requirement| r.kind() == kind && r.grant().is_none() && r.candidates().is_empty();
        let well_formed = !requirements.is_empty() && requirements.iter().all(only_reads);
        require(well_formed, "a call needs its own kind, with no grant or candidate")?;
        // All of them before the tool runs: a refusal afterwards would not undo the reading.
        for requirement in &requirements {
            let contained = bundle.containment.verify(scope, requirement).await.is_ok();
            require(contained, "the target is not contained")?;
            let allowed = matches!(bundle.access.level(requirement), Ok(AccessLevel::Allow));
            require(allowed, "access does not allow the target")?;
        }

        let output = tool.run(scope, input).await.map_err(EvidenceError::Tool)?;
        self.record(output.value.to_string().len(), output.observations)?;
        Ok(output.value)
    }

    fn count_call(&self) -> Result<(), EvidenceError> {
        let mut used = self.used();
        require(used.refusal.is_none(), "an earlier call was refused")?;
        used.calls += 1;
        require(used.calls <= self.limits.calls, "too many calls")
    }

    fn record(&self, bytes: usize, observations: Vec<Observation>) -> Result<(), EvidenceError> {
        let mut used = self.used();
        used.bytes = used.bytes.saturating_add(bytes);
        require(used.bytes <= self.limits.bytes, "too many bytes")?;
        for observation in observations {
            if !used.observations.contains(&observation) {
                require(used.observations.len() < MAX_OBSERVATIONS, "too many observations")?;
                used.observations.push(observation);
            }
        }
        Ok(())
    }

    fn used(&self) -> MutexGuard<'_, Used> {
        self.used.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn require(holds: bool, otherwise: &'static str) -> Result<(), EvidenceError> {
    if holds { Ok(()) } else { Err(EvidenceError::Refused(otherwise)) }
}

impl fmt::Debug for Evidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Evidence").field("limits", &self.limits).finish_non_exhaustive()
    }
}

impl fmt::Debug for EvidenceError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refused(rule) => f.debug_tuple("Refused").field(rule).finish(),
            Self::Tool(_) => f.debug_tuple("Tool").finish_non_exhaustive(),
        }
    }
}

impl EvidenceLimits {
    /// Sets the most calls.
    pub fn max_calls(self, calls: usize) -> Self {
        Self { calls, ..self }
    }

    /// Sets the most output, counted as JSON.
    pub fn max_bytes(self, bytes: usize) -> Self {
        Self { bytes, ..self }
    }
}

impl Default for EvidenceLimits {
    fn default() -> Self {
        Self { calls: 32, bytes: 1 << 20 }
    }
}
