//! One tenant's part of a store.
//!
//! Invariant: nothing here reads or writes outside its scope, or needs to hold a session.

use std::sync::Arc;

use harness_hook::Outcome;

use super::{CallState, Change, EndedGate, StoredGate, key, shelf};
use crate::gate::Facts;
use crate::store::StoreError;
use crate::support::is_name;
use crate::{
    Answer, AnswerError, AuditQuery, Ending, Event, Gate, GateId, Ledger, ListedRule, Record,
    SessionInfo, StartedCall,
};

/// The gates, saved rules and record of one scope, from any process. It is cheap to clone.
///
/// Every method fails if the store does.
#[derive(Clone, Debug)]
pub struct Scope {
    pub(super) ledger: Ledger,
    pub(super) name: Arc<str>,
}

impl Scope {
    /// The scope's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The gates of all its sessions that can be answered now, oldest first.
    pub async fn open_gates(&self) -> Result<Vec<Gate>, StoreError> {
        let now = self.ledger.now();
        let mut gates = Vec::new();
        for stored in self.values(shelf::OPEN_GATES, None).await? {
            match stored {
                StoredGate::Open(facts) if !facts.is_overdue(now) => {
                    gates.push(Gate::as_stored(facts))
                }
                _ => {}
            }
        }
        gates.sort_by_key(|gate| gate.facts.opened_at);
        Ok(gates)
    }

    /// The gates that have their answer, and whose calls have not come back for it, oldest first.
    pub async fn answered_gates(&self) -> Result<Vec<(Gate, Ending)>, StoreError> {
        let mut gates = self.uncollected(None).await?;
        gates.sort_by_key(|gate| gate.at);
        Ok(gates.into_iter().map(|gate| (Gate::as_stored(gate.facts), gate.ending)).collect())
    }

    /// Answers a gate. Once this succeeds the answer is durable, and the gate's session notices it.
    ///
    /// # Errors
    ///
    /// If the gate is not in this scope, has ended, or does not offer the answer.
    pub async fn respond(
        &self,
        gate: GateId,
        answer: impl Into<Answer>,
    ) -> Result<(), AnswerError> {
        self.respond_within(None, gate, answer.into()).await
    }

    /// The rules that people have saved, for the scope or for one of its sessions.
    pub async fn rules(&self) -> Result<Vec<ListedRule>, StoreError> {
        self.values(shelf::RULES, None).await
    }

    /// Removes a saved rule, and says whether it was there. Every session stops using it at once.
    pub async fn remove_rule(&self, listed: &ListedRule) -> Result<bool, StoreError> {
        let key = key::rule(listed.rule.id(), listed.session());
        let Some(row) = self.row(key.clone()).await? else { return Ok(false) };
        let change = Change::new(&self.name, None, self.ledger.now())
            .expect(key.clone(), Some(row.version))
            .delete([key])
            .record(None, Event::RuleRemoved { rule: listed.rule.clone() });
        self.commit(change).await.map(|()| true)
    }

    /// The session with this id, if there is one.
    pub async fn session(&self, id: &str) -> Result<Option<SessionInfo>, StoreError> {
        if !is_name(id) {
            return Ok(None);
        }
        self.row(key::session(id)).await?.map(|row| row.value().map(SessionInfo)).transpose()
    }

    /// The calls whose outcome is unknown, of one session or of all. None of them will run again.
    pub async fn started_calls(
        &self,
        session: Option<&str>,
    ) -> Result<Vec<StartedCall>, StoreError> {
        if !session.is_none_or(is_name) {
            return Ok(Vec::new());
        }
        let states = self.values(shelf::STARTED_CALLS, session).await?.into_iter();
        let started = |state| if let CallState::Started(call) = state { Some(call) } else { None };
        Ok(states.filter_map(started).collect())
    }

    /// Records how a started call went, even if its session has closed or changed hands. Says
    /// whether this was the first report; a later one changes nothing.
    pub async fn finish(&self, call: &StartedCall, outcome: Outcome) -> Result<bool, StoreError> {
        match self.commit(self.change(&call.owner).finish_call(call, outcome)).await {
            Err(error) if error.is_conflict() => Ok(false),
            result => result.map(|()| true),
        }
    }

    /// One page of the scope's record, oldest first.
    pub async fn audit(&self, query: &AuditQuery) -> Result<Vec<Record>, StoreError> {
        self.ledger.records(Some(&self.name), query).await
    }

    pub(crate) async fn respond_within(
        &self,
        session: Option<&str>,
        id: GateId,
        answer: Answer,
    ) -> Result<(), AnswerError> {
        let facts = self.answerable(session, id).await?;
        answer.check(&facts)?;
        let ended = EndedGate::new(facts, Ending::Answered(answer), self.ledger.now());
        let owner = &ended.facts.owner;
        match self.commit(self.change(owner).end_gate(&ended).notify_holder(&owner.session)).await {
            Err(error) if error.is_conflict() => {
                self.answerable(session, id).await.and(Err(error.into()))
            }
            result => Ok(result?),
        }
    }

    async fn answerable(
        &self,
        session: Option<&str>,
        id: GateId,
    ) -> Result<Arc<Facts>, AnswerError> {
        let (facts, ending) = match self.gate(id).await?.ok_or(AnswerError::NotFound)? {
            StoredGate::Open(facts) => (facts, None),
            StoredGate::Ended(gate) => (gate.facts, Some(gate.ending)),
        };
        if facts.headless || session.is_some_and(|session| *session != *facts.owner.session) {
            return Err(AnswerError::NotFound);
        }
        let ending = ending.or(facts.is_overdue(self.ledger.now()).then_some(Ending::TimedOut));
        ending.map_or(Ok(facts), |ending| Err(AnswerError::Ended(ending)))
    }
}
