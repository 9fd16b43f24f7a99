//! What a host supplies so that classifiers can look at the world.

use std::{fmt, sync::Arc};

use serde_json::Value;

use crate::access::AccessSource;
use crate::boxed::{BoxError, BoxFuture};
use crate::context::ReviewContext;
use crate::error::{ValidationError, distinct, max_bytes, must, normal, not_empty};
use crate::requirement::Requirement;

pub(super) const MAX_OBSERVATIONS: usize = 256;

/// The evidence tools that classifiers may use, and the checks around each call.
///
/// The kinds of its tools are the allowlist.
#[derive(Clone)]
pub struct EvidenceBundle {
    pub(super) tools: Vec<(Arc<EvidenceSpec>, Arc<dyn EvidenceTool>)>,
    pub(super) access: Arc<dyn AccessSource>,
    pub(super) containment: Arc<dyn ContainmentVerifier>,
    observations: Option<Arc<dyn ObservationVerifier>>,
}

impl EvidenceBundle {
    /// A bundle with no tools yet. A call runs only if it is contained and `access` allows it.
    pub fn new(
        access: impl AccessSource + 'static,
        containment: impl ContainmentVerifier + 'static,
    ) -> Self {
        let (access, containment) = (Arc::new(access), Arc::new(containment));
        Self { tools: Vec::new(), access, containment, observations: None }
    }

    /// Adds a tool, and so allows its kind.
    ///
    /// # Errors
    ///
    /// If its kind is empty, padded or in the bundle already.
    pub fn with_tool(mut self, tool: impl EvidenceTool + 'static) -> Result<Self, ValidationError> {
        let spec = tool.spec();
        normal("evidence kind", &spec.kind)?;
        self.tools.push((Arc::new(spec), Arc::new(tool)));
        distinct("evidence kind", self.kinds())?;
        Ok(self)
    }

    /// Sets what rechecks the tools' observations. Without one, any observation blocks approval.
    #[must_use]
    pub fn with_observation_verifier(self, verifier: impl ObservationVerifier + 'static) -> Self {
        Self { observations: Some(Arc::new(verifier)), ..self }
    }

    /// The allowlist.
    pub fn kinds(&self) -> impl Iterator<Item = &str> {
        self.tools.iter().map(|(spec, _)| spec.kind())
    }

    /// What rechecks the tools' observations.
    pub fn observation_verifier(&self) -> Option<&Arc<dyn ObservationVerifier>> {
        self.observations.as_ref()
    }
}

impl fmt::Debug for EvidenceBundle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.kinds()).finish()
    }
}

/// A read-only look at the world, of one kind, with JSON in and out.
pub trait EvidenceTool: Send + Sync {
    /// Its kind and how to call it. This is asked once.
    fn spec(&self) -> EvidenceSpec;

    /// Says what a call would reach, without reaching it: one or more requirements of the tool's
    /// own kind, with no grant or candidate.
    ///
    /// # Errors
    ///
    /// If the input is malformed. The classifier gets the error, and the review goes on.
    fn prepare(&self, scope: &EvidenceScope, input: &Value) -> Result<Vec<Requirement>, BoxError>;

    /// Runs a call whose requirements passed every check.
    ///
    /// Report a fact such as "no such file" as output with an observation, and not as an error,
    /// so that it is checked again before approval.
    fn run<'a>(
        &'a self,
        scope: &'a EvidenceScope,
        input: &'a Value,
    ) -> BoxFuture<'a, Result<EvidenceOutput, BoxError>>;
}

/// Keeps evidence calls inside the workspace and the security ceiling.
pub trait ContainmentVerifier: Send + Sync {
    /// Succeeds only if the requirement stays within the scope. An error fails the review.
    fn verify<'a>(
        &'a self,
        scope: &'a EvidenceScope,
        requirement: &'a Requirement,
    ) -> BoxFuture<'a, Result<(), BoxError>>;
}

/// Checks that what a review saw is still so.
pub trait ObservationVerifier: Send + Sync {
    /// Succeeds only if every target still has its token. An error makes the review stale.
    fn verify<'a>(
        &'a self,
        scope: &'a EvidenceScope,
        observations: &'a [Observation],
    ) -> BoxFuture<'a, Result<(), BoxError>>;
}

/// Describes an evidence tool, well enough for a model to call it.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct EvidenceSpec {
    kind: String,
    description: String,
    input_schema: Value,
}

impl EvidenceSpec {
    /// A tool of this kind, whose input follows a JSON Schema.
    pub fn new(
        kind: impl Into<String>,
        description: impl Into<String>,
        input_schema: Value,
    ) -> Self {
        Self { kind: kind.into(), description: description.into(), input_schema }
    }

    /// The name that it is declared and called by.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// What it does.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// The JSON Schema of its input.
    pub fn input_schema(&self) -> &Value {
        &self.input_schema
    }
}

/// Where one review may look. It comes from the review's context, never from the classifier.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct EvidenceScope {
    read_root: String,
    working_directory: String,
    security_ceiling: String,
}

impl EvidenceScope {
    /// The scope of a review of this context.
    pub fn of(context: &ReviewContext) -> Self {
        Self {
            read_root: context.workspace_root().to_owned(),
            working_directory: context.working_directory().to_owned(),
            security_ceiling: context.security_ceiling().to_owned(),
        }
    }

    /// The workspace root, as a clean absolute path.
    pub fn read_root(&self) -> &str {
        &self.read_root
    }

    /// Where the action runs, inside the root.
    pub fn working_directory(&self) -> &str {
        &self.working_directory
    }

    /// The host's name for the most that its sandbox permits.
    pub fn security_ceiling(&self) -> &str {
        &self.security_ceiling
    }
}

/// What an evidence tool found. `Debug` does not show it.
#[derive(Clone)]
pub struct EvidenceOutput {
    pub(super) value: Value,
    pub(super) observations: Vec<Observation>,
}

impl EvidenceOutput {
    /// A value for the classifier, and the observations that it rests on.
    pub fn new(value: Value, observations: Vec<Observation>) -> Self {
        Self { value, observations }
    }
}

impl fmt::Debug for EvidenceOutput {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EvidenceOutput").finish_non_exhaustive()
    }
}

/// Something that a review saw, with a token that changes when it does. `Debug` shows neither.
#[derive(Clone, Eq, Hash, PartialEq)]
pub struct Observation {
    target: String,
    token: String,
}

impl Observation {
    /// An observation of `target`.
    ///
    /// # Errors
    ///
    /// If either text is empty, holds a NUL or is over 4 KiB.
    pub fn new(
        target: impl Into<String>,
        token: impl Into<String>,
    ) -> Result<Self, ValidationError> {
        let (target, token) = (target.into(), token.into());
        for (field, text) in [("observation.target", &target), ("observation.token", &token)] {
            not_empty(field, text)?;
            max_bytes(field, text.len(), 4096)?;
            must(!text.contains('\0'), field, "hold no NUL")?;
        }
        Ok(Self { target, token })
    }

    /// What was seen.
    pub fn target(&self) -> &str {
        &self.target
    }

    /// Its state at the time.
    pub fn token(&self) -> &str {
        &self.token
    }
}

impl fmt::Debug for Observation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Observation").finish_non_exhaustive()
    }
}
