//! Works out what a bash command would do.
//!
//! Invariant: a command has no objection only if every word of it was given a role by a known program or
//! is covered by a rule, and every path among them is to be checked from every folder that the shell
//! could be in.

mod addresses;
mod arguments;
mod call;
mod command;
mod confined;
mod extras;
mod git;
mod loops;
mod opaque;
mod output;
mod request;
mod ruled;
mod searches;
mod site;
mod standing;
mod state;
mod suggest;
mod trace;
mod unknowns;
mod upheaval;
mod values;
mod variables;
mod walk;

pub(crate) use opaque::is_separator;
pub(crate) use request::is_command;
pub use request::shell_request;
pub use suggest::{hidden_reach, suggested_rules};
pub(crate) use trace::{Allowed, Carries, Invocation, Part, Token, Trace};
pub(crate) use walk::{confined_effects, effects, ruled_effects, trace};
