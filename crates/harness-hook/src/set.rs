//! The hooks that a consumer registers, and the rules that they must meet.

use std::fmt;
use std::sync::Arc;

use crate::call::Call;
use crate::guard::{Guard, Verdict};
use crate::observer::{Observation, Observer};
use crate::operation::Operation;
use crate::text::{TextRule, check_line};

/// Guards and observers, in the order in which they run. [`Runner::new`](crate::Runner::new)
/// checks and compiles a set.
///
/// ```
/// use harness_hook::{Operation, Set, deny, tracing_observer, validate_set};
///
/// let set = Set::new()
///     .policy_revision("read-only/1")
///     .guard(Operation::ToolCall, |call| match call.tool().map(|tool| tool.name()) {
///         Some("read" | "grep") => Ok(()),
///         _ => deny("read_only", "This session can only read."),
///     })
///     .around_all(tracing_observer);
/// assert!(validate_set(&set).is_ok());
/// ```
///
/// The easy mistake is to change a guard and keep the [revision](Self::policy_revision). Closures
/// cannot be compared, so the revision is all that tells a restored session of the change.
#[derive(Clone, Default)]
#[must_use]
pub struct Set {
    pub(crate) policy_revision: String,
    pub(crate) guards: Vec<(Operation, Guard)>,
    pub(crate) observers: Vec<(Operation, Arc<Observer>)>,
}

impl Set {
    /// The longest policy revision, in UTF-8 bytes.
    pub const MAX_POLICY_REVISION_BYTES: usize = 128;

    /// A set with no hooks.
    pub fn new() -> Self {
        Self::default()
    }

    /// Names what the guards enforce; change it when they change. A set has a revision exactly when
    /// it has guards. The empty string means none.
    pub fn policy_revision(mut self, revision: impl Into<String>) -> Self {
        self.policy_revision = revision.into();
        self
    }

    /// Adds a guard that answers at once. No time limit applies to it, so it should not block.
    pub fn guard(
        mut self,
        operation: Operation,
        guard: impl Fn(&Call) -> Verdict + Send + Sync + 'static,
    ) -> Self {
        self.guards.push((operation, Guard::Sync(Arc::new(guard))));
        self
    }

    /// Adds a guard that may wait. It shares one order with the guards that answer at once.
    pub fn guard_async<F>(
        mut self,
        operation: Operation,
        guard: impl Fn(Arc<Call>) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Verdict> + Send + 'static,
    {
        self.guards.push((operation, Guard::Async(Arc::new(move |call| Box::pin(guard(call))))));
        self
    }

    /// Adds an observer, which is called as `operation` begins and ahead of its guards.
    pub fn around(
        mut self,
        operation: Operation,
        observer: impl Fn(&Call) -> Observation + Send + Sync + 'static,
    ) -> Self {
        self.observers.push((operation, Arc::new(observer)));
        self
    }

    /// Adds one observer to every operation.
    pub fn around_all(
        mut self,
        observer: impl Fn(&Call) -> Observation + Send + Sync + 'static,
    ) -> Self {
        let observer: Arc<Observer> = Arc::new(observer);
        let each = Operation::ALL.iter().map(|&operation| (operation, Arc::clone(&observer)));
        self.observers.extend(each);
        self
    }
}

impl fmt::Debug for Set {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn operations<T>(hooks: &[(Operation, T)]) -> Vec<Operation> {
            hooks.iter().map(|(operation, _)| *operation).collect()
        }
        f.debug_struct("Set")
            .field("policy_revision", &self.policy_revision)
            .field("guards", &operations(&self.guards))
            .field("observers", &operations(&self.observers))
            .finish()
    }
}

/// Checks a set without compiling it.
///
/// # Errors
///
/// The first rule broken: the policy revision's, then each guard's in order.
pub fn validate_set(set: &Set) -> Result<(), SetError> {
    let revision = set.policy_revision.as_str();
    if set.guards.is_empty() {
        return if revision.is_empty() { Ok(()) } else { Err(SetError::UnexpectedPolicyRevision) };
    }
    if revision.trim().is_empty() {
        return Err(SetError::MissingPolicyRevision);
    }
    check_line(revision, Set::MAX_POLICY_REVISION_BYTES)
        .map_err(SetError::InvalidPolicyRevision)?;
    match set.guards.iter().enumerate().find(|(_, (operation, _))| !operation.is_guardable()) {
        Some((index, &(operation, _))) => Err(SetError::NotGuardable { index, operation }),
        None => Ok(()),
    }
}

/// Why a [`Set`] was refused.
#[derive(Clone, Copy, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum SetError {
    /// There are guards, and the policy revision is absent or blank.
    #[error("guards need a policy revision that is not blank: add `policy_revision`")]
    MissingPolicyRevision,
    /// There is a policy revision, and no guard.
    #[error("a policy revision needs a guard: add one, or remove `policy_revision`")]
    UnexpectedPolicyRevision,
    /// The policy revision broke a rule.
    #[error("policy revision {0}")]
    InvalidPolicyRevision(TextRule),
    /// A guard is on an operation that can only be observed.
    #[error("guard {index} is on {operation}, which cannot be guarded: observe it with `around`")]
    #[non_exhaustive]
    NotGuardable {
        /// The guard's place among the set's guards, from zero.
        index: usize,
        /// Its operation.
        operation: Operation,
    },
}
