//! The rows that the rig keeps. Their keys, shelves and JSON are stored, so none ever changes.

use std::sync::Arc;

use harness_gate::{Digest, SavedRule};
use harness_hook::Outcome;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::gate::Facts;
use crate::store::{Row, StoreError, StoreErrorKind};
use crate::support::Time;
use crate::{Answer, Ending, GateId, Manifest, RecordedCall};

/// The host's text comes last in a key, so no two keys can collide.
pub(crate) mod key {
    use super::{Digest, GateId};

    /// Its version names the session's holder.
    pub(crate) fn session(session: &str) -> String {
        format!("session/{session}")
    }

    /// Its version changes whenever a process other than the holder answers a gate.
    pub(crate) fn mail(session: &str) -> String {
        format!("mail/{session}")
    }

    /// It exists once a turn with a host's id has been opened.
    pub(crate) fn turn(turn: &str, session: &str) -> String {
        format!("turn/{}/{session}", Digest::of_fields([turn]))
    }

    pub(crate) fn call(id: Digest) -> String {
        format!("call/{id}")
    }

    pub(crate) fn gate(id: GateId) -> String {
        format!("gate/{id}")
    }

    pub(crate) fn denial(digest: Digest, session: &str) -> String {
        format!("denial/{digest}/{session}")
    }

    pub(crate) fn rule(id: Digest, session: Option<&str>) -> String {
        format!("rule/{id}/{}", session.unwrap_or(""))
    }
}

pub(crate) mod shelf {
    pub(crate) const SESSIONS: &str = "sessions";
    pub(crate) const CLOSED_SESSIONS: &str = "closed_sessions";
    pub(crate) const OPEN_GATES: &str = "open_gates";
    pub(crate) const HEADLESS_GATES: &str = "headless_gates";
    pub(crate) const ANSWERED_GATES: &str = "answered_gates";
    pub(crate) const STARTED_CALLS: &str = "started_calls";
    pub(crate) const DENIALS: &str = "denials";
    pub(crate) const RULES: &str = "rules";
    /// For rows that are only ever read by key.
    pub(crate) const UNLISTED: &str = "unlisted";
}

/// The session that a row or record belongs to.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub(crate) struct Owner {
    pub(crate) session: Arc<str>,
    pub(crate) label: Option<Arc<str>>,
}

#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub(crate) struct StoredSession {
    pub(crate) owner: Owner,
    pub(crate) workspace_root: Option<String>,
    pub(crate) manifest: Manifest,
    pub(crate) is_closed: bool,
}

/// A session, as its store has it.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct SessionInfo(pub(crate) StoredSession);

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum StoredGate {
    Open(Arc<Facts>),
    Ended(EndedGate),
}

#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct EndedGate {
    pub(crate) facts: Arc<Facts>,
    pub(crate) ending: Ending,
    pub(crate) at: Time,
    /// Whether there is nothing left for the call to come back for.
    pub(crate) is_spent: bool,
}

/// Every change of a call's state is a compare-and-set on this row, which is why it runs at most once.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum CallState {
    Gated(GateId),
    Started(StartedCall),
    Finished(#[serde(with = "OutcomeName")] Outcome),
}

/// A call that started, and whose outcome nobody has reported. It may or may not have taken effect.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct StartedCall {
    pub(crate) id: Digest,
    pub(crate) version: i64,
    pub(crate) owner: Owner,
    pub(crate) call: RecordedCall,
}

/// Refuses the same call again, whatever its key.
#[derive(Deserialize, Serialize)]
pub(crate) struct Denial {
    pub(crate) gate: GateId,
    pub(crate) answer: Answer,
}

/// A rule that a person saved, and how far it reaches.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct ListedRule {
    pub(super) rule: SavedRule,
    pub(super) session: Option<Arc<str>>,
    pub(super) approver: Option<String>,
}

#[derive(Deserialize, Serialize)]
#[serde(remote = "Outcome", rename_all = "snake_case")]
pub(super) enum OutcomeName {
    Completed,
    Denied,
    Failed,
    Cancelled,
    Pending,
}

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, StoreError> {
    // serde's own message can quote the row.
    serde_json::from_slice(bytes)
        .map_err(|_| StoreError::new(StoreErrorKind::Corrupt, "a row or record cannot be decoded"))
}

impl Row {
    pub(crate) fn value<T: DeserializeOwned>(&self) -> Result<T, StoreError> {
        decode(&self.bytes)
    }
}

impl GateId {
    /// The version of the gate's row while it is open, and of its call's row while that waits on it.
    pub(crate) fn version(self) -> i64 {
        let (high, low) = self.0.as_u64_pair();
        (high ^ low).cast_signed()
    }
}

impl EndedGate {
    pub(crate) fn new(facts: Arc<Facts>, ending: Ending, at: Time) -> Self {
        let is_spent = !matches!(ending, Ending::Answered(_) | Ending::ApprovedByReview);
        Self { facts, ending, at, is_spent }
    }
}

impl SessionInfo {
    /// The host's label for it.
    pub fn label(&self) -> Option<&str> {
        self.0.owner.label.as_deref()
    }

    /// Its folder.
    pub fn workspace_root(&self) -> Option<&str> {
        self.0.workspace_root.as_deref()
    }

    /// The configuration that it last ran under.
    pub fn manifest(&self) -> &Manifest {
        &self.0.manifest
    }

    /// Whether it has closed, and so cannot be restored.
    pub fn is_closed(&self) -> bool {
        self.0.is_closed
    }
}

impl StartedCall {
    /// The id of its session.
    pub fn session(&self) -> &str {
        &self.owner.session
    }

    /// The call.
    pub fn call(&self) -> &RecordedCall {
        &self.call
    }
}

impl ListedRule {
    /// The rule.
    pub fn rule(&self) -> &SavedRule {
        &self.rule
    }

    /// The one session that it holds in, or `None` if it holds in the whole scope.
    pub fn session(&self) -> Option<&str> {
        self.session.as_deref()
    }

    /// Who saved it.
    pub fn approver(&self) -> Option<&str> {
        self.approver.as_deref()
    }
}
