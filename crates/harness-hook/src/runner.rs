//! Runs a checked set around operations.
//!
//! Invariant: an [`InFlight`] for a guardable operation is handed out only after all its guards passed.

use std::fmt;
use std::sync::Arc;

use crate::blocked::Blocked;
use crate::call::{Call, UnguardedCall};
use crate::guard::{self, Guard, Timer};
use crate::in_flight::InFlight;
use crate::observer::Observer;
use crate::operation::Operation;
use crate::set::{Set, SetError, validate_set};

/// A valid [`Set`], ready to run. Cheap to clone; the default has no hooks.
///
/// ```
/// use harness_hook::{Call, Operation, Origin, Runner, Set, deny};
///
/// let set = Set::new().policy_revision("v1").guard(Operation::Turn, |_| deny("paused", "Paused."));
/// let hooks = Runner::new(set)?;
///
/// let call = Call::turn(Origin::new("session-1"), "Deploy it.");
/// let turn = async { Ok::<_, std::io::Error>("deployed") };
/// assert!(pollster::block_on(hooks.run(&call, turn)).is_err());
/// # Ok::<_, harness_hook::SetError>(())
/// ```
///
/// The easy mistake is to hand [`run`](Self::run) work that has already begun, such as a spawned
/// task. A guard can stop only a future that does nothing until it is polled.
#[derive(Clone, Default)]
pub struct Runner {
    compiled: Arc<Compiled>,
    timer: Option<Arc<Timer>>,
}

impl Runner {
    /// Checks and compiles `set`.
    ///
    /// # Errors
    ///
    /// Those of [`validate_set`].
    pub fn new(set: Set) -> Result<Self, SetError> {
        validate_set(&set)?;
        let policy_revision = Some(set.policy_revision).filter(|revision| !revision.is_empty());
        let mut compiled = Compiled { policy_revision, ..Compiled::default() };
        for (index, (operation, guard)) in set.guards.into_iter().enumerate() {
            compiled.hooks_mut(operation).guards.push((index, guard));
        }
        for (operation, observer) in set.observers {
            compiled.hooks_mut(operation).observers.push(observer);
        }
        Ok(Self { compiled: Arc::new(compiled), timer: None })
    }

    /// Limits how long each async guard may take. Without a timer there is no limit.
    ///
    /// `timer` is called as each async guard starts; on tokio it would be
    /// `move || tokio::time::sleep(limit)`. Once its future completes, the guard is dropped and has
    /// [timed out](crate::FailureKind::TimedOut).
    #[must_use]
    pub fn with_guard_timer<F>(self, timer: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = ()> + Send + 'static,
    {
        Self { timer: Some(Arc::new(move || Box::pin(timer()))), ..self }
    }

    /// The guards' policy revision; `None` exactly when there are no guards.
    pub fn policy_revision(&self) -> Option<&str> {
        self.compiled.policy_revision.as_deref()
    }

    /// Whether `operation` has any hook. If not, a host need not build its [`Call`].
    pub fn watches(&self, operation: Operation) -> bool {
        let hooks = self.compiled.hooks(operation);
        !(hooks.guards.is_empty() && hooks.observers.is_empty())
    }

    /// Runs `operation` between [`begin`](Self::begin) and its end, as [`InFlight::run`] does.
    ///
    /// # Errors
    ///
    /// The outer error if a guard blocked, in which case `operation` is never polled. The inner
    /// result is the operation's own.
    pub async fn run<T, E>(
        &self,
        call: &Call,
        operation: impl IntoFuture<Output = Result<T, E>>,
    ) -> Result<Result<T, E>, Blocked> {
        Ok(self.begin(call).await?.run(operation).await)
    }

    /// Begins the call's observers in order, then asks its guards in order.
    ///
    /// # Errors
    ///
    /// The first denial or guard failure. Later guards are not asked, and the observers have
    /// already been told.
    pub async fn begin(&self, call: &Call) -> Result<InFlight, Blocked> {
        let operation = call.operation();
        let hooks = self.compiled.hooks(operation);
        // Observers go first, so that they see a refusal too, and the guards run under their span.
        let in_flight = InFlight::begin(call, &hooks.observers);
        let span = in_flight.span();
        let mut shared = None;
        for (index, guard) in &hooks.guards {
            let verdict = match guard {
                Guard::Sync(guard) => guard::ask(&**guard, call, span),
                Guard::Async(guard) => {
                    let call = Arc::clone(shared.get_or_insert_with(|| Arc::new(call.clone())));
                    guard::ask_async(&**guard, call, span, self.timer.as_deref()).await
                }
            };
            if let Err(error) = verdict {
                let blocked = error.into_blocked(operation, *index);
                in_flight.block(&blocked);
                return Err(blocked);
            }
        }
        Ok(in_flight)
    }

    /// Begins an operation that cannot be guarded, and so neither waits nor fails.
    pub fn observe(&self, call: &UnguardedCall) -> InFlight {
        InFlight::begin(call, &self.compiled.hooks(call.operation()).observers)
    }
}

impl fmt::Debug for Runner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let watches: Vec<_> = Operation::ALL.iter().filter(|&&each| self.watches(each)).collect();
        f.debug_struct("Runner")
            .field("policy_revision", &self.policy_revision())
            .field("watches", &watches)
            .finish_non_exhaustive()
    }
}

#[derive(Default)]
struct Compiled {
    policy_revision: Option<String>,
    by_operation: [Hooks; Operation::ALL.len()],
}

#[expect(clippy::indexing_slicing, reason = "the array has one slot for each operation")]
impl Compiled {
    fn hooks(&self, operation: Operation) -> &Hooks {
        &self.by_operation[operation as usize]
    }

    fn hooks_mut(&mut self, operation: Operation) -> &mut Hooks {
        &mut self.by_operation[operation as usize]
    }
}

#[derive(Default)]
struct Hooks {
    /// Each with its place in the set, which a failure reports.
    guards: Vec<(usize, Guard)>,
    observers: Vec<Arc<Observer>>,
}
