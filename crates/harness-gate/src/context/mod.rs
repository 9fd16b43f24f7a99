//! The bounded view of a conversation that a classifier reads.
//!
//! Invariant: a context holds the last user message and the whole action, and its truncation record
//! accounts for every loss.

mod budget;
mod cut;
mod draft;
mod encode;
mod entry;
mod limits;
mod mask;
mod review_context;
mod truncation;

pub use draft::{ContextDraft, ReviewCoordinates};
pub use entry::ReviewEntry;
pub use limits::{ContextLimit, ContextLimits};
pub use mask::TruncationMask;
pub use review_context::ReviewContext;
pub use truncation::ReviewTruncation;
