//! Keeps a callback's panic from reaching the host.

use std::panic::{AssertUnwindSafe, catch_unwind};

/// Runs `callback`, and gives `None` if it panics. The payload may quote the call, so it is unread.
///
/// Unwind safety holds because callbacks are lent nothing mutable of ours.
pub(crate) fn contain<T>(callback: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(callback))
        .map_err(|payload| {
            // A payload's destructor is the callback's code too.
            if let Err(second) = catch_unwind(AssertUnwindSafe(|| drop(payload))) {
                std::mem::forget(second);
            }
        })
        .ok()
}
