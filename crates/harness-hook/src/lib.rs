#![doc = include_str!("../README.md")]

mod blocked;
mod call;
mod contain;
mod denial;
mod ending;
mod guard;
mod in_flight;
mod observer;
mod operation;
mod runner;
mod set;
mod text;
mod trace;

pub use blocked::{Blocked, FailureKind, GuardFailure};
pub use call::{Call, Origin, Payload, Tool, UnguardedCall};
pub use denial::{Denial, DenialError};
pub use ending::Ending;
pub use guard::{GuardError, Verdict, deny};
pub use in_flight::InFlight;
pub use observer::Observation;
pub use operation::{Operation, Outcome};
pub use runner::Runner;
pub use set::{Set, SetError, validate_set};
pub use text::TextRule;
pub use trace::tracing_observer;
