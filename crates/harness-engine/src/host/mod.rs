//! All that differs between agents.

mod arguments;
pub(crate) mod claude;
pub(crate) mod claude_settings;
pub(crate) mod codex;
pub(crate) mod event;
pub(crate) mod interface;
mod rollout;
pub(crate) mod usual;
