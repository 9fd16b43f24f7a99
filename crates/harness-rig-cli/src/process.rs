//! What the program takes from its process: a runtime and standard input.

use std::io::{self, Read};
use std::time::Duration;

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::error::{Context, Result};

/// As much as a main thread has.
pub(crate) const STACK_BYTES: usize = 8 << 20;

pub(crate) fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.context("cannot start")?;
    let result = runtime.block_on(work);
    // Long enough for the store to close. A read of standard input may never end.
    runtime.shutdown_timeout(Duration::from_secs(1));
    result
}

/// UTF-8 without a byte order mark, from UTF-8 or from UTF-16 with one.
pub(crate) fn input() -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(io::stdin())
}
