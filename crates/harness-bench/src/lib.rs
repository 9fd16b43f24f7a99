//! The work that the benchmarks time. Each case checks its own result, so none can time a refusal.

mod access;
mod case;
mod hooks;
mod review;
mod workloads;

pub use case::{Case, Timing, interleave};
use harness_gate::BoxError;

/// Every case.
///
/// # Errors
///
/// If the workloads cannot be read, or a value that a case needs is refused.
pub fn cases() -> Result<Vec<Case>, BoxError> {
    let workloads = workloads::read()?;
    let groups = [review::cases(&workloads)?, hooks::cases()?, access::cases()?];
    Ok(groups.into_iter().flatten().collect())
}
