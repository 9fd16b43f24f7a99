#![doc = include_str!("../README.md")]

// Each module imports only from those above it here.
mod contain;

mod model;

mod decide;

pub mod store;

mod ledger;

mod review;

mod session;

mod define;

pub use define::error::{DefinitionError, DefinitionErrorKind};
pub use define::{options::Define, rig::Rig};
pub use ledger::rows::{ListedRule, PastCall, SessionInfo, StartedCall};
pub use ledger::{audit::AuditQuery, handle::Ledger, scope::Scope};
pub use model::answer::{Answer, AnswerError, Choice, Ending};
pub use model::breaker::{BreakerCounter, PermissionReviewLimits};
pub use model::gate::{Gate, GateId};
pub use model::manifest::{Difference, Manifest};
pub use model::record::{Decider, Decision, Event, HostDecision, Record, RecordedCall, Ruling};
pub use model::review::{Finding, Review, ReviewResult};
pub use model::{approval::Approval, call::ToolCall, caps::GateCaps, timeouts::Timeouts};
pub use model::{error::SessionError, refusal::Refusal};
pub use session::board::{GateEvent, Gates};
pub use session::permit::{Approved, Execution, Permit, Submitted};
pub use session::turn::{Turn, TurnDraft};
pub use session::{handle::Session, open::SessionDraft};
