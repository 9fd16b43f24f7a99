//! What a served agent sends, and what it is told.

use std::fmt;
use std::time::Duration;

use harness_rig::Gate;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::call::Call;

/// The agent that a call comes from. You authenticate it.
#[derive(Clone, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Caller {
    /// What the record and the approvers know it by. Its sessions and their keys are kept under it.
    pub name: String,
    /// What its gates, budgets and saved rules are confined to.
    pub scope: String,
    /// The absolute path from which rules for paths start. By default it is `/workspace`.
    pub workspace: Option<String>,
    /// Whether its paths lead where they do on this machine. Links and protected files are checked
    /// here, so without this no command or file access is approved by review.
    pub shares_disk: bool,
}

/// One call of a served agent. It is sent whole each time, so any server can take any request.
#[derive(Clone)]
#[non_exhaustive]
pub struct Submission {
    /// The conversation.
    pub session: String,
    /// Names the call in that session. A key starts at most once.
    pub key: String,
    /// The call.
    pub call: Call,
    /// What a file tool would write, for the approver.
    pub diff: Option<String>,
    /// A new one lifts the session's denials.
    pub turn: String,
    /// What the user asked for in that turn, which only a model that reviews reads.
    pub user_message: String,
    /// On whose behalf the agent works. By default that is the caller's own name.
    pub requester: Option<String>,
    /// How long its gate stays open, if not for the configuration's time.
    pub timeout: Option<Duration>,
}

/// What became of a call that was not refused.
#[derive(Clone)]
pub enum Reply {
    /// It could start now. Only a claim lets it run.
    Allowed,
    /// The attempt has the start. Run the tool once, with these arguments if a person changed them.
    Started(Option<Value>),
    /// A person has to decide.
    Pending(Gate),
}

impl Caller {
    /// One that does not share this machine's disk.
    pub fn new(name: impl Into<String>, scope: impl Into<String>) -> Self {
        Self { name: name.into(), scope: scope.into(), workspace: None, shares_disk: false }
    }
}

impl Submission {
    /// With none of the options.
    pub fn new(session: impl Into<String>, key: impl Into<String>, call: Call) -> Self {
        let (diff, user_message, requester, timeout) = Default::default();
        let (session, key, turn) = (session.into(), key.into(), "first".to_owned());
        Self { session, key, call, diff, turn, user_message, requester, timeout }
    }
}

impl fmt::Debug for Submission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Submission").field("key", &self.key).finish_non_exhaustive()
    }
}

impl fmt::Debug for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Allowed => f.write_str("Allowed"),
            Self::Started(_) => f.write_str("Started"),
            Self::Pending(gate) => f.debug_tuple("Pending").field(gate).finish(),
        }
    }
}
