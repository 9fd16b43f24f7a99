//! Answers for a hook that panics or hangs.

use std::time::Duration;
use std::{panic, process, thread};

use harness_engine::HookStage;

use super::reply;
use crate::error::{Context, Error, Result};

/// After its time is up, the engine has this long to record that.
const GRACE: Duration = Duration::from_secs(2);
const STACK_BYTES: usize = 256 << 10;

/// From now on either ends the process with a denial. So a panic is a failure even where a library would
/// survive it.
pub(super) fn over(stage: Option<HookStage>, time_limit: Duration) -> Result<()> {
    let fail = move |why: Error| process::exit(reply::send(stage, Err(why)).into());
    panic::set_hook(Box::new(move |panic| {
        // Its message could quote the call.
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        fail(Error::new(format_args!("it panicked at {place}")));
    }));
    let watchdog = thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
        thread::sleep(time_limit + GRACE);
        fail(Error::new(format_args!("there was no decision in {} s", time_limit.as_secs())));
    });
    watchdog.map(drop).context("cannot start a thread")
}
