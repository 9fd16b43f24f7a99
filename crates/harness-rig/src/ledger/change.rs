//! One atomic batch, and the parts from which the ledger's writes are put together.
//!
//! Invariant: a request gets into a batch unmasked only as the row of an open gate.

use std::{hash::BuildHasher, hash::RandomState, iter::zip, sync::Arc};

use harness_gate::{CallTerms, Request};
use serde::Serialize;

use super::codec::{encode, encode_packed};
use super::{handle::Ledger, rows::ListedRule, rows::PastCall, rows::Rows, rows::key, rows::shelf};
use crate::model::*;
use crate::store::{Batch, Entry, Row, Tags};

#[must_use]
pub(crate) struct Change<'a> {
    pub(super) batch: Batch,
    pub(super) owner: Option<&'a Owner>,
    pub(super) now: Time,
    /// Random, so that a writer who never heard back can tell whether its write arrived.
    pub(crate) version: i64,
    /// That of its latest record which is a decision.
    pub(super) decision: Option<Decision>,
    /// The breakers that it trips, by their keys.
    pub(crate) trips: Vec<(String, BreakerCounter)>,
    ledger: &'a Ledger,
}

/// Each `RandomState` has keys of its own, and takes no system call to make.
pub(crate) fn random() -> i64 {
    RandomState::new().hash_one(()).cast_signed()
}

impl<'a> Change<'a> {
    pub(super) fn new(ledger: &'a Ledger, scope: &str, owner: Option<&'a Owner>) -> Self {
        let batch = Batch { scope: scope.to_owned(), ..Batch::default() };
        let (now, version) = (ledger.now(), random());
        Self { batch, owner, now, version, decision: None, trips: Vec::new(), ledger }
    }

    /// Holds only while the row is as it was read.
    pub(super) fn expect(&mut self, key: String, read: &Rows) {
        self.batch.expects.push(read.versioned(key));
    }

    pub(super) fn put(&mut self, key: String, shelf: &str, value: &impl Serialize) {
        self.put_bytes(key, shelf, encode(value));
    }

    fn put_bytes(&mut self, key: String, shelf: &str, bytes: Vec<u8>) {
        let (session, shelf) = (self.owner.map(|it| it.session.to_string()), shelf.to_owned());
        self.batch.puts.push(Row { key, session, shelf, version: self.version, bytes });
    }

    /// For a row that outlives its writer's session if its key names none.
    pub(super) fn put_by_key(&mut self, key: String, value: &impl Serialize) {
        self.put_on(key, shelf::UNLISTED, value);
    }

    fn put_on(&mut self, key: String, shelf: &str, value: &impl Serialize) {
        let outlives = key::is_for_whole_scope(&key);
        self.put(key, shelf, value);
        self.batch.puts.last_mut().map(|row| row.session.take_if(|_| outlives));
    }

    pub(super) fn record(&mut self, call: Option<Arc<RecordedCall>>, event: Event) {
        self.record_with(call, event, &CallTerms::default());
    }

    /// For the record that has the call's request. The terms are masked already.
    pub(super) fn record_with(
        &mut self,
        call: Option<Arc<RecordedCall>>,
        event: Event,
        terms: &CallTerms,
    ) {
        let (decision, decider) = event.decision().unzip();
        let tags = Tags {
            session: self.owner.map(|owner| owner.session.to_string()),
            label: self.owner.and_then(|owner| owner.label.as_deref()).map(str::to_owned),
            decision: decision.map(|decision| decision.to_string()),
            decider: decider.map(|decider| decider.to_string()),
            approver: event.approver().map(str::to_owned),
        };
        self.decision = decision.or(self.decision);
        let (arguments, shadow_rules) = (terms.shown().cloned(), terms.shadows().to_vec());
        let body = Body { call, event, arguments, shadow_rules };
        let bytes = match &body.event {
            Event::CallDecided { request, .. } | Event::GateOpened { request, .. } => {
                encode_packed(&body, request.command())
            }
            _ => encode(&body),
        };
        self.batch.entries.push(Entry { time: self.now.0, tags, bytes });
    }

    /// The request as it may last.
    pub(super) fn masked(&self, request: &Request) -> Request {
        self.ledger.mask.request(request).unwrap_or_else(|| request.clone())
    }

    pub(super) fn masked_terms(&self, terms: &CallTerms) -> CallTerms {
        self.ledger.mask.terms(terms).unwrap_or_else(|| terms.clone())
    }

    /// The gate as it may last.
    pub(super) fn masked_gate(&self, gate: &GateFacts) -> GateFacts {
        let request = gate.masked.clone().unwrap_or_else(|| self.masked(&gate.request));
        let terms = gate.masked_terms.clone().unwrap_or_else(|| self.masked_terms(&gate.terms));
        GateFacts {
            request,
            terms,
            masked: None,
            masked_terms: None,
            in_review_until: None,
            ..gate.clone()
        }
    }

    /// Records a decision that no gate made, and gives the call as it was recorded.
    pub(super) fn record_ruling(&mut self, call: &CallFacts, ruling: Ruling) -> Arc<RecordedCall> {
        let request = self.masked(&call.request);
        let recorded = RecordedCall::new(&call.site, &request, None);
        let (event, terms) =
            (Event::CallDecided { request, ruling }, self.masked_terms(&call.terms));
        self.record_with(Some(recorded.clone()), event, &terms);
        recorded
    }

    /// Ends a gate, with all that its answer saves. If `is_claimed`, its call starts in this batch.
    pub(super) fn end_gate(&mut self, gate: &GateFacts, ending: &Ending, is_claimed: bool) {
        let awaits_call = matches!(ending, Ending::Answered(_) | Ending::ApprovedByReview);
        let (facts, is_spent) = (Arc::new(self.masked_gate(gate)), is_claimed || !awaits_call);
        let ended = EndedGate { facts, ending: ending.clone(), at: self.now, is_spent };
        self.put_ended(&ended, is_spent);
        // The record has only the arguments that are shown, and a person may have given others.
        let bare = ending.change().map(|it| Ending::Answered(it.as_bare(it.choice())));
        let event = Event::GateEnded { ending: bare.unwrap_or(ended.ending) };
        self.record(Some(RecordedCall::at(&ended.facts)), event);
        if let Ending::Answered(answer) = ending {
            self.remember(&ended.facts, answer);
        }
    }

    pub(super) fn put_open(&mut self, gate: GateFacts) {
        self.put_gate(shelf::OPEN_GATES, &StoredGate::Open(gate.into()));
    }

    fn put_gate(&mut self, shelf: &str, gate: &StoredGate) {
        let GateFacts { id, request, .. } = &**gate.facts();
        self.put_bytes(key::gate(*id), shelf, encode_packed(gate, request.command()));
    }

    pub(super) fn put_ended(&mut self, gate: &EndedGate, is_spent: bool) {
        let shelf = if is_spent { shelf::UNLISTED } else { shelf::ANSWERED_GATES };
        self.put_gate(shelf, &StoredGate::Ended(EndedGate { is_spent, ..gate.clone() }));
    }

    /// Stores a refusal of a gate that has ended without it. It takes back an unused approval.
    pub(super) fn overrule(
        &mut self,
        call: &CallFacts,
        gate: GateId,
        refusal: &Ending,
        latest: Option<&EndedGate>,
    ) {
        let first = latest.filter(|latest| latest.facts.id == gate);
        if let Some(approved) = first.filter(|first| first.is_unused_approval()) {
            let ruling = refusal.denial().map_or(Ruling::TimedOut, |_| Ruling::DeniedBefore(gate));
            self.put_ended(&EndedGate { ending: refusal.clone(), ..approved.clone() }, true);
            self.record_ruling(call, ruling);
        }
        // Even if the gate ended as denied: that may have been an earlier denial, since lifted.
        refusal.denial().inspect(|answer| self.put_denial(&call.site, gate, answer));
    }

    fn put_denial(&mut self, call: &CallSite, gate: GateId, answer: &Answer) {
        let denial = Denial { gate, answer: answer.clone() };
        self.put(key::denial(call.digest, self.session_id()), shelf::DENIALS, &denial);
    }

    /// Wakes all who watch the session's gates, and fences those who have counted them.
    pub(super) fn send_mail(&mut self) {
        self.put(key::mail(self.session_id()), shelf::UNLISTED, &());
        self.put(key::gates(), shelf::UNLISTED, &());
    }

    /// Points the call's names at it, if this change decides it.
    pub(super) fn index(&mut self, call: &CallFacts) {
        let Some(decision) = self.decision else { return };
        for name in &call.names {
            let (id, key, at) = (call.id, call.site.key.clone(), self.now);
            let past = PastCall { id, key, decision, at, started: None };
            self.put(key::name(name, self.session_id()), shelf::UNLISTED, &past);
        }
    }

    /// Counts in the breakers of a call's turn and session, as they were `read`.
    pub(super) fn count(&mut self, read: &Rows, call: &CallFacts, all: &[Tally]) -> StoreResult {
        let limits = [self.ledger.limits.turn, self.ledger.limits.session];
        for (key, limits) in zip(key::breakers(&call.site.turn, self.session_id()), limits) {
            let before: Counts = read.value(&key)?.unwrap_or_default();
            let mut counts = before.clone();
            all.iter().for_each(|tally| counts.count(*tally, &call.request, limits));
            if counts != before {
                self.trips.extend(counts.tripped.map(|counter| (key.clone(), counter)));
                self.expect(key.clone(), read);
                self.put(key, shelf::UNLISTED, &counts);
            }
        }
        Ok(())
    }

    fn remember(&mut self, gate: &GateFacts, answer: &Answer) {
        let session = match answer.choice() {
            Choice::ApproveOnce | Choice::ApproveWithChanges => return,
            Choice::ApproveForSession => Some(&gate.owner.session),
            Choice::ApproveAlways => None,
            Choice::Deny => return self.put_denial(&gate.site, gate.id, answer),
        };
        self.put(key::mail(""), shelf::UNLISTED, &());
        for rule in gate.savable_by(answer) {
            let is_exact = !gate.unmet.savable().contains(&rule);
            let listed = ListedRule {
                rule,
                session: session.cloned(),
                approver: answer.approver().map(str::to_owned),
                saved_at: Some(self.now),
                expires_at: answer
                    .lasts()
                    .into_iter()
                    .chain(gate.rules_last)
                    .min()
                    .map(|lasts| self.now.plus(lasts)),
                is_exact,
                arguments: gate.terms.shown().filter(|_| is_exact).cloned(),
                last_used_at: None,
            };
            self.put_on(listed.key(), shelf::RULES, &listed);
        }
    }

    fn session_id(&self) -> &str {
        self.owner.map_or("", |owner| &owner.session)
    }
}
