//! The rows that the rig keeps. Their keys, shelves and JSON are stored, so none ever changes.

use std::{sync::Arc, time::SystemTime};

use harness_gate::{Digest, SavedRule};
use harness_hook::Outcome;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::model::gate::{GateFacts, GateId, Owner, StoredGate};
use crate::model::manifest::Manifest;
use crate::model::record::{Decision, OutcomeName, RecordedCall};
use crate::model::store_error::{StoreError, StoreErrorKind};
use crate::model::time::Time;
use crate::store::interface::Row;

/// The host's text comes last in a key, so no two keys can collide.
pub(crate) mod key {
    use super::{Digest, GateId};

    pub(crate) fn session(session: &str) -> String {
        format!("session/{session}")
    }

    /// Its version changes whenever one of the session's gates opens or ends.
    pub(crate) fn mail(session: &str) -> String {
        format!("mail/{session}")
    }

    /// Its version changes whenever a rule is saved in the scope. No session's id is empty.
    pub(crate) fn rules_mail() -> String {
        mail("")
    }

    /// Its version changes whenever the user speaks. It holds the token of the handle that heard.
    pub(crate) fn conversation(session: &str) -> String {
        format!("conversation/{session}")
    }

    /// The counts of one turn, or of the whole session.
    pub(crate) fn breaker(turn: Option<&str>, session: &str) -> String {
        match turn {
            Some(turn) => format!("breaker/{}/{session}", Digest::of_fields([turn])),
            None => format!("breaker//{session}"),
        }
    }

    pub(crate) fn breakers(turn: &str, session: &str) -> [String; 2] {
        [breaker(Some(turn), session), breaker(None, session)]
    }

    pub(crate) fn name(name: &str, session: &str) -> String {
        format!("name/{}/{session}", Digest::of_fields([name]))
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
    pub(crate) const HEADLESS_SESSIONS: &str = "headless_sessions";
    pub(crate) const CLOSED_SESSIONS: &str = "closed_sessions";
    pub(crate) const OPEN_GATES: &str = "open_gates";
    /// Only format 1 has any.
    pub(crate) const HEADLESS_GATES: &str = "headless_gates";
    pub(crate) const ANSWERED_GATES: &str = "answered_gates";
    pub(crate) const STARTED_CALLS: &str = "started_calls";
    pub(crate) const DENIALS: &str = "denials";
    pub(crate) const RULES: &str = "rules";
    pub(crate) const ROOTS: &str = "roots";
    /// For rows that are only ever read by key.
    pub(crate) const UNLISTED: &str = "unlisted";
}

#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub(crate) struct StoredSession {
    pub(crate) owner: Owner,
    pub(crate) workspace_root: Option<String>,
    pub(crate) manifest: Manifest,
    pub(crate) is_closed: bool,
    /// The token of the handle that last opened or restored it. Joining leaves this alone.
    #[serde(default)]
    pub(crate) holder: Option<i64>,
}

/// A session, as its store has it.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct SessionInfo(pub(crate) StoredSession);

/// Every change of a call's state is a compare-and-set on this row, which is why it runs at most once.
#[derive(Default, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum CallState {
    /// The same as no row, but with a version that a late write does not expect.
    #[default]
    Unstarted,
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

/// The latest call that was decided under a [name](crate::ToolCall::findable_as).
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct PastCall {
    pub(super) id: Digest,
    pub(super) key: String,
    pub(super) decision: Decision,
    pub(super) at: Time,
    #[serde(skip)]
    pub(super) started: Option<StartedCall>,
}

/// A rule that a person saved, and how far it reaches.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct ListedRule {
    pub(super) rule: SavedRule,
    pub(super) session: Option<Arc<str>>,
    pub(super) approver: Option<String>,
}

/// What one read found.
#[derive(Default)]
pub(crate) struct Rows(pub(super) Vec<Row>);

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, StoreError> {
    // serde's own message can quote the row.
    serde_json::from_slice(bytes)
        .map_err(|_| StoreError::new(StoreErrorKind::Corrupt, "a row or record cannot be decoded"))
}

impl Rows {
    pub(super) fn get(&self, key: &str) -> Option<&Row> {
        self.0.iter().find(|row| row.key == key)
    }

    pub(crate) fn version(&self, key: &str) -> Option<i64> {
        self.get(key).map(|row| row.version)
    }

    pub(crate) fn value<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, StoreError> {
        self.get(key).map(|row| decode(&row.bytes)).transpose()
    }

    /// An open gate's row never changes, so one that is `known` need not be decoded.
    pub(super) fn gate(
        &self,
        id: GateId,
        known: Option<&Arc<GateFacts>>,
    ) -> Result<Option<StoredGate>, StoreError> {
        let key = key::gate(id);
        match (self.get(&key), known) {
            (Some(row), Some(known)) if known.id == id && row.shelf == shelf::OPEN_GATES => {
                Ok(Some(StoredGate::Open(known.clone())))
            }
            _ => self.value(&key),
        }
    }
}

impl CallState {
    /// The gate that it waits on, or that let it start.
    pub(super) fn gate(&self) -> Option<GateId> {
        match self {
            Self::Gated(gate) => Some(*gate),
            Self::Started(started) => started.call.gate(),
            Self::Unstarted | Self::Finished(_) => None,
        }
    }

    pub(super) fn started(self) -> Option<StartedCall> {
        if let Self::Started(call) = self { Some(call) } else { None }
    }
}

impl PastCall {
    /// Its key in its session.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// What the call was last told. While it waits for a person, that is
    /// [`ApprovalRequired`](Decision::ApprovalRequired).
    pub fn decision(&self) -> Decision {
        self.decision
    }

    /// When that was.
    pub fn time(&self) -> SystemTime {
        self.at.into()
    }

    /// Its start, for [`Scope::finish`](crate::Scope::finish), while nobody has reported its outcome.
    pub fn started(&self) -> Option<&StartedCall> {
        self.started.as_ref()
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
