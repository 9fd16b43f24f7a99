#![doc = include_str!("../README.md")]
#![cfg_attr(docsrs, feature(doc_cfg))]

mod action;
mod call;
mod config;
mod dry_run;
mod engine;
mod error;
mod folder;
mod hook;
mod host;
mod mask;
mod mcp;
mod policy;
mod record;
mod replay;
mod request;
mod rules;
mod server_name;
mod session;
mod text;
mod transcript;
mod verdict;
mod waiting;
mod workspace;

pub use action::{Action, Effect};
pub use call::Call;
pub use config::Config;
pub use dry_run::DryRun;
pub use engine::Engine;
pub use error::Error;
pub use harness_classifiers::Level;
pub use harness_rig::Approved;
pub use hook::HookAnswer;
pub use host::claude::ClaudeCode;
pub use host::codex::Codex;
pub use host::event::{HookEvent, HookStage};
pub use host::interface::Host;
pub use mcp::McpSession;
pub use record::calls::AuditedCall;
pub use record::{Records, Selection};
pub use replay::{Replay, ReplayedCall};
pub use server_name::ServerName;
pub use session::{Session, SessionDraft};
pub use verdict::Verdict;
