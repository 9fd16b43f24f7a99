//! One submission of a call: it drives the loop, sleeps between whiles, and takes the start.

use std::sync::{Arc, Weak};

use tracing::Instrument;

use super::drive::{Asker, Granted, Reached, drive, settle};
use super::local_gate::LocalReview;
use super::review::warn_if_unrecorded;
use super::watch::{catch_up, nudge, store_resets};
use super::{shared::Shared, visit::Visit};
use crate::decide::next::may_hand_over;
use crate::decide::snapshot::{Goal, Marks, Room};
use crate::ledger::handle::MAX_ROUNDS;
use crate::ledger::rows::{StartedCall, key};
use crate::model::{call::Prepared, gate::Gate, refusal::Refusal, store_error::StoreError};

/// A start is given back only because something happened during its commit.
const MAX_STARTS: usize = 8;

pub(super) enum Decided {
    Permitted(Granted),
    Started(Granted, StartedCall),
    Pending(Gate),
}

/// Takes a call to its goal. If it `keeps_gate`, it stops at a gate that is a person's to answer.
pub(super) async fn pursue(
    shared: &Arc<Shared>,
    call: &Arc<Prepared>,
    goal: Goal,
    keeps_gate: bool,
) -> Result<Decided, Refusal> {
    let visit = Visit::new(&shared.memory, &call.facts);
    visit.edit(|local, _| local.waiters += 1);
    let mut waiter = Waiter { shared, visit: &visit, is_driving: false };
    let mut asker =
        Asker { call: call.clone(), goal, keeps_gate, awaited: None, presence: Weak::new() };
    let mut starts = 1..MAX_STARTS;
    loop {
        // Before the read, so that no change falls between that and the sleep.
        let changed = visit.signals.changed.notified();
        // After `waiter`, so that it is gone by the time that is dropped.
        let presence = Arc::new(());
        asker.presence = Arc::downgrade(&presence);
        let reached;
        waiter.is_driving = true;
        (reached, asker) = shared.run_to_end(advance(shared.clone(), asker)).await?;
        waiter.is_driving = false;
        match reached.or_else(|error| waiter.refusal().ok_or(error).map(Reached::Refusal))? {
            Reached::Refusal(refusal) => return Err(refusal),
            Reached::Permit(granted) => return Ok(Decided::Permitted(granted)),
            Reached::Pending(gate) => return Ok(Decided::Pending(gate)),
            Reached::Start(granted, started, marks) => {
                if shared.now() >= granted.lapses_at {
                    return Err(Refusal::Lapsed);
                }
                if waiter.take_start(&granted, marks) {
                    return Ok(Decided::Started(granted, started));
                }
                starts.next().ok_or(Refusal::Stale)?;
            }
            Reached::Wait(Some(until)) => {
                _ = tokio::time::timeout(shared.now().until(until), changed).await
            }
            Reached::Wait(None) => changed.await,
            Reached::NeedOfRoom => return Err(StoreError::conflict().into()),
        }
    }
}

/// Drives the loop, and counts the session's gates for it whenever it asks.
async fn advance(shared: Arc<Shared>, mut asker: Asker) -> (Result<Reached, StoreError>, Asker) {
    let call = asker.call.facts.clone();
    let reached = async {
        store_resets(&shared).await?;
        let mut reached = drive(&shared, &call, Some(&mut asker), None).await?;
        for _ in 0..MAX_ROUNDS {
            let (Reached::NeedOfRoom, Some(cap)) = (&reached, shared.config.caps.max_open) else {
                break;
            };
            // Held until the room is used, so that this process's own calls take turns at it.
            let counted = Box::pin(catch_up(&shared)).await?;
            let drafts = shared.memory.calls(|it| it.gate.as_ref().is_some_and(|it| it.is_draft()));
            let room = Room { free: cap.saturating_sub(counted.open_gates), drafts: drafts.len() };
            let version = (key::mail(shared.ledger.id()), counted.mail.and_then(|mail| mail.gates));
            reached =
                Box::pin(drive(&shared, &call, Some(&mut asker), Some((room, vec![version]))))
                    .await?;
        }
        Ok(reached)
    }
    .await;
    if shared.memory.edit(&call, |local, _| local.needs_watching())
        || shared.config.caps.max_open.is_some()
    {
        nudge(&shared);
    }
    (reached, asker)
}

/// When the last of these goes, a gate that nobody keeps is abandoned.
struct Waiter<'a> {
    shared: &'a Arc<Shared>,
    visit: &'a Visit<'a>,
    is_driving: bool,
}

impl Waiter<'_> {
    /// Memory has no version, so it is read once more between the commit and the handing over.
    fn take_start(&self, granted: &Granted, before: Marks) -> bool {
        self.visit.edit(|local, around| {
            let is_taken = may_hand_over(&granted.approval, before, around.marks);
            if is_taken {
                local.write = None;
                local.gate.iter_mut().for_each(|known| known.review = LocalReview::Over);
            }
            is_taken
        })
    }

    /// A refusal that has taken effect says more than that the store cannot be read.
    fn refusal(&self) -> Option<Refusal> {
        self.visit.edit(|local, _| Some(Refusal::of_ending(&local.refusal.as_ref()?.ending)))
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        let owes = self.visit.edit(|local, around| {
            local.waiters -= 1;
            let is_unwanted = local.waiters == 0 && around.stop.is_none();
            local
                .undecided_gate()
                .into_iter()
                .for_each(|it| it.is_abandoned |= is_unwanted && !it.is_kept);
            local.owes()
        });
        // A loop that is still running may yet store a start that nobody takes.
        if owes || self.is_driving {
            let (shared, call) = (self.shared.clone(), self.visit.call.clone());
            let tidy = async move {
                warn_if_unrecorded(settle(&shared, &call).await.map_err(Into::into));
                nudge(&shared);
            };
            self.shared.runtime.spawn(tidy.in_current_span());
        }
    }
}
