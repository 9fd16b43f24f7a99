//! Plain values. Nothing here takes a lock or does I/O.

mod answer;
mod breaker;
mod call;
mod changes;
mod error;
mod gate;
mod gate_id;
mod limits;
mod manifest;
mod mask;
mod prompt;
mod quorum;
mod record;
mod refusal;
mod review;
mod spending;
mod text;
mod time;

pub use {answer::*, breaker::*, call::*, error::*, gate::*, limits::*, manifest::*, record::*};
pub(crate) use {changes::*, mask::*, quorum::*, spending::*, text::*, time::*};
pub use {gate_id::*, refusal::*, review::*};
