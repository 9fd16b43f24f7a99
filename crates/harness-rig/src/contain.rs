//! Keeps a collaborator's panic or hang from reaching the session.

use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{pin::pin, task::Poll, time::Duration};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Fault {
    Panicked,
    TimedOut,
}

/// Makes and runs a future for at most `limit`. A panic's payload may quote the call, so it is unread.
pub(crate) async fn contain<F: Future>(
    limit: Duration,
    make: impl FnOnce() -> F,
) -> Result<F::Output, Fault> {
    let mut limited = pin!(async { tokio::time::timeout(limit, make()).await });
    poll_fn(|context| match catch_unwind(AssertUnwindSafe(|| limited.as_mut().poll(context))) {
        Ok(poll) => poll.map_err(|_| Fault::TimedOut),
        Err(_) => Poll::Ready(Err(Fault::Panicked)),
    })
    .await
}

/// No code of the host's runs under one of our locks, so a poisoned one is still consistent.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
