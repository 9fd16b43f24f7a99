//! The one loop: read a snapshot, decide, act on the step, and go round.
//!
//! Invariant: nothing here has an opinion on what may run. Memory changes only after the store has,
//! except to refuse.

use std::sync::{Arc, Weak};

use harness_gate::{BoxFuture, Request, RequestDraft, Unmet};
use tracing::Instrument;

use super::local_gate::LocalReview;
use super::memory::{UnconfirmedWrite, UnstoredRefusal};
use super::review::{draft, warn_if_unrecorded};
use super::{rules::authorize, shared::Shared, visit::Visit};
use crate::decide::next::decide;
use crate::decide::snapshot::{Goal, Marks, Room, Snapshot, Terms};
use crate::decide::step::{Action, Commit, Need, Step};
use crate::ledger::step::{Planned, Reading};
use crate::ledger::{handle::MAX_ROUNDS, rows::StartedCall, session::Versions};
use crate::model::call::{CallFacts, Prepared};
use crate::model::gate::{Gate, GateId};
use crate::model::review::ReviewResult;
use crate::model::{answer::Ending, approval::Approval, refusal::Refusal};
use crate::model::{store_error::StoreError, time::Time};

/// Somebody who wants a call decided.
#[derive(Clone)]
pub(super) struct Asker {
    pub(super) call: Arc<Prepared>,
    pub(super) goal: Goal,
    /// It comes back for an open gate, and does not wait at it.
    pub(super) keeps_gate: bool,
    pub(super) awaited: Option<GateId>,
    /// Gone as soon as its future is dropped.
    pub(super) presence: Weak<()>,
}

/// Where the loop has got to, when it cannot go round again by itself.
pub(super) enum Reached {
    Refusal(Refusal),
    Permit(Granted),
    /// The start is stored. It is given back unless the asker takes it.
    Start(Granted, StartedCall, Marks),
    Pending(Gate),
    Wait(Option<Time>),
    NeedOfRoom,
}

pub(super) struct Granted {
    pub(super) approval: Approval,
    pub(super) request: Request,
    pub(super) lapses_at: Time,
}

/// Stores what is owed about a call, and ends its open gate if that needs no person.
pub(super) fn settle<'a>(
    shared: &'a Arc<Shared>,
    call: &'a Arc<CallFacts>,
) -> BoxFuture<'a, Result<(), StoreError>> {
    Box::pin(async { drive(shared, call, None, None).await.map(drop) })
}

/// It holds the call's lock, so run it in a task or [to its end](Shared::run_to_end). `room` is as
/// of its versions.
pub(super) async fn drive(
    shared: &Arc<Shared>,
    call: &Arc<CallFacts>,
    mut asker: Option<&mut Asker>,
    mut room: Option<(Room, Versions)>,
) -> Result<Reached, StoreError> {
    let visit = Visit::new(&shared.memory, call);
    let _lock = visit.signals.lock.lock().await;
    if shared.config.caps.max_open.is_none() {
        room = Some((Room { free: usize::MAX, drafts: 0 }, Vec::new()));
    }
    for _ in 0..MAX_ROUNDS {
        let mut round = Round::read(shared, &visit, asker.as_deref_mut(), room.clone()).await?;
        if let Some(reached) = round.run().await? {
            return Ok(reached);
        }
        // A count is good for one reading.
        room.take_if(|(_, versions)| !versions.is_empty());
    }
    Err(StoreError::conflict())
}

/// One reading of the store, and the steps up to the first commit.
struct Round<'a> {
    shared: &'a Arc<Shared>,
    visit: &'a Visit<'a>,
    asker: Option<&'a mut Asker>,
    snapshot: Snapshot,
    reading: Reading,
}

impl<'a> Round<'a> {
    async fn read(
        shared: &'a Arc<Shared>,
        visit: &'a Visit<'a>,
        asker: Option<&'a mut Asker>,
        room: Option<(Room, Versions)>,
    ) -> Result<Self, StoreError> {
        let known = visit.undecided_gate();
        let (stored, mut reading) = shared.ledger.read(visit.call, known.as_ref()).await?;
        reading.news.take().into_iter().for_each(|news| shared.remember(news));
        visit.observe(&stored, &reading);
        if let Some(stop) = stored.stop {
            shared.memory.stopped_by_store(stop);
        }
        let (config, (room, versions)) = (&shared.config, room.unzip());
        reading.open_gates = versions.unwrap_or_default();
        let terms = Terms {
            is_headless: shared.opening.is_headless,
            expires_at: Time(visit.call.request.expires_at_unix_milli()),
            approval_lasts: config.timeouts.approval,
            timeout_is_allowed: asker.as_ref().is_some_and(|it| config.caps.allows(it.call.wait)),
        };
        let (goal, held, rules, observations_hold) = (Goal::Settle, Default::default(), None, None);
        let snapshot = Snapshot { goal, terms, stored, held, rules, room, observations_hold };
        Ok(Self { shared, visit, asker, snapshot, reading })
    }

    /// `None` means that the store has to be read again.
    async fn run(&mut self) -> Result<Option<Reached>, StoreError> {
        let (shared, visit) = (self.shared, self.visit);
        loop {
            // Memory is read afresh for each step, since fetching a fact takes time.
            self.asker.take_if(|asker| asker.presence.strong_count() == 0);
            self.snapshot.goal = self.asker.as_ref().map_or(Goal::Settle, |asker| asker.goal);
            let awaited = self.asker.as_mut().map(|asker| &mut asker.awaited);
            let read = (&self.snapshot.stored, &self.reading);
            self.snapshot.held = visit.recall(read, awaited.unwrap_or(&mut None));

            match decide(&self.snapshot, shared.now()) {
                Step::Need(Need::Rules) => {
                    let (rules, versions) = authorize(shared, &visit.call.request).await?;
                    (self.snapshot.rules, self.reading.saved_rules) = (Some(rules), versions);
                }
                Step::Need(Need::Observations) => {
                    let proof = visit.edit(|local, _| local.gate.as_ref()?.proof().cloned());
                    self.snapshot.rules = None;
                    self.snapshot.observations_hold = Some(match proof {
                        Some(proof) => {
                            proof.observations_hold(shared.config.timeouts.classifier).await
                        }
                        None => false,
                    });
                }
                Step::Need(Need::Room) => return Ok(Some(Reached::NeedOfRoom)),
                Step::Draft(unmet, no_review) => self.draft((unmet, no_review)),
                Step::Decline(why) => self.decline(why),
                Step::Commit(commit) => return self.commit(&commit).await,
                Step::Refuse(refusal, note) => {
                    if let Some(note) = note {
                        match self.store(&note).await {
                            Ok(None) => return Ok(None),
                            noted => warn_if_unrecorded(noted.map(drop).map_err(Into::into)),
                        }
                    }
                    return Ok(Some(Reached::Refusal(refusal)));
                }
                Step::Permit(approval, lapses_at) => {
                    return Ok(Some(Reached::Permit(self.grant(approval, lapses_at))));
                }
                Step::WaitForPerson(until) => {
                    return Ok(Some(self.attend().map_or(Reached::Wait(until), Reached::Pending)));
                }
                Step::WaitForReview(until) => return Ok(Some(Reached::Wait(until))),
                Step::Done => return Ok(Some(Reached::Wait(None))),
            }
        }
    }

    fn draft(&mut self, what: (Unmet, Option<ReviewResult>)) {
        let Some(asker) = &self.asker else { return };
        let replaces = self.snapshot.stored.gate.as_ref().map(|gate| gate.facts().id);
        let (mut gate, review) =
            draft(self.shared, &asker.call, what, (replaces, self.reading.conversation));
        // What was checked was the earlier gate's review.
        self.snapshot.observations_hold = None;
        self.visit.edit(|local, _| {
            gate.is_abandoned = local.waiters == 0;
            local.gate = Some(gate);
        });
        let Some(review) = review else { return };
        let (shared, call) = (self.shared.clone(), self.visit.call.clone());
        let task = async move {
            if review.run(&shared, &call).await {
                warn_if_unrecorded(settle(&shared, &call).await.map_err(Into::into));
            }
        };
        self.shared.runtime.spawn(task.in_current_span());
    }

    fn decline(&self, why: ReviewResult) {
        self.visit.edit(|local, _| {
            if let Some(known) = &mut local.gate
                && let Some(proof) = known.proof()
            {
                known.review = LocalReview::declined(proof.review.overtaken(why));
            }
        });
    }

    /// Gives the open gate to an asker that will come back for it.
    fn attend(&self) -> Option<Gate> {
        let asker = self.asker.as_ref()?;
        let preview = asker.call.preview();
        self.visit.edit(|local, around| {
            let known = local.undecided_gate()?;
            // A gate from the store has no preview, which the same call brings back.
            known.gate.preview = preview;
            known.show(around.board, None);
            known.is_kept |= asker.keeps_gate;
            asker.keeps_gate.then(|| known.gate.clone())
        })
    }

    /// A gate's approval is for the execution and the expiry that it showed.
    fn grant(&self, approval: Approval, lapses_at: Time) -> Granted {
        let (own, Snapshot { stored, held, .. }) = (&self.visit.call.request, &self.snapshot);
        let gate = held.draft.as_ref().or(stored.gate.as_ref().map(|gate| gate.facts()));
        let shown = gate.map(|gate| &gate.request).filter(|shown| {
            !matches!(approval, Approval::Rules(_)) && shown.execution_id() != own.execution_id()
        });
        // The stored request may be masked, so it is our own that runs.
        let as_shown = shown.and_then(|shown| {
            let draft = RequestDraft::from(own.clone()).execution_id(shown.execution_id());
            draft.expires_at_unix_milli(shown.expires_at_unix_milli()).build().ok()
        });
        Granted { approval, request: as_shown.unwrap_or_else(|| own.clone()), lapses_at }
    }

    async fn commit(&mut self, commit: &Commit) -> Result<Option<Reached>, StoreError> {
        let error = match (self.store(commit).await, &commit.action) {
            (
                Ok(Some(Planned { started: Some(started), .. })),
                Action::Start(approval, lapses_at),
            ) => {
                let granted = self.grant(approval.clone(), *lapses_at);
                return Ok(Some(Reached::Start(granted, started, self.snapshot.held.marks)));
            }
            (Ok(_), _) => return Ok(None),
            (Err(error), _) => error,
        };
        // An open gate outlives a failed write that was not its asker's doing.
        let open = self.snapshot.undecided_gate().filter(|_| self.snapshot.held.draft.is_none());
        match (&commit.action, open) {
            (Action::End(Ending::ApprovedByReview), Some(_)) => {
                self.decline(ReviewResult::Unrecorded)
            }
            (Action::ReportReview, _) => {}
            (Action::End(Ending::TimedOut), Some(gate)) if self.snapshot.held.refusal.is_none() => {
                self.visit.edit(|local, around| {
                    let refusal =
                        UnstoredRefusal { gate: gate.id, ending: Ending::TimedOut, _denial: None };
                    local.end_gate(around.board, Some(&refusal.ending));
                    local.refusal = Some(Box::new(refusal));
                });
            }
            _ => return Err(error),
        }
        warn_if_unrecorded(Err(error.into()));
        Ok(None)
    }

    /// Commits, and makes memory agree with whatever came of that. `None` means a conflict.
    async fn store(&self, commit: &Commit) -> Result<Option<Planned>, StoreError> {
        let Self { shared, visit, snapshot, reading, .. } = self;
        let mut planned = shared.ledger.plan(visit.call, (snapshot, reading), commit)?;
        let written = shared.ledger.scope.commit(&planned.change).await;
        if let Ok(None) = written {
            return Ok(None);
        }
        let (action, is_stored) = (&commit.action, written.is_ok());
        if let Some((_, Some(counter))) = planned.change.trips.last().filter(|_| is_stored) {
            tracing::warn!(?counter, "the breaker has stopped automatic review");
            shared.memory.note_breakers(std::mem::take(&mut planned.change.trips));
        }
        let unconfirmed = |asker| {
            let (version, replaces) = (planned.change.version, reading.call_version);
            Some(UnconfirmedWrite { version, replaces, asker })
        };
        visit.edit(|local, around| {
            let is_approved = planned.ending == Some(Ending::ApprovedByReview);
            if let Some((known, review)) = local.undecided_gate().zip(planned.review.clone())
                && !is_approved
            {
                known.show_review(around.board, review);
            }
            match action {
                // Abandoning the draft would record the same refusal a second time.
                Action::Record(_) if snapshot.held.draft.is_some() => {
                    local.end_gate(around.board, None)
                }
                Action::Open if is_stored => {
                    local.gate.iter_mut().for_each(|it| it.open(around.board))
                }
                Action::End(_) | Action::Overrule(..) if is_stored => local.refusal = None,
                Action::Start(..) if is_stored => {
                    local.write = unconfirmed(
                        self.asker.as_ref().map_or_else(Weak::new, |it| it.presence.clone()),
                    );
                }
                Action::Spend if is_stored => {
                    local.gate.iter_mut().for_each(|it| it.review = LocalReview::Over)
                }
                Action::Open | Action::Start(..) | Action::End(_)
                    if snapshot.open_gate().is_none() =>
                {
                    local.write = unconfirmed(Weak::new());
                    local.end_gate(around.board, None);
                }
                _ => {}
            }
            if is_stored && planned.ending.is_some() {
                local.end_gate(around.board, planned.ending.as_ref());
            }
        });
        written.map(|_| Some(planned))
    }
}
