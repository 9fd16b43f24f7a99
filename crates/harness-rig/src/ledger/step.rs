//! Reads the stored part of a call's snapshot, and turns a step into a commit.
//!
//! Invariant: a commit expects every row of its step's basis to be as it was read.

use std::sync::Arc;

use super::change::Change;
use super::rows::{CallState, Rows, StartedCall, key, shelf};
use super::session::{News, SessionLedger, Versions};
use crate::decide::snapshot::{Progress, Reviewing, Snapshot, Stored};
use crate::decide::step::{Action, Commit, Fact};
use crate::model::gate::{EndedGate, GateFacts, GateId, StoredGate};
use crate::model::record::{Decision, Event, Ruling};
use crate::model::review::{Review, ReviewResult};
use crate::model::{answer::Ending, approval::Approval, breaker::Tally};
use crate::model::{call::CallFacts, error::Stop, store_error::StoreError};

/// The rows behind a snapshot.
pub(crate) struct Reading {
    rows: Rows,
    state: CallState,
    keys: Vec<String>,
    pub(crate) call_version: Option<i64>,
    pub(crate) conversation: Option<i64>,
    pub(crate) is_deleted: bool,
    /// How the gate ended that the reader knew as undecided, though the call may have moved on.
    pub(crate) known_ending: Option<Ending>,
    /// Only if the handle has classifiers.
    pub(crate) news: Option<News>,
    // Whoever fetches these facts fills in their versions.
    pub(crate) saved_rules: Versions,
    pub(crate) open_gates: Versions,
}

/// A step that is ready to commit, with what it will have done.
pub(crate) struct Planned {
    pub(crate) change: Change,
    pub(crate) ending: Option<Ending>,
    pub(crate) review: Option<Arc<Review>>,
    pub(crate) started: Option<StartedCall>,
}

impl SessionLedger {
    /// Reads all that is stored about a call, as of one instant. `known` is its gate as last seen.
    pub(crate) async fn read(
        &self,
        call: &CallFacts,
        known: Option<&Arc<GateFacts>>,
    ) -> Result<(Stored, Reading), StoreError> {
        let id = self.id();
        let [session, own, denial] =
            [key::session(id), key::call(call.id), key::denial(call.site.digest, id)];
        let mut keys = vec![session.clone(), own.clone(), denial.clone()];
        let breakers = self.limits.map(|_| key::breakers(&call.site.turn, id));
        if let Some(breakers) = &breakers {
            keys.push(key::conversation(id));
            keys.extend_from_slice(breakers);
        }
        keys.extend(known.map(|gate| key::gate(gate.id)));
        // The call's row names its gate, so the two are read again together.
        let (rows, state) = loop {
            let rows = self.scope.get(&keys).await?;
            let state: CallState = rows.value(&own)?.unwrap_or_default();
            match state.gate().map(key::gate).filter(|gate| !keys.contains(gate)) {
                Some(gate) => keys.push(gate),
                None => break (rows, state),
            }
        };

        let gate_of = |id: Option<GateId>| id.map_or(Ok(None), |id| rows.gate(id, known));
        let gate = gate_of(state.gate())?;
        let known_id = known.map(|gate| gate.id);
        let known_gate = if known_id == state.gate() { gate.clone() } else { gate_of(known_id)? };
        let news = breakers.map(|breakers| self.news(&rows, &breakers)).transpose()?;
        let stored = Stored {
            stop: self.stop(rows.get(&session))?,
            progress: match state {
                CallState::Unstarted | CallState::Gated(_) => Progress::Unstarted,
                CallState::Started(_) => Progress::Started,
                CallState::Finished(outcome) => Progress::Finished(outcome),
            },
            gate,
            denial: rows.value(&denial)?,
            breaker_has_tripped: news.iter().flat_map(|it| &it.breakers).any(|it| it.1.is_some()),
        };
        let reading = Reading {
            call_version: rows.version(&own),
            conversation: news.as_ref().and_then(|_| rows.version(&key::conversation(id))),
            is_deleted: rows.get(&session).is_none(),
            known_ending: known_gate.and_then(|gate| Some(gate.ended()?.ending.clone())),
            saved_rules: Vec::new(),
            open_gates: Vec::new(),
            news,
            rows,
            state,
            keys,
        };
        Ok((stored, reading))
    }

    pub(crate) fn plan(
        &self,
        call: &CallFacts,
        (snapshot, reading): (&Snapshot, &Reading),
        Commit { action, basis }: &Commit,
    ) -> Result<Planned, StoreError> {
        let mut change = self.scope.change(Some(&self.owner));
        basis.iter().for_each(|fact| reading.expect(*fact, self.id(), &mut change));
        let (undecided, own) = (snapshot.undecided_gate(), key::call(call.id));
        let ended = snapshot.stored.gate.as_ref().and_then(StoredGate::ended);
        let ending = match action {
            Action::End(ending) => Some(ending.clone()),
            Action::Start(..) => undecided.map(|_| Ending::ApprovedByReview),
            _ => None,
        };
        let (mut review, mut started, mut tallies) = (None, None, Vec::new());

        if let Some(gate) = undecided
            && (ending.is_some() || matches!(action, Action::Open | Action::ReportReview))
        {
            let is_draft = snapshot.held.draft.is_some();
            review = record_review(&mut change, gate, snapshot, ending.as_ref());
            tallies.extend(review.iter().flat_map(|review| Tally::of(review)));
            let is_claimed = matches!(action, Action::Start(..));
            if is_draft && !is_claimed {
                change.put(own.clone(), shelf::UNLISTED, &CallState::Gated(gate.id));
            }
            ending.iter().for_each(|ending| change.end_gate(gate, ending, is_claimed));
            // A gate that opens and is used up in one commit is news to nobody.
            if !is_claimed && !matches!(action, Action::ReportReview) {
                change.send_mail();
            }
            // The draft takes the place of the call's earlier gate.
            ended.into_iter().for_each(|earlier| change.spend(earlier));
        }
        match (action, ended) {
            (Action::Open, _) => {
                undecided.into_iter().for_each(|gate| change.put_open(gate));
                change.decision = Some(Decision::ApprovalRequired);
            }
            (Action::Start(approval, _), _) => {
                let recorded = match (approval, undecided.or(ended.map(|gate| &gate.facts))) {
                    (Approval::Rules(grounds), _) => {
                        change.record_ruling(call, Ruling::Allowed(grounds.clone()))
                    }
                    (_, gate) => change.recorded_at(gate.ok_or_else(StoreError::conflict)?),
                };
                change.record(Some(recorded.clone()), Event::ExecutionStarted);
                let (version, owner) = (change.version, self.owner.clone());
                let start = StartedCall { id: call.id, version, owner, call: recorded };
                change.put(own, shelf::STARTED_CALLS, &CallState::Started(start.clone()));
                ended.filter(|_| undecided.is_none()).into_iter().for_each(|it| change.spend(it));
                (started, change.decision) = (Some(start), Some(Decision::Allowed));
            }
            (Action::Record(ruling), _) => drop(change.record_ruling(call, ruling.clone())),
            (Action::Spend, Some(gate)) => {
                change.spend(gate);
                match gate.ending {
                    Ending::ApprovedByReview => tallies.push(Tally::Stale),
                    _ => change.decision = Some(Decision::Denied),
                }
            }
            (Action::Overrule(gate, refusal), _) => {
                let first = ended.filter(|first| first.facts.id == *gate);
                if let Some(approved) = first.filter(|first| first.is_unused_approval()) {
                    change.take_back(approved, refusal);
                }
                // If the gate ended as denied, the user may have spoken since.
                if let Some(answer) = refusal.denial()
                    && first.is_none_or(|first| first.ending.denial().is_none())
                {
                    change.put_denial(call.site.digest, *gate, answer);
                }
            }
            (Action::GiveBack, _) => give_back(&mut change, own, snapshot, &reading.state),
            (Action::Fence, _) => change.put(own, shelf::UNLISTED, &reading.state),
            _ => {}
        }
        if let Some(limits) = self.limits.filter(|_| !tallies.is_empty()) {
            let keys = key::breakers(&call.site.turn, self.id());
            change.count((keys, &reading.rows), &tallies, &call.request, limits)?;
        }
        change.decision.into_iter().for_each(|decision| change.index(call, decision));
        Ok(Planned { change, ending, review, started })
    }
}

impl Reading {
    fn expect(&self, fact: Fact, session: &str, change: &mut Change) {
        let key = match fact {
            Fact::Session => self.keys.first().cloned(),
            Fact::Call => self.keys.get(1).cloned(),
            Fact::Denial => self.keys.get(2).cloned(),
            Fact::Gate => self.state.gate().map(key::gate),
            Fact::Conversation => Some(key::conversation(session)),
            Fact::SavedRules => return change.batch.expects.extend_from_slice(&self.saved_rules),
            Fact::OpenGates => return change.batch.expects.extend_from_slice(&self.open_gates),
        };
        key.into_iter().for_each(|key| change.expect(key, &self.rows));
    }
}

/// Records a draft's opening, and what there is to say of the gate's review. Gives the review if it
/// is now complete.
fn record_review(
    change: &mut Change,
    gate: &GateFacts,
    snapshot: &Snapshot,
    ending: Option<&Ending>,
) -> Option<Arc<Review>> {
    let (has_run, review) = match &snapshot.held.review {
        Reviewing::Over => (false, None),
        Reviewing::Running { .. } => (true, None),
        Reviewing::Declined(review) => (!review.findings().is_empty(), Some(review.clone())),
        Reviewing::Eligible { review, .. } => match ending {
            Some(Ending::ApprovedByReview) => (true, Some(review.clone())),
            _ => (true, Some(Arc::new(review.overtaken(ReviewResult::Cancelled)))),
        },
    };
    if snapshot.held.draft.is_some() {
        change.record_opening(gate);
        if has_run {
            change.record_for_gate(gate, Event::ReviewStarted);
        }
    }
    let review = review?;
    change.record_for_gate(gate, Event::ReviewCompleted { review: Review::clone(&review) });
    Some(review)
}

fn give_back(change: &mut Change, own: String, snapshot: &Snapshot, state: &CallState) {
    let CallState::Started(started) = state else { return };
    let Stored { gate, denial, stop, .. } = &snapshot.stored;
    change.put(own, shelf::UNLISTED, &state.gate().map_or(CallState::Unstarted, CallState::Gated));
    // The approval is good again, unless a denial of that gate or the session's close came since.
    if let Some(gate) = gate.as_ref().and_then(StoredGate::ended)
        && denial.as_ref().is_none_or(|denial| denial.gate != gate.facts.id)
        && *stop != Some(Stop::Closed)
    {
        change.put_ended(EndedGate { is_spent: false, ..gate.clone() });
    }
    change.record(Some(started.call.clone()), Event::StartWithdrawn);
    change.decision = Some(Decision::Denied);
}
