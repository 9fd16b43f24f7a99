//! The rows that the rig keeps. Their keys, shelves and JSON are stored, so none ever changes.

use std::{sync::Arc, time::SystemTime};

use harness_gate::{Charge, Digest, SavedRule, ShownArguments};
use harness_hook::Outcome;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::codec::decode;
use crate::model::*;
use crate::store::{Row, Version};

/// The host's text comes last in a key, so no two keys can collide.
pub(crate) mod key {
    use super::{Charge, Digest, GateId};

    pub(crate) fn session(session: &str) -> String {
        ["session/", session].concat()
    }

    /// Its version changes whenever one of the session's gates opens or ends. That of the session
    /// with no id changes whenever a rule is saved in the scope.
    pub(crate) fn mail(session: &str) -> String {
        ["mail/", session].concat()
    }

    /// Its version changes whenever any session's mail does.
    pub(crate) fn gates() -> String {
        "gates".to_owned()
    }

    /// Its version changes whenever the user speaks. It holds the token of the handle that heard.
    pub(crate) fn conversation(session: &str) -> String {
        ["conversation/", session].concat()
    }

    /// The counts of a turn, and those of its session.
    pub(crate) fn breakers(turn: &str, session: &str) -> [String; 2] {
        [format!("breaker/{}/{session}", Digest::of_fields([turn])), format!("breaker//{session}")]
    }

    pub(crate) fn name(name: &str, session: &str) -> String {
        format!("name/{}", Digest::of_fields([name, session]))
    }

    /// It exists once a turn with a host's id has been opened.
    pub(crate) fn turn(turn: &str, session: &str) -> String {
        format!("turn/{}/{session}", Digest::of_fields([turn]))
    }

    pub(crate) fn call(id: Digest) -> String {
        ["call/", &id.to_string()].concat()
    }

    pub(crate) fn claim(key: &str, session: &str) -> String {
        format!("claim/{}", Digest::of_fields([key, session]))
    }

    pub(crate) fn gate(id: GateId) -> String {
        format!("gate/{id}")
    }

    pub(crate) fn denial(digest: Digest, session: &str) -> String {
        ["denial/", &digest.to_string(), "/", session].concat()
    }

    pub(crate) fn rule(id: Digest, session: Option<&str>) -> String {
        format!("rule/{id}/{}", session.unwrap_or(""))
    }

    /// When the rule with this key last helped a call start. The rule's own row has to keep still, since
    /// starts expect it.
    pub(crate) fn last_use(rule: &str) -> String {
        ["used/", rule].concat()
    }

    pub(crate) fn budget(charge: &Charge, session: &str) -> String {
        format!(
            "budget/{}/{}",
            charge.account(),
            if charge.is_per_session() { session } else { "" }
        )
    }

    /// For the key of a rule, of its last use or of a budget.
    pub(crate) fn is_for_whole_scope(key: &str) -> bool {
        key.trim_start_matches("used/").splitn(3, '/').nth(2) == Some("")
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
    pub(crate) const UNUSED_ROOTS: &str = "unused_roots";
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
pub struct SessionInfo {
    pub(super) row: StoredSession,
}

/// Every change of a call's state is a compare-and-set on this row, which is why it runs at most once.
#[derive(Default, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum CallState {
    /// The same as no row, but with a version that a late write does not expect.
    #[default]
    Unstarted,
    Gated(GateId),
    /// The same, for a gate with approvers or budgets. A release that knows nothing of those cannot
    /// decode this, and so cannot start the call, whatever the store.
    GatedOnTerms(GateId),
    Started(StartedCall),
    Finished(#[serde(with = "OutcomeName")] Outcome),
}

/// A call that started, and whose outcome nobody has reported. It may or may not have taken effect.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct StartedCall {
    pub(crate) id: Digest,
    pub(crate) version: i64,
    pub(crate) owner: Owner,
    pub(crate) call: Arc<RecordedCall>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) spent: Vec<Spent>,
}

/// The latest start under one key by an attempt. It is in force while its row and the call's have one
/// version, and once that call has finished.
#[derive(Deserialize, Serialize)]
pub(super) struct Claim {
    pub(super) call: Digest,
    pub(super) attempt: Digest,
}

/// What a start took from the budget with this key.
pub(super) type Spent = (String, Part);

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
    pub(super) saved_at: Option<Time>,
    pub(super) expires_at: Option<Time>,
    #[serde(default)]
    pub(super) is_exact: bool,
    pub(super) arguments: Option<ShownArguments>,
    #[serde(skip)]
    pub(super) last_used_at: Option<Time>,
}

/// An open gate as its reader last saw it.
pub(crate) type Known<'a> = Option<&'a Arc<GateFacts>>;

/// What one read found.
#[derive(Default)]
pub(crate) struct Rows(pub(super) Vec<Row>);

impl Rows {
    pub(super) fn get(&self, key: &str) -> Option<&Row> {
        self.0.iter().find(|row| row.key == key)
    }

    pub(crate) fn version(&self, key: &str) -> Option<i64> {
        self.get(key).map(|row| row.version)
    }

    pub(super) fn versioned(&self, key: String) -> Version {
        let version = self.version(&key);
        (key, version)
    }

    pub(crate) fn value<T: DeserializeOwned>(&self, key: &str) -> StoreResult<Option<T>> {
        self.get(key).map(|row| decode(&row.bytes)).transpose()
    }

    /// Most open gates' rows never change, so one that is `known` need not be decoded.
    pub(super) fn gate(&self, id: GateId, known: Known<'_>) -> StoreResult<Option<StoredGate>> {
        let key = key::gate(id);
        let is_open = self.get(&key).is_some_and(|row| row.shelf == shelf::OPEN_GATES);
        let known = known.filter(|known| is_open && known.id == id && !known.can_change());
        known.map_or_else(|| self.value(&key), |known| Ok(Some(StoredGate::Open(known.clone()))))
    }
}

impl CallState {
    pub(super) fn at(gate: &GateFacts) -> Self {
        let has_terms = gate.is_for_people() || !gate.terms.charges().is_empty();
        if has_terms { Self::GatedOnTerms(gate.id) } else { Self::Gated(gate.id) }
    }

    pub(super) fn spent(&self) -> &[Spent] {
        if let Self::Started(call) = self { &call.spent } else { &[] }
    }

    /// The gate that it waits on, or that let it start.
    pub(super) fn gate(&self) -> Option<GateId> {
        match self {
            Self::Gated(gate) | Self::GatedOnTerms(gate) => Some(*gate),
            Self::Started(started) => started.call.gate(),
            Self::Unstarted | Self::Finished(_) => None,
        }
    }

    pub(super) fn started(self) -> Option<StartedCall> {
        if let Self::Started(call) = self { Some(call) } else { None }
    }
}

impl PastCall {
    getters! {
        /// Its key in its session.
        key -> &str = &key;

        /// What the call was last told. While it waits for a person, that is
        /// [`ApprovalRequired`](Decision::ApprovalRequired).
        decision -> Decision = decision;

        /// When that was.
        time -> SystemTime = at.into();

        /// Its start, for [`Scope::finish`](crate::Scope::finish), while nobody has reported its outcome.
        started -> Option<&StartedCall> = started.as_ref();
    }
}

impl SessionInfo {
    getters! {
        /// Its id.
        id -> &str = &row.owner.session;

        /// The host's label for it.
        label -> Option<&str> = row.owner.label.as_deref();

        /// Its folder.
        workspace_root -> Option<&str> = row.workspace_root.as_deref();

        /// The configuration that it last ran under.
        manifest -> &Manifest = &row.manifest;

        /// Whether it has closed, and so cannot be restored.
        is_closed -> bool = row.is_closed;
    }
}

impl StartedCall {
    getters! {
        /// The id of its session.
        session -> &str = &owner.session;

        /// The call.
        call -> &RecordedCall = &call;
    }
}

impl ListedRule {
    getters! {
        /// The rule.
        rule -> &SavedRule = &rule;

        /// The one session that it holds in, or `None` if it holds in the whole scope.
        session -> Option<&str> = session.as_deref();

        /// Who saved it.
        approver -> Option<&str> = approver.as_deref();

        /// Whether it holds only for the [exact arguments](crate::Answer::for_exact_arguments) of one call.
        is_exact -> bool = is_exact;

        /// Those of them that the host lets be shown.
        arguments -> Option<&ShownArguments> = arguments.as_ref();
    }

    /// When it was saved, unless that was into a store of format 1.
    pub fn saved_at(&self) -> Option<SystemTime> {
        self.saved_at.map(Into::into)
    }

    /// When it stops holding, if ever.
    pub fn expires_at(&self) -> Option<SystemTime> {
        self.expires_at.map(Into::into)
    }

    /// When a call last started that it had met a requirement of.
    pub fn last_used_at(&self) -> Option<SystemTime> {
        self.last_used_at.map(Into::into)
    }

    pub(super) fn holds(&self, now: Time) -> bool {
        self.expires_at.is_none_or(|end| now < end)
    }

    pub(super) fn key(&self) -> String {
        key::rule(self.rule.id(), self.session())
    }
}
