#![doc = include_str!("../README.md")]

mod call;
mod define;
mod gate;
mod ledger;
mod review;
mod session;
pub mod store;
mod support;

pub use call::{Approval, Approved, Execution, Permit, Refusal, Submitted, ToolCall};
pub use define::{
    Define, DefinitionError, DefinitionErrorKind, Difference, GateCaps, Manifest, Rig, Timeouts,
};
pub use gate::{Answer, AnswerError, Choice, Ending, Gate, GateEvent, GateId, Gates};
pub use ledger::{
    AuditQuery, Decider, Decision, Event, Ledger, ListedRule, Record, RecordedCall, Ruling, Scope,
    SessionInfo, StartedCall,
};
pub use review::{BreakerCounter, Finding, PermissionReviewLimits, Review, ReviewResult};
pub use session::{Session, SessionDraft, SessionError, Turn, TurnDraft};
