#![doc = include_str!("../README.md")]

#[macro_use]
mod macros;

// Each module imports only from those above it here.
mod contain;

mod model;

mod decide;

pub mod store;

mod ledger;

mod review;

mod session;

mod define;

pub use define::{Define, DefinitionError, DefinitionErrorKind, Rig};
pub use ledger::{
    AuditQuery, GateFeed, Ledger, ListedRule, PastCall, Scope, SessionInfo, StartedCall,
};
pub use model::{Answer, AnswerError, Approval, BreakerCounter, Choice, Decider, Decision};
pub use model::{Difference, GateEvent, SessionError, Timeouts, ToolCall, Unqualified};
pub use model::{Ending, Event, Finding, Gate, GateCaps, GateId, HostDecision, Manifest, Record};
pub use model::{PermissionReviewLimits, RecordedCall, Refusal, Review, ReviewResult, Ruling};
pub use session::{Approved, Execution, Gates, Permit, Session, SessionDraft, Submitted};
pub use session::{Turn, TurnDraft};
