//! The one loop: read a snapshot, decide, act on the step, and go round.
//!
//! Invariant: nothing here has an opinion on what may run. Memory follows the store, and runs ahead
//! of it only to refuse.

use std::sync::{Arc, Weak};

use harness_gate::{BoxFuture, Request, RequestDraft, Unmet};
use tracing::Instrument;

use super::{local_gate::LocalReview, local_gate::Phase};
use super::{memory::UnconfirmedWrite, review::draft, review::plan_review, rules::authorize};
use super::{shared::Shared, shared::warn_if_unrecorded, visit::Awaited, visit::Visit};
use crate::decide::{Action, Fact, Goal, Interest, Marks, Room, Snapshot, Step, THE_CALL, decide};
use crate::ledger::{MAX_ROUNDS, Planned, Reading, StartedCall};
use crate::model::ReviewResult::Unrecorded;
use crate::model::*;
use crate::store::Version;

/// Somebody who wants a call decided.
pub(super) struct Asker {
    pub(super) call: Arc<Prepared>,
    pub(super) goal: Goal,
    /// If it holds a permit.
    pub(super) lapses_at: Option<Time>,
    /// The gate at which a person made its call, by changing another.
    pub(super) replaced: Option<Arc<EndedGate>>,
    pub(super) awaited: Awaited,
    /// Gone as soon as its future is dropped.
    pub(super) presence: Weak<()>,
}

/// Where the loop has got to, when it cannot go round again by itself.
pub(super) enum Reached {
    Refusal(Refusal),
    Permit(Granted),
    /// The start is stored. It is given back unless the asker takes it.
    Start(Granted, Box<StartedCall>, Marks),
    Pending(Gate),
    /// A person changed the call's arguments at this gate.
    Replacement(Arc<EndedGate>),
    Wait(Option<Time>),
    NeedOfRoom,
}

pub(super) struct Granted {
    pub(super) approval: Approval,
    pub(super) request: Request,
    pub(super) lapses_at: Time,
}

/// Stores what is owed about a call, and ends its open gate if that needs no person.
pub(super) fn settle(shared: &Arc<Shared>, call: Arc<CallFacts>) -> BoxFuture<'_, StoreResult> {
    Box::pin(async move { drive(shared, &call, None, None).await.map(drop) })
}

/// It holds the call's lock, so run it in a task or [to its end](Shared::run_to_end). The `room` is
/// as of that version of the session's mail.
pub(super) async fn drive(
    shared: &Arc<Shared>,
    call: &Arc<CallFacts>,
    mut asker: Option<&mut Asker>,
    mut room: Option<(Room, Version)>,
) -> StoreResult<Reached> {
    let (visit, config) = (Visit::new(&shared.memory, call), &shared.config);
    let expires_at = Time(call.request.expires_at_unix_milli());
    let _lock = visit.signals.lock.lock().await;
    let mut _turn = None;
    for round in 0..MAX_ROUNDS {
        if round == 1 && !call.terms.charges().is_empty() {
            _turn = Some(config.spending.lock().await);
        }
        let may_guess = room.is_none() && call.terms.charges().is_empty();
        let may_guess = may_guess && asker.as_ref().is_some_and(|it| it.goal.starts());
        let (known, is_guess, looks) = visit.edit(|local, session| {
            let is_new = may_guess && local.gate.is_none() && local.write.is_none();
            let known = local.undecided().map(|it| it.gate.facts.clone());
            (known, is_new && round == 0 && session.rules_started_last, session.looks)
        });
        let (stored, mut reading, news) =
            shared.ledger.read(call, known.as_ref(), is_guess).await?;
        if !is_guess {
            shared.remember(news);
            visit.observe(&stored, &reading, looks);
            stored.stop.inspect(|stop| shared.memory.release(*stop));
        }
        // A count is good for one reading.
        let (room, mail) = room.take().unzip();
        reading.versions.extend(mail.map(|mail| (Fact::OpenGates, mail)));
        let snapshot = Snapshot {
            is_headless: shared.is_headless_for(asker.as_ref().map(|it| &*it.call)),
            expires_at: asker.as_ref().and_then(|it| it.lapses_at).unwrap_or(expires_at),
            approval_lasts: config.timeouts.approval,
            timeout_is_allowed: asker.as_ref().is_some_and(|it| config.caps.allows(it.call.wait)),
            room: config.caps.max_open.map_or(Some(Room { free: usize::MAX, drafts: 0 }), |_| room),
            call: Some(call.clone()),
            replaced: asker.as_ref().and_then(|it| it.replaced.clone()),
            stored,
            ..Snapshot::default()
        };
        let round = Round { shared, visit: &visit, asker: asker.as_deref_mut(), snapshot, reading };
        if let Some(reached) = round.run(is_guess).await? {
            return Ok(reached);
        }
        shared.memory.state().session.rules_started_last = false;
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

impl Round<'_> {
    /// `None` means that the store has to be read again.
    ///
    /// A start by rules expects every row that it rests on, so its commit checks a guess at them, and a
    /// run of allowed calls needs no reads. No other step is taken on a guess.
    async fn run(mut self, is_guess: bool) -> StoreResult<Option<Reached>> {
        let (shared, visit) = (self.shared, self.visit);
        Ok(loop {
            // Memory is read afresh for each step, since fetching a fact takes time.
            self.asker.take_if(|asker| asker.presence.strong_count() == 0);
            self.snapshot.goal = self.asker.as_ref().map_or(Goal::Settle, |asker| asker.goal);
            let awaited = self.asker.as_mut().map(|asker| &mut asker.awaited);
            let stored = &self.snapshot.stored;
            self.snapshot.held = visit.recall(stored, &self.reading, awaited.unwrap_or(&mut None));

            match decide(&self.snapshot, shared.now()) {
                Step::NeedRules => {
                    let rules = authorize(shared, visit.call, &mut self.reading).await?;
                    self.snapshot.rules = Some(rules);
                }
                Step::Commit(action @ Action::Start(Approval::Rules(_), _), basis) => {
                    break self.commit(&action, basis).await?;
                }
                _ if is_guess => break None,
                Step::NeedObservations => {
                    let proof = visit.edit(|local, _| local.proof().cloned());
                    let Some(proof) = proof else { break None };
                    let hold = proof.observations_hold(shared.config.timeouts.classifier).await;
                    (self.snapshot.observations_hold, self.snapshot.rules) = (Some(hold), None);
                }
                Step::NeedRoom => break Some(Reached::NeedOfRoom),
                Step::Draft(unmet, no_review) => self.draft(unmet, no_review, None),
                Step::DraftApproved(unmet, approval) => self.draft(unmet, None, Some(approval)),
                Step::Replace(gate) => break Some(Reached::Replacement(gate.into())),
                Step::Decline(why) => visit.edit(|local, _| local.decline(why)),
                Step::Commit(action, basis) => break self.commit(&action, basis).await?,
                Step::Refuse(refusal, None) => break Some(Reached::Refusal(refusal)),
                Step::Refuse(refusal, Some(note)) => {
                    let (_, _, noted) = self.write(&note, THE_CALL).await?;
                    let is_outdated = matches!(noted, Ok(None));
                    warn_if_unrecorded(noted);
                    break (!is_outdated).then_some(Reached::Refusal(refusal));
                }
                Step::Permit(by, until) => break Some(Reached::Permit(self.grant(by, until))),
                Step::WaitForPerson(until) => break self.attend().or(Some(Reached::Wait(until))),
                Step::Wait(until) => break Some(Reached::Wait(until)),
            }
        })
    }

    fn draft(&mut self, unmet: Unmet, no_review: Option<ReviewResult>, approval: Option<Answer>) {
        let Some(asker) = &self.asker else { return };
        let needs_review = approval.is_none();
        let mut gate = draft(self.shared, &asker.call, unmet, approval);
        gate.phase = Phase::Drafted(self.snapshot.stored.gate_id());
        let conversation = self.reading.version(Fact::Conversation);
        let plan = || plan_review(self.shared, &asker.call, &mut gate, no_review, conversation);
        let review = needs_review.then(plan).flatten();
        // What was checked was the earlier gate's review.
        self.snapshot.observations_hold = None;
        self.visit.edit(|local, _| {
            gate.interest = if local.waiters > 0 { Interest::Awaited } else { Interest::Abandoned };
            local.gate = Some(Box::new(gate));
        });
        let Some(review) = review else { return };
        let (shared, call) = (self.shared.clone(), self.visit.call.clone());
        let task = async move {
            if review.run(&shared, &call).await {
                warn_if_unrecorded(settle(&shared, call).await);
            }
        };
        self.shared.runtime.spawn(task.in_current_span());
    }

    /// Gives the open gate to an asker that will come back for it.
    fn attend(&self) -> Option<Reached> {
        let preview = self.asker.as_ref()?.call.preview();
        let keeps = self.snapshot.goal == Goal::Submit;
        self.visit.edit(|local, session| {
            let known = local.undecided_mut()?;
            // A gate from the store has no preview, which the same call brings back.
            known.gate.preview = preview;
            if keeps || known.interest == Interest::Foreign {
                known.interest = Interest::Kept;
            }
            known.show(&session.board, None);
            keeps.then(|| Reached::Pending(known.gate.clone()))
        })
    }

    /// A gate's approval is for the execution and the expiry that it showed. The rest of a stored
    /// request may be masked, so that is taken from the call, whose digest is the same.
    fn grant(&self, approval: Approval, lapses_at: Time) -> Granted {
        let own = &self.visit.call.request;
        let shown = self.snapshot.ended_gate().filter(|_| !matches!(approval, Approval::Rules(_)));
        let as_shown = shown.map(|gate| &gate.facts.request).and_then(|shown| {
            let draft = RequestDraft::from(own.clone()).execution_id(shown.execution_id());
            draft.expires_at_unix_milli(shown.expires_at_unix_milli()).build().ok()
        });
        Granted { approval, request: as_shown.unwrap_or_else(|| own.clone()), lapses_at }
    }

    /// Memory learns what a commit did from the next read. Here it learns only what no read shows.
    async fn commit(&self, action: &Action, basis: &[Fact]) -> StoreResult<Option<Reached>> {
        let (version, started, written) = self.write(action, basis).await?;
        let (replaces, open) = (self.reading.version(Fact::Call), self.snapshot.stored.open_gate());
        let unconfirmed = |asker| Some(UnconfirmedWrite { version, replaces, asker });
        let granted = started.map(Box::new).zip(self.asker.as_ref());
        self.visit.edit(|local, session| {
            match (written, action, open) {
                (Ok(None), ..) => {}
                (Ok(_), Action::End(_) | Action::Overrule(..), _) => local.refusal = None,
                (Ok(_), Action::Start(approval, at), _) if let Some((started, asker)) = granted => {
                    local.write = unconfirmed(asker.presence.clone());
                    session.rules_started_last = matches!(approval, Approval::Rules(_));
                    local.end_gate(session, Some(&Ending::ApprovedByReview));
                    let granted = self.grant(approval.clone(), *at);
                    return Ok(Some(Reached::Start(granted, started, self.snapshot.held.marks)));
                }
                // An open gate outlives a failed write that was not its asker's doing.
                (Ok(_), ..) | (Err(_), Action::Report, _) => {}
                (_, Action::End(Ending::ApprovedByReview), Some(_)) => local.decline(Unrecorded),
                (_, Action::End(Ending::TimedOut), Some(gate)) if local.refusal.is_none() => {
                    local.end_gate(session, Some(&Ending::TimedOut));
                    local.refusal = Some(Box::new((gate.id, Ending::TimedOut, None)));
                }
                (Err(error), Action::Open | Action::Start(..) | Action::End(_), None) => {
                    local.write = unconfirmed(Weak::new());
                    local.end_gate(session, None);
                    return Err(error);
                }
                (Err(error), ..) => return Err(error),
            }
            Ok(None)
        })
    }

    /// Gives the write's version, the start that it holds, and what came of it.
    async fn write(&self, action: &Action, basis: &[Fact]) -> StoreResult<Written> {
        let Self { shared, visit, snapshot, reading, .. } = self;
        let planned = shared.ledger.plan(visit.call, (snapshot, reading), (action, basis));
        let Planned { change, review, started } = planned?;
        let written = shared.ledger.scope.commit(&change).await;
        if let (Ok(Some(())), Some((_, counter))) = (&written, change.trips.last()) {
            tracing::warn!(?counter, "the breaker has stopped automatic review");
            shared.memory.state().session.tripped.extend(change.trips);
        }
        visit.edit(|local, session| match (local.undecided_mut(), review, action) {
            _ if matches!(written, Ok(None)) => {}
            // A review is shown whether or not its record could be stored.
            (Some(known), Some(review), _) => {
                (known.gate.review, known.review) = (Some(review), LocalReview::default());
                known.show(&session.board, Some(GateEvent::Reviewed(known.gate.clone())));
            }
            // Abandoning the draft would record the same refusal a second time.
            (Some(it), _, Action::Record(_)) if it.is_draft() => local.end_gate(session, None),
            (_, _, Action::Spend) => local.forget_approval(),
            _ => {}
        });
        Ok((change.version, started, written))
    }
}

type Written = (i64, Option<StartedCall>, StoreResult<Option<()>>);
