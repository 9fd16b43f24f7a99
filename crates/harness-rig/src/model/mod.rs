//! Plain values. Nothing here takes a lock or does I/O.

pub(crate) mod answer;
pub(crate) mod approval;
mod arguments;
pub(crate) mod breaker;
pub(crate) mod call;
pub(crate) mod caps;
pub(crate) mod error;
pub(crate) mod gate;
pub(crate) mod manifest;
pub(crate) mod mask;
mod prompt;
pub(crate) mod record;
pub(crate) mod refusal;
pub(crate) mod review;
pub(crate) mod store_error;
pub(crate) mod text;
pub(crate) mod time;
pub(crate) mod timeouts;
