//! Plain values. Nothing here takes a lock or does I/O.

mod answer;
mod breaker;
mod call;
mod error;
mod gate;
mod limits;
mod manifest;
mod mask;
mod record;
mod refusal;
mod review;
mod text;
mod time;

pub use {answer::*, breaker::*, call::*, error::*, gate::*, limits::*, manifest::*, record::*};
pub(crate) use {mask::*, text::*, time::*};
pub use {refusal::*, review::*};
