//! One guard, and its answer.
//!
//! Invariant: a guard passes only by returning `Ok(())`, and in time.

use std::error::Error;
use std::fmt;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::Poll;

use tracing::Span;

use crate::blocked::{Blocked, FailureKind, GuardFailure};
use crate::call::Call;
use crate::contain::contain;
use crate::denial::{Denial, DenialError};
use crate::operation::Operation;

/// A guard's answer. `Ok(())` passes the operation to the next check; it approves nothing.
pub type Verdict = Result<(), GuardError>;

/// Refuses an operation from inside a guard.
///
/// # Errors
///
/// Always. If [`Denial::new`] refuses `code` or `reason`, the operation is blocked all the same,
/// as a guard failure.
pub fn deny(code: impl AsRef<str>, reason: impl AsRef<str>) -> Verdict {
    Err(Denial::new(code, reason)?.into())
}

/// Why a guard did not pass: a [`Denial`], or any error, so that `?` works inside a guard.
pub struct GuardError(Cause);

enum Cause {
    Denied(Denial),
    Failed(FailureKind, Option<Box<dyn Error + Send + Sync>>),
}

impl GuardError {
    /// The denial, unless the guard failed. Useful in a guard's own tests.
    pub fn denial(&self) -> Option<&Denial> {
        match &self.0 {
            Cause::Denied(denial) => Some(denial),
            Cause::Failed(..) => None,
        }
    }

    pub(crate) fn into_blocked(self, operation: Operation, index: usize) -> Blocked {
        match self.0 {
            Cause::Denied(denial) => Blocked::Denied(denial),
            Cause::Failed(kind, source) => {
                let source = source.map(Arc::from);
                Blocked::Failed(GuardFailure { operation, index, kind, source })
            }
        }
    }
}

impl From<Denial> for GuardError {
    fn from(denial: Denial) -> Self {
        Self(Cause::Denied(denial))
    }
}

impl<E: Into<Box<dyn Error + Send + Sync>>> From<E> for GuardError {
    fn from(error: E) -> Self {
        let error = error.into();
        let malformed = error.is::<DenialError>();
        let kind = if malformed { FailureKind::MalformedDenial } else { FailureKind::Error };
        Self(Cause::Failed(kind, Some(error)))
    }
}

impl fmt::Debug for GuardError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Cause::Denied(denial) => f.debug_tuple("Denied").field(denial).finish(),
            Cause::Failed(kind, _) => f.debug_tuple("Failed").field(kind).finish_non_exhaustive(),
        }
    }
}

pub(crate) type BoxFuture<T> = Pin<Box<dyn Future<Output = T> + Send>>;
pub(crate) type Timer = dyn Fn() -> BoxFuture<()> + Send + Sync;
type SyncGuard = dyn Fn(&Call) -> Verdict + Send + Sync;
type AsyncGuard = dyn Fn(Arc<Call>) -> BoxFuture<Verdict> + Send + Sync;

#[derive(Clone)]
pub(crate) enum Guard {
    Sync(Arc<SyncGuard>),
    Async(Arc<AsyncGuard>),
}

pub(crate) fn ask(guard: &SyncGuard, call: &Call, span: &Span) -> Verdict {
    contain(|| span.in_scope(|| guard(call))).unwrap_or_else(|| fail(FailureKind::Panic))
}

pub(crate) async fn ask_async(
    guard: &AsyncGuard,
    call: Arc<Call>,
    span: &Span,
    timer: Option<&Timer>,
) -> Verdict {
    let started = contain(|| span.in_scope(|| (timer.map(|start| start()), guard(call))));
    let Some((mut deadline, mut answer)) = started else {
        return fail(FailureKind::Panic);
    };
    let verdict = poll_fn(|cx| {
        let polled = contain(|| {
            // The deadline goes first: a late answer loses, and a busy guard cannot starve it.
            if deadline.as_mut().is_some_and(|deadline| deadline.as_mut().poll(cx).is_ready()) {
                return Poll::Ready(fail(FailureKind::TimedOut));
            }
            span.in_scope(|| answer.as_mut().poll(cx))
        });
        polled.unwrap_or_else(|| Poll::Ready(fail(FailureKind::Panic)))
    })
    .await;
    // Dropping a future runs the guard's code once more.
    let dropped = contain(|| span.in_scope(|| drop((answer, deadline))));
    verdict.and(dropped.map_or_else(|| fail(FailureKind::Panic), Ok))
}

fn fail(kind: FailureKind) -> Verdict {
    Err(GuardError(Cause::Failed(kind, None)))
}
