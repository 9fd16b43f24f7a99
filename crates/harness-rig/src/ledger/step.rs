//! Reads the stored part of a call's snapshot, and turns a step into a commit.
//!
//! Invariant: a commit expects every row of its step's basis to be as it was read.

use std::{borrow::Cow, collections::BTreeSet, sync::Arc, sync::atomic::Ordering::Relaxed};

use harness_gate::Charge;

use super::budget::{Charges, give_back};
use super::{
    change::Change, rows::CallState, rows::Claim, rows::Known, rows::Rows, rows::Spent,
    rows::StartedCall,
};
use super::{rows::key, rows::shelf, session::News, session::SessionLedger};
use crate::decide::{Action, Fact, Held, Progress, Reviewing, Snapshot, Stored};
use crate::model::*;
use crate::store::Version;
use crate::{decide::Action::*, model::Approval::Rules};

/// The rows behind a snapshot.
pub(crate) struct Reading {
    rows: Rows,
    state: CallState,
    charges: Charges,
    /// Whoever fetches a fact later adds its versions.
    pub(crate) versions: Vec<(Fact, Version)>,
    /// How the gate ended that the reader knew as undecided, though the call may have moved on.
    pub(crate) known_ending: Option<Ending>,
}

/// A step that is ready to commit, with the review that it records as declined, or the start.
pub(crate) struct Planned<'a> {
    pub(crate) change: Change<'a>,
    pub(crate) review: Option<Arc<Review>>,
    pub(crate) started: Option<StartedCall>,
}

impl Reading {
    /// The call's charges for which their budgets have no room.
    pub(crate) fn exceeded(&self, now: Time) -> StoreResult<Vec<&Charge>> {
        self.charges.exceeded(&self.rows, now)
    }

    pub(crate) fn version(&self, fact: Fact) -> Option<i64> {
        self.versions.iter().find(|(of, _)| *of == fact)?.1.1
    }
}

impl SessionLedger {
    /// Reads all that is stored about a call, as of one instant. `known` is its gate as last seen.
    ///
    /// If it `is_guess`, nothing is read: the session is taken to be as last seen, and the call to be new.
    pub(crate) async fn read(
        &self,
        call: &CallFacts,
        known: Known<'_>,
        is_guess: bool,
    ) -> StoreResult<(Stored, Reading, News)> {
        let id = self.id();
        let facts = [Fact::Session, Fact::Call, Fact::Denial, Fact::Conversation];
        let denial = key::denial(call.site.digest, id);
        let fixed = [key::session(id), key::call(call.id), denial, key::conversation(id)];
        let ([session, own, denial, _], known_id) = (&fixed, known.map(|gate| gate.id));
        let breakers =
            (self.has_classifiers && !is_guess).then(|| key::breakers(&call.site.turn, id));
        let breakers = breakers.map(Vec::from).unwrap_or_default();
        let (mut keys, more) = (Cow::from(&fixed), breakers.iter().cloned());
        more.chain(known_id.map(key::gate)).for_each(|key| keys.to_mut().push(key));
        Charges::of(call, None, id).keys().for_each(|key| keys.to_mut().push(key.clone()));
        let claim = call.attempt.map(|_| key::claim(&call.site.key, id));
        claim.iter().for_each(|key| keys.to_mut().push(key.clone()));
        // The call's row names its gate, and both name budgets, so all are read again together.
        let (rows, state, gate, charges, budgets, rival) = loop {
            let rows = if is_guess { Rows::default() } else { self.scope.get(&keys).await? };
            let state: CallState = rows.value(own)?.unwrap_or_default();
            let gate = state.gate().map_or(Ok(None), |id| rows.gate(id, known))?;
            let charges = Charges::of(call, gate.as_ref(), id);
            let spent = state.spent().iter().map(|(key, _)| key);
            let budgets: BTreeSet<_> = charges.keys().chain(spent).cloned().collect();
            let wanted = budgets.iter().cloned().chain(state.gate().map(key::gate));
            let claimed = claim.as_ref().map_or(Ok(None), |key| rows.value::<Claim>(key))?;
            let rival = claimed.filter(|it| it.call != call.id).map(|it| key::call(it.call));
            match Vec::from_iter(wanted.chain(rival.clone()).filter(|key| !keys.contains(key))) {
                missing if missing.is_empty() => {
                    break (rows, state, gate, charges, budgets, rival);
                }
                missing => keys.to_mut().extend(missing),
            }
        };

        let gate_of = |id: Option<GateId>| id.map_or(Ok(None), |id| rows.gate(id, known));
        let news = self.news(&rows, breakers)?;
        let known_gate = if known_id == state.gate() { gate.clone() } else { gate_of(known_id)? };
        let stored = Stored {
            stop: if is_guess { None } else { self.stop(rows.get(session))? },
            progress: progress(&state),
            rival: progress(&rival.map_or(Ok(None), |key| rows.value(&key))?.unwrap_or_default()),
            gate,
            denial: rows.value(denial)?,
            breaker_has_tripped: news.breakers.iter().any(|(_, tripped)| tripped.is_some()),
        };
        let gate_key = state.gate().map(|gate| (Fact::Gate, key::gate(gate)));
        let keys =
            facts.into_iter().zip(fixed).chain(gate_key).chain(claim.map(|key| (Fact::Call, key)));
        let keys = keys.chain(budgets.into_iter().map(|key| (Fact::Budgets, key)));
        let versioned = |(fact, key)| match fact {
            Fact::Session if is_guess => (fact, (key, Some(self.good_version.load(Relaxed)))),
            _ => (fact, rows.versioned(key)),
        };
        let versions = keys.map(versioned).collect();
        let known_ending = known_gate.and_then(|gate| Some(gate.ended()?.ending.clone()));
        Ok((stored, Reading { rows, state, charges, versions, known_ending }, news))
    }

    pub(crate) fn plan(
        &self,
        call: &CallFacts,
        (snapshot, reading): (&Snapshot, &Reading),
        (action, basis): (&Action, &[Fact]),
    ) -> StoreResult<Planned<'_>> {
        let (mut change, own) = (self.scope.change(Some(&self.owner)), key::call(call.id));
        let relied_on = reading.versions.iter().filter(|(fact, _)| basis.contains(fact));
        change.batch.expects.extend(relied_on.map(|(_, version)| version.clone()));
        let (undecided, ended) = (snapshot.undecided_gate(), snapshot.stored.ended_gate());
        let review = undecided.and_then(|it| move_gate_on(&mut change, it, &snapshot.held, action));
        let mut tallies = review.as_deref().map(Tally::of).unwrap_or_default();
        let mut started = None;
        match (action, undecided.or(ended.map(|gate| &gate.facts))) {
            (Open | End(_), Some(gate)) if snapshot.held.draft.is_some() => {
                change.put(own, shelf::UNLISTED, &CallState::at(gate));
            }
            (Start(approval, _), gate) => {
                let recorded = match (approval, gate) {
                    (Rules(by), _) => change.record_ruling(call, Ruling::Allowed(by.clone())),
                    (_, Some(gate)) => RecordedCall::at(&change.masked_gate(gate)),
                    (_, None) => return Err(StoreError::conflict()),
                };
                change.record(Some(recorded.clone()), Event::ExecutionStarted);
                let (version, owner) = (change.version, self.owner.clone());
                let by_person = gate.filter(|_| matches!(approval, Approval::User(_)));
                let spent = use_up(&mut change, reading, by_person)?;
                let state = CallState::Started(StartedCall {
                    id: call.id,
                    version,
                    owner,
                    call: recorded,
                    spent,
                });
                // First, since that row shows whether a write with no reply has arrived.
                change.put(own, shelf::STARTED_CALLS, &state);
                change.batch.puts.rotate_right(1);
                change.claim(call);
                (started, change.decision) = (state.started(), Some(Decision::Allowed));
            }
            (Action::Record(ruling), _) => _ = change.record_ruling(call, ruling.clone()),
            (Spend, _) if ended.is_some_and(|gate| gate.ending.is_approval()) => {
                tallies.push(Tally::Stale)
            }
            (Spend, _) => change.decision = Some(Decision::Denied),
            (Overrule(gate, refusal), _) => change.overrule(call, *gate, refusal, ended),
            (Withdraw, _) => withdraw(&mut change, own, &snapshot.stored, reading)?,
            _ => {}
        }
        // Whatever moves the call on uses up the answer of the gate before.
        let spends = matches!(action, Open | End(_) | Start(..) | Spend);
        ended.filter(|gate| spends && !gate.is_spent).inspect(|gate| change.put_ended(gate, true));
        if self.has_classifiers && !tallies.is_empty() {
            change.count(&reading.rows, call, &tallies)?;
        }
        change.index(call);
        let review = review.filter(|review| *review.result() != ReviewResult::Approved);
        Ok(Planned { change, review, started })
    }
}

fn progress(state: &CallState) -> Progress {
    match state {
        CallState::Unstarted | CallState::Gated(_) | CallState::GatedOnTerms(_) => {
            Progress::Unstarted
        }
        CallState::Started(_) => Progress::Started,
        CallState::Finished(outcome) => Progress::Finished(*outcome),
    }
}

/// Spends a starting call's budgets, but for those that a person approved it as being over, and notes
/// the saved rules that it used.
fn use_up(
    change: &mut Change<'_>,
    reading: &Reading,
    by_person: Known<'_>,
) -> StoreResult<Vec<Spent>> {
    let rules = reading.versions.iter().filter(|(fact, _)| *fact == Fact::SavedRules);
    for rule in BTreeSet::from_iter(rules.map(|(_, (key, _))| key)) {
        change.put_by_key(key::last_use(rule), &{ change.now });
    }
    let excused = by_person.map_or(&[][..], |gate| gate.unmet.over_budgets());
    let counts = |it: &Charge| it.refuses() || excused.iter().all(|name| **name != *it.budget());
    reading.charges.spend(change, &reading.rows, counts)
}

/// If the action concerns the gate: records what is not recorded yet of it and its review, and opens
/// or ends it. Gives the review if that is now complete.
fn move_gate_on(
    change: &mut Change<'_>,
    gate: &Arc<GateFacts>,
    held: &Held,
    action: &Action,
) -> Option<Arc<Review>> {
    let ending = match action {
        End(ending) => Some(ending),
        Start(..) => Some(&Ending::ApprovedByReview),
        Open | Report => None,
        _ => return None,
    };
    let (has_run, review) = match (&held.review, ending) {
        (Reviewing::Over, _) => (false, None),
        (Reviewing::InGrace | Reviewing::Running, _) => (true, None),
        (Reviewing::Declined(review), _) => (!review.findings().is_empty(), Some(review.clone())),
        (Reviewing::Eligible(it), Some(Ending::ApprovedByReview)) => (true, Some(it.clone())),
        (Reviewing::Eligible(it), _) => (true, Some(it.overtaken(ReviewResult::Cancelled).into())),
    };
    let masked = change.masked_gate(gate);
    let (call, GateFacts { request, unmet, deadline, terms, .. }) =
        (RecordedCall::at(&masked), masked);
    if held.draft.is_some() {
        let deadline_unix_milli = deadline.map(|it| it.0);
        let opened = Event::GateOpened { request, unmet, deadline_unix_milli };
        change.record_with(Some(call.clone()), opened, &terms);
    }
    let brought = gate.approvals.first().filter(|_| matches!(action, Open)).cloned();
    let brought = brought.map(|answer| Event::PartlyApproved { answer });
    let began = (has_run && held.draft.is_some()).then_some(Event::ReviewStarted);
    let completed = review.as_deref().map(|it| Event::ReviewCompleted { review: it.clone() });
    for event in [brought, began, completed].into_iter().flatten() {
        change.record(Some(call.clone()), event);
    }
    // Nobody has seen it or will come back for it, and the record has its request already.
    let is_passing = held.draft.is_some() && matches!(action, Start(..) | End(Ending::Unattended));
    let outline = is_passing.then(|| gate.outline()).flatten();
    ending.inspect(|it| {
        change.end_gate(outline.as_ref().unwrap_or(gate), it, matches!(action, Start(..)))
    });
    if let Open | Report = action {
        let in_review_until = gate.in_review_until.filter(|_| has_run && review.is_none());
        change.put_open(GateFacts { in_review_until, ..GateFacts::clone(gate) });
    }
    if let Open = action {
        change.decision = Some(Decision::ApprovalRequired);
    }
    // A gate that opens and is used up in one commit is news to nobody.
    if !matches!(action, Start(..)) {
        change.send_mail();
    }
    review
}

/// The new version of the call's row makes a write that is still on its way conflict.
fn withdraw(change: &mut Change<'_>, own: String, stored: &Stored, read: &Reading) -> StoreResult {
    let (state, gate) = (&read.state, stored.gate.as_ref().map(|gate| CallState::at(gate.facts())));
    change.put(own, shelf::UNLISTED, &gate.unwrap_or_default());
    let CallState::Started(started) = state else { return Ok(()) };
    // The approval is good again, unless a denial of that gate or the session's close came since.
    let is_denied = stored.denial.as_ref().is_some_and(|denial| Some(denial.gate) == state.gate());
    let is_void = is_denied || stored.stop == Some(Stop::Closed);
    stored.ended_gate().inspect(|gate| change.put_ended(gate, is_void));
    change.record(Some(started.call.clone()), Event::StartWithdrawn);
    change.decision = Some(Decision::Denied);
    give_back(change, &read.rows, &started.spent)
}
