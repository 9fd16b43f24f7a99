//! One atomic batch, and the parts from which the ledger's writes are put together.
//!
//! Invariant: a request gets into a batch unmasked only as the row of an open gate.

use std::sync::Arc;

use harness_gate::{Digest, Request};
use serde::Serialize;
use uuid::Uuid;

use super::handle::Ledger;
use super::rows::{ListedRule, PastCall, Rows, key, shelf};
use crate::model::answer::{Answer, Choice, Ending};
use crate::model::breaker::{BreakerCounter, Counts, PermissionReviewLimits, Tally};
use crate::model::call::CallFacts;
use crate::model::gate::{Denial, EndedGate, GateFacts, GateId, Owner, StoredGate};
use crate::model::record::{Body, Decision, Event, RecordedCall, Ruling};
use crate::model::{mask::Mask, store_error::StoreError, time::Time};
use crate::store::interface::{Batch, Entry, Row, Tags};

#[must_use]
pub(crate) struct Change {
    pub(super) batch: Batch,
    pub(super) owner: Option<Owner>,
    pub(super) now: Time,
    /// Random, so that a writer who never heard back can tell whether its write arrived.
    pub(crate) version: i64,
    /// That of its latest record which is a decision.
    pub(super) decision: Option<Decision>,
    /// The breakers that it trips, by their keys.
    pub(crate) trips: Vec<(String, Option<BreakerCounter>)>,
    mask: Mask,
}

pub(crate) fn random() -> i64 {
    let (high, low) = Uuid::new_v4().as_u64_pair();
    (high ^ low).cast_signed()
}

impl Change {
    pub(super) fn new(ledger: &Ledger, scope: &str, owner: Option<&Owner>) -> Self {
        let batch = Batch { scope: scope.to_owned(), ..Batch::default() };
        let (owner, now, mask) = (owner.cloned(), ledger.now(), ledger.mask.clone());
        Self { batch, owner, now, version: random(), decision: None, trips: Vec::new(), mask }
    }

    /// Holds only while the row is as it was read.
    pub(super) fn expect(&mut self, key: String, read: &Rows) {
        let version = read.version(&key);
        self.batch.expects.push((key, version));
    }

    pub(super) fn put(&mut self, key: String, shelf: &str, value: &impl Serialize) {
        let (session, version) = (self.session(), self.version);
        let (shelf, bytes) = (shelf.to_owned(), json(value));
        self.batch.puts.push(Row { key, session, shelf, version, bytes });
    }

    pub(super) fn record(&mut self, call: Option<RecordedCall>, event: Event) {
        let (decision, decider) = event.decision().unzip();
        let tags = Tags {
            session: self.session(),
            label: self.owner.as_ref().and_then(|owner| owner.label.as_deref()).map(str::to_owned),
            decision: decision.map(|decision| decision.to_string()),
            decider: decider.map(|decider| decider.to_string()),
            approver: event.approver().map(str::to_owned),
        };
        self.decision = decision.or(self.decision);
        let bytes = json(&Body { call, event });
        self.batch.entries.push(Entry { time: self.now.0, tags, bytes });
    }

    /// The request as it may last.
    pub(super) fn masked(&self, request: &Request) -> Request {
        self.mask.request(request).unwrap_or_else(|| request.clone())
    }

    fn masked_at(&self, gate: &GateFacts) -> Request {
        gate.masked.clone().unwrap_or_else(|| self.masked(&gate.request))
    }

    pub(super) fn recorded_at(&self, gate: &GateFacts) -> RecordedCall {
        RecordedCall::new(&gate.site, &self.masked_at(gate), Some(gate.id))
    }

    pub(super) fn record_for_gate(&mut self, gate: &GateFacts, event: Event) {
        self.record(Some(self.recorded_at(gate)), event);
    }

    /// Records a decision that no gate made, and gives the call as it was recorded.
    pub(super) fn record_ruling(&mut self, call: &CallFacts, ruling: Ruling) -> RecordedCall {
        let request = self.masked(&call.request);
        let recorded = RecordedCall::new(&call.site, &request, None);
        self.record(Some(recorded.clone()), Event::CallDecided { request, ruling });
        recorded
    }

    pub(super) fn record_opening(&mut self, gate: &GateFacts) {
        let (request, unmet) = (self.masked_at(gate), gate.unmet.clone());
        let deadline_unix_milli = gate.deadline.map(|deadline| deadline.0);
        self.record_for_gate(gate, Event::GateOpened { request, unmet, deadline_unix_milli });
    }

    /// Ends a gate, with all that its answer saves. If `is_claimed`, its call starts in this batch.
    pub(super) fn end_gate(&mut self, gate: &GateFacts, ending: &Ending, is_claimed: bool) {
        let awaits_call = matches!(ending, Ending::Answered(_) | Ending::ApprovedByReview);
        let facts = GateFacts { request: self.masked_at(gate), masked: None, ..gate.clone() };
        let call = RecordedCall::new(&facts.site, &facts.request, Some(facts.id));
        let (facts, is_spent) = (Arc::new(facts), is_claimed || !awaits_call);
        self.put_ended(EndedGate { facts, ending: ending.clone(), at: self.now, is_spent });
        self.record(Some(call), Event::GateEnded { ending: ending.clone() });
        if let Ending::Answered(answer) = ending {
            self.remember(gate, answer);
        }
    }

    pub(super) fn put_open(&mut self, gate: &Arc<GateFacts>) {
        self.put(key::gate(gate.id), shelf::OPEN_GATES, &StoredGate::Open(gate.clone()));
    }

    pub(super) fn put_ended(&mut self, gate: EndedGate) {
        let shelf = if gate.is_spent { shelf::UNLISTED } else { shelf::ANSWERED_GATES };
        self.put(key::gate(gate.facts.id), shelf, &StoredGate::Ended(gate));
    }

    pub(super) fn spend(&mut self, gate: &EndedGate) {
        if !gate.is_spent {
            self.put_ended(EndedGate { is_spent: true, ..gate.clone() });
        }
    }

    /// Puts a refusal in the place of an approval that got to the store first, and is not used yet.
    pub(super) fn take_back(&mut self, approved: &EndedGate, refusal: &Ending) {
        let gate = &approved.facts;
        let ruling = refusal.denial().map_or(Ruling::TimedOut, |_| Ruling::DeniedBefore(gate.id));
        self.put_ended(EndedGate { ending: refusal.clone(), is_spent: true, ..approved.clone() });
        self.record_for_gate(gate, Event::CallDecided { request: self.masked_at(gate), ruling });
    }

    pub(super) fn put_denial(&mut self, call: Digest, gate: GateId, answer: &Answer) {
        let denial = Denial { gate, answer: answer.clone() };
        self.put(key::denial(call, self.session_id()), shelf::DENIALS, &denial);
    }

    /// Wakes all who watch the session's gates, and fences those who have counted them.
    pub(super) fn send_mail(&mut self) {
        self.put(key::mail(self.session_id()), shelf::UNLISTED, &());
    }

    /// Points the call's names at it.
    pub(super) fn index(&mut self, call: &CallFacts, decision: Decision) {
        for name in &call.names {
            let (id, key, at) = (call.id, call.site.key.clone(), self.now);
            let past = PastCall { id, key, decision, at, started: None };
            self.put(key::name(name, self.session_id()), shelf::UNLISTED, &past);
        }
    }

    /// Counts in the breakers of a turn and its session, whose `keys` were `read`.
    pub(super) fn count(
        &mut self,
        (keys, read): ([String; 2], &Rows),
        tallies: &[Tally],
        request: &Request,
        limits: PermissionReviewLimits,
    ) -> Result<(), StoreError> {
        for (key, limits) in keys.into_iter().zip([limits.turn, limits.session]) {
            let before: Counts = read.value(&key)?.unwrap_or_default();
            let mut counts = before.clone();
            tallies.iter().for_each(|tally| counts.count(*tally, request, limits));
            if counts != before {
                self.trips.extend(counts.tripped.map(|counter| (key.clone(), Some(counter))));
                self.expect(key.clone(), read);
                self.put(key, shelf::UNLISTED, &counts);
            }
        }
        Ok(())
    }

    fn remember(&mut self, gate: &GateFacts, answer: &Answer) {
        let session = match answer.choice() {
            Choice::ApproveOnce => return,
            Choice::ApproveForSession => Some(&gate.owner.session),
            Choice::ApproveAlways => None,
            Choice::Deny => return self.put_denial(gate.site.digest, gate.id, answer),
        };
        self.put(key::rules_mail(), shelf::UNLISTED, &());
        for rule in gate.unmet.savable() {
            let approver = answer.approver().map(str::to_owned);
            let listed = ListedRule { rule: rule.clone(), session: session.cloned(), approver };
            self.batch.puts.push(Row {
                key: key::rule(rule.id(), listed.session()),
                // A rule for the whole scope outlives the session that saved it.
                session: listed.session().map(str::to_owned),
                shelf: shelf::RULES.to_owned(),
                version: self.version,
                bytes: json(&listed),
            });
        }
    }

    fn session_id(&self) -> &str {
        self.owner.as_ref().map_or("", |owner| &owner.session)
    }

    fn session(&self) -> Option<String> {
        self.owner.as_ref().map(|owner| (*owner.session).to_owned())
    }
}

/// These types cannot fail to encode. If one did, it would be read back as corrupt.
fn json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).unwrap_or_default()
}
