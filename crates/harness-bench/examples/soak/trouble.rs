//! The ways in which the soak's parties go wrong, and how long it waits for things to come right.

use std::future::{pending, poll_fn};
use std::panic::resume_unwind;
use std::pin::pin;
use std::task::Poll;
use std::time::{Duration, Instant};

use harness_gate::BoxError;
use tokio::time::{sleep, timeout};

use crate::plan::Fate;
use crate::tally::count;

/// Far above every time limit of the rig, so that a busy machine is no violation.
pub(crate) const LONG_ENOUGH: Duration = Duration::from_secs(60);

/// Unlike `panic!` this passes by the panic hook, which reports every other panic as a violation.
pub(crate) fn blow_up<T>() -> T {
    resume_unwind(Box::new(()))
}

pub(crate) async fn meet(fate: Fate) -> Result<bool, BoxError> {
    match fate {
        Fate::Yes | Fate::No => Ok(fate == Fate::Yes),
        Fate::Fail => Err("it failed".into()),
        Fate::Panic => blow_up(),
        Fate::Hang => pending().await,
    }
}

pub(crate) async fn pause(millis: u64) {
    match millis {
        0 => tokio::task::yield_now().await,
        _ => sleep(Duration::from_millis(millis)).await,
    }
}

/// Drops the future once it has waited this many times, or for long. Counting reaches the waits
/// that are too short for a timer to fall in.
pub(crate) async fn drop_after<T>(mut waits: u64, future: impl Future<Output = T>) -> Option<T> {
    let mut future = pin!(future);
    let counted = poll_fn(|context| match future.as_mut().poll(context) {
        Poll::Pending if waits == 0 => Poll::Ready(None),
        polled => {
            waits = waits.saturating_sub(1);
            polled.map(Some)
        }
    });
    let output = timeout(Duration::from_millis(50), counted).await.ok().flatten();
    if output.is_none() {
        count("a future was dropped");
    }
    output
}

/// Whether it comes to hold.
pub(crate) async fn eventually<F: Future<Output = bool>>(holds: impl Fn() -> F) -> bool {
    let start = Instant::now();
    while !holds().await {
        if start.elapsed() > LONG_ENOUGH {
            return false;
        }
        pause(10).await;
    }
    true
}
