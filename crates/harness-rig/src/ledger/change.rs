//! Turns each step in the life of a session, gate or call into one atomic batch.

use std::sync::Arc;

use harness_gate::Digest;
use harness_hook::Outcome;
use serde::Serialize;
use uuid::Uuid;

use super::record::Body;
use super::{CallState, Denial, EndedGate, Owner, StoredGate, StoredSession, key, shelf};
use crate::call::CallSite;
use crate::gate::Facts;
use crate::store::{Batch, Entry, Row, Tags};
use crate::support::Time;
use crate::{Answer, Choice, Ending, Event, GateId, ListedRule, RecordedCall, Ruling, StartedCall};

#[must_use]
pub(crate) struct Change {
    pub(super) batch: Batch,
    pub(super) owner: Option<Owner>,
    now: Time,
    /// Random, so that a writer who never heard back can tell whether its write arrived.
    version: i64,
}

impl Change {
    pub(super) fn new(scope: &str, owner: Option<&Owner>, now: Time) -> Self {
        let batch = Batch { scope: scope.to_owned(), ..Batch::default() };
        Self { batch, owner: owner.cloned(), now, version: GateId(Uuid::new_v4()).version() }
    }

    pub(crate) fn version(&self) -> i64 {
        self.version
    }

    pub(crate) fn expect(mut self, key: String, version: Option<i64>) -> Self {
        self.batch.expects.push((key, version));
        self
    }

    pub(crate) fn delete(mut self, keys: impl IntoIterator<Item = String>) -> Self {
        self.batch.deletes.extend(keys);
        self
    }

    pub(crate) fn record(mut self, call: Option<RecordedCall>, event: Event) -> Self {
        let decision = event.decision();
        let tags = Tags {
            session: self.session(),
            label: self.owner.as_ref().and_then(|owner| owner.label.as_deref()).map(str::to_owned),
            decision: decision.map(|(decision, _)| decision.to_string()),
            decider: decision.map(|(_, decider)| decider.to_string()),
            approver: event.approver().map(str::to_owned),
        };
        self.batch.entries.push(Entry {
            time: self.now.0,
            tags,
            bytes: json(&Body { call, event }),
        });
        self
    }

    pub(crate) fn record_for_gate(self, gate: &Facts, event: Event) -> Self {
        self.record(Some(RecordedCall::new(&gate.site, &gate.request, Some(gate.id))), event)
    }

    /// Writes the session's row, whose new version fences off every earlier holder.
    pub(crate) fn put_session(self, session: &StoredSession) -> Self {
        let shelf = if session.is_closed { shelf::CLOSED_SESSIONS } else { shelf::SESSIONS };
        self.put(key::session(&session.owner.session), shelf, session)
    }

    /// Holds only if the turn has never been opened.
    pub(crate) fn first_opening(self, turn: &str, session: &str) -> Self {
        let key = key::turn(turn, session);
        self.expect(key.clone(), None).put(key, shelf::UNLISTED, &())
    }

    /// Holds only if the call is still as it was read: unknown, or waiting on `gate`, which is spent.
    pub(crate) fn take_call(self, call: Digest, gate: Option<&EndedGate>) -> Self {
        let change = self.expect(key::call(call), gate.map(|gate| gate.facts.id.version()));
        match gate {
            Some(gate) if !gate.is_spent => change.spend(gate.clone()),
            _ => change,
        }
    }

    pub(crate) fn spend(self, gate: EndedGate) -> Self {
        self.put_ended(EndedGate { is_spent: true, ..gate })
    }

    /// Holds only if no person has denied the same call.
    pub(crate) fn unless_denied(self, call: &CallSite, owner: &Owner) -> Self {
        self.expect(key::denial(call.digest, &owner.session), None)
    }

    pub(crate) fn open_gate(mut self, gate: &Arc<Facts>) -> Self {
        self.version = gate.id.version();
        let shelf = if gate.headless { shelf::HEADLESS_GATES } else { shelf::OPEN_GATES };
        let event = Event::GateOpened {
            request: gate.request.clone(),
            unmet: gate.unmet.clone(),
            deadline_unix_milli: gate.deadline.map(|deadline| deadline.0),
        };
        self.unless_denied(&gate.site, &gate.owner)
            .put(key::call(gate.call_id()), shelf::UNLISTED, &CallState::Gated(gate.id))
            .put(key::gate(gate.id), shelf, &StoredGate::Open(gate.clone()))
            .record_for_gate(gate, event)
    }

    /// The one compare-and-set that ends a gate, with all that its answer saves.
    pub(crate) fn end_gate(self, gate: &EndedGate) -> Self {
        let EndedGate { facts, ending, .. } = gate;
        let change = self
            .expect(key::gate(facts.id), Some(facts.id.version()))
            .put_ended(gate.clone())
            .record_for_gate(facts, Event::GateEnded { ending: ending.clone() });
        match ending {
            Ending::Answered(answer) => change.remember(facts, answer),
            Ending::ApprovedByReview => change.unless_denied(&facts.site, &facts.owner),
            _ => change,
        }
    }

    /// Takes back an approval that reached the store ahead of a denial, unless its call has started.
    pub(crate) fn overrule(self, approved: &EndedGate, denial: &Answer) -> Self {
        let facts = &approved.facts;
        let ruling = Ruling::DeniedBefore(facts.id);
        self.take_call(facts.call_id(), Some(approved))
            .delete([key::call(facts.call_id())])
            .put_denial(facts, denial)
            .record_for_gate(facts, Event::CallDecided { request: facts.request.clone(), ruling })
    }

    /// Makes the session's holder look at its answered gates.
    pub(crate) fn notify_holder(self, session: &str) -> Self {
        self.put(key::mail(session), shelf::UNLISTED, &())
    }

    pub(crate) fn start_call(self, started: &StartedCall) -> Self {
        self.put(key::call(started.id), shelf::STARTED_CALLS, &CallState::Started(started.clone()))
            .record(Some(started.call.clone()), Event::ExecutionStarted)
    }

    pub(super) fn finish_call(self, started: &StartedCall, outcome: Outcome) -> Self {
        self.expect(key::call(started.id), Some(started.version))
            .put(key::call(started.id), shelf::UNLISTED, &CallState::Finished(outcome))
            .record(Some(started.call.clone()), Event::ExecutionFinished { outcome })
    }

    fn remember(mut self, gate: &Facts, answer: &Answer) -> Self {
        let session = match answer.choice() {
            Choice::ApproveOnce => return self,
            Choice::ApproveForSession => Some(&gate.owner.session),
            Choice::ApproveAlways => None,
            Choice::Deny => return self.put_denial(gate, answer),
        };
        for rule in gate.unmet.savable() {
            let approver = answer.approver().map(str::to_owned);
            let listed = ListedRule { rule: rule.clone(), session: session.cloned(), approver };
            self.batch.puts.push(Row {
                // A rule for the whole scope outlives the session that saved it.
                session: listed.session().map(str::to_owned),
                ..self.row(key::rule(rule.id(), listed.session()), shelf::RULES, &listed)
            });
        }
        self
    }

    fn put_denial(self, gate: &Facts, answer: &Answer) -> Self {
        let denial = Denial { gate: gate.id, answer: answer.clone() };
        self.put(key::denial(gate.site.digest, &gate.owner.session), shelf::DENIALS, &denial)
    }

    fn put_ended(self, gate: EndedGate) -> Self {
        let shelf = if gate.is_spent { shelf::UNLISTED } else { shelf::ANSWERED_GATES };
        self.put(key::gate(gate.facts.id), shelf, &StoredGate::Ended(gate))
    }

    fn put(mut self, key: String, shelf: &str, value: &impl Serialize) -> Self {
        self.batch.puts.push(self.row(key, shelf, value));
        self
    }

    fn row(&self, key: String, shelf: &str, value: &impl Serialize) -> Row {
        let (session, version) = (self.session(), self.version);
        Row { key, session, shelf: shelf.to_owned(), version, bytes: json(value) }
    }

    fn session(&self) -> Option<String> {
        self.owner.as_ref().map(|owner| (*owner.session).to_owned())
    }
}

/// These types cannot fail to encode. If one did, it would be read back as corrupt.
fn json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).unwrap_or_default()
}
