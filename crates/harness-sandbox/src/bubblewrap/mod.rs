//! The back end for Linux. It holds no policy: it says a layout in bubblewrap's words.

mod arguments;
mod program;
mod status;
mod system_calls;

pub(crate) use arguments::Invocation;
pub(crate) use program::{explain, find};
pub(crate) use status::Status;
