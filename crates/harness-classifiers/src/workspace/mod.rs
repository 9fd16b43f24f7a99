//! Read-only evidence about the workspace.
//!
//! Invariant: every output comes with an observation of the question that was asked, whose token is
//! the digest of the answer. Verifying it asks the question again.

mod bundle;
mod look;
mod query;
mod root;
mod tools;

pub(crate) use bundle::resolve;
pub use bundle::workspace_evidence;
pub(crate) use query::{Answer, Query, Reach, answers, answers_anywhere};
pub(crate) use root::{Kind, Target};
pub(crate) use tools::{MAX_QUERIES, RESOLVE};
