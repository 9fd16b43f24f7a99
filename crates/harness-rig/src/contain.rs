//! Keeps a collaborator's panic or hang from reaching the session.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{future::poll_fn, pin::pin, task::Context, task::Poll, time::Duration};

use tokio::time::{error::Elapsed, timeout};

/// Makes and runs a future for at most `limit`, and gives `None` if it panics. A panic's payload may
/// quote the call, so it is unread.
pub(crate) async fn contain<F: Future>(
    limit: Duration,
    make: impl FnOnce() -> F,
) -> Option<Result<F::Output, Elapsed>> {
    let mut limited = pin!(async { timeout(limit, make()).await });
    let mut poll = |it: &mut Context| catch_unwind(AssertUnwindSafe(|| limited.as_mut().poll(it)));
    poll_fn(|context| poll(context).map_or(Poll::Ready(None), |poll| poll.map(Some))).await
}

/// No code of the host's runs under one of our locks, so a poisoned one is still consistent.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
