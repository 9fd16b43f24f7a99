//! Small things that every other module needs.

mod contain;
mod text;
mod time;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub(crate) use contain::{Fault, contain};
pub(crate) use text::{Checked, check_line, check_name, check_size, is_name};
pub(crate) use time::{Clock, Time};

/// No code of the host's runs under one of our locks, so a poisoned one is still consistent.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
