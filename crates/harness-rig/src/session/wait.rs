//! One submission of a call: it drives the loop, sleeps between whiles, and takes the start.

use std::{iter::repeat_n, sync::Arc};

use tokio::time::timeout;
use tracing::Instrument;

use super::{drive::Asker, drive::Granted, drive::Reached, drive::drive, drive::settle};
use super::{local_gate::LocalGate, shared::Shared, shared::warn_if_unrecorded, visit::Visit};
use super::{watch::catch_up, watch::nudge, watch::store_resets};
use crate::decide::{Interest, Marks, Room, may_hand_over};
use crate::ledger::{MAX_ROUNDS, key};
use crate::model::{Refusal, StoreError, StoreResult};

/// Takes a call to its goal, or to a refusal.
pub(super) async fn pursue(shared: &Arc<Shared>, mut asker: Asker) -> Result<Reached, Refusal> {
    let call = asker.call.facts.clone();
    let visit = Visit::new(&shared.memory, &call);
    visit.edit(|local, _| local.waiters += 1);
    let mut waiter = Waiter { shared, visit: &visit, is_driving: false };
    let (mut needs_room, mut rounds) = (false, repeat_n(true, MAX_ROUNDS));
    loop {
        // Before the read, so that no change falls between that and the sleep.
        let changed = visit.signals.changed.notified();
        // After `waiter`, so that it is gone by the time that is dropped.
        let presence = Arc::new(());
        (asker.presence, waiter.is_driving) = (Arc::downgrade(&presence), true);
        let reached;
        (reached, asker) = shared.run_to_end(advance(shared.clone(), asker, needs_room)).await?;
        (waiter.is_driving, needs_room) = (false, false);
        // A refusal that has taken effect says more than that the store cannot be read.
        let unstored = || visit.edit(|it, _| Some(Refusal::of_ending(&it.refusal.as_ref()?.1)));
        match reached.map_err(|error| unstored().unwrap_or(error.into()))? {
            Reached::Refusal(refusal) => return Err(refusal),
            Reached::Wait(None) => changed.await,
            Reached::Wait(Some(until)) => _ = timeout(shared.now().until(until), changed).await,
            Reached::NeedOfRoom => needs_room = rounds.next().ok_or_else(StoreError::conflict)?,
            Reached::Start(it, ..) if shared.now() >= it.lapses_at => return Err(Refusal::Lapsed),
            Reached::Start(granted, _, marks) if !take_start(&visit, &granted, marks) => {}
            goal => return Ok(goal),
        }
    }
}

/// Drives the loop, after counting the session's gates for it if it `needs_room`.
async fn advance(
    shared: Arc<Shared>,
    mut asker: Asker,
    needs_room: bool,
) -> (StoreResult<Reached>, Asker) {
    let call = asker.call.facts.clone();
    let driven = async {
        store_resets(&shared).await?;
        // Held until the room is used, so that this process's own calls take turns at it.
        let counted = if needs_room { Some(Box::pin(catch_up(&shared)).await?) } else { None };
        let room = counted.as_deref().map(|([_, mail, _], open)| {
            let drafts = shared.memory.calls(|it| it.undecided().is_some_and(LocalGate::is_draft));
            let free = shared.config.caps.max_open.unwrap_or(0).saturating_sub(*open);
            (Room { free, drafts: drafts.len() }, (key::mail(shared.ledger.id()), *mail))
        });
        drive(&shared, &call, Some(&mut asker), room).await
    };
    let reached = driven.await;
    if needs_room || shared.memory.edit(&call, |local, _| local.due_at().is_some()) {
        nudge(&shared);
    }
    (reached, asker)
}

/// Memory has no version, so it is read once more between the commit and the handing over.
fn take_start(visit: &Visit<'_>, granted: &Granted, before: Marks) -> bool {
    visit.edit(|local, session| {
        let is_allowed = may_hand_over(&granted.approval, before, session.marks_for(visit.call));
        local.write.take_if(|_| is_allowed).inspect(|_| local.forget_approval()).is_some()
    })
}

/// When the last of these goes, a gate that nobody keeps is abandoned.
struct Waiter<'a> {
    shared: &'a Arc<Shared>,
    visit: &'a Visit<'a>,
    is_driving: bool,
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        let owes = self.visit.edit(|local, session| {
            local.waiters -= 1;
            let is_unwanted = local.waiters == 0 && session.marks.stop.is_none();
            let awaited = local.undecided_mut().filter(|gate| gate.interest == Interest::Awaited);
            if let Some(gate) = awaited.filter(|_| is_unwanted) {
                gate.interest = Interest::Abandoned;
            }
            local.owes()
        });
        // A loop that is still running may yet store a start that nobody takes.
        if owes || self.is_driving {
            let (shared, call) = (self.shared.clone(), self.visit.call.clone());
            let tidy = async move {
                warn_if_unrecorded(settle(&shared, call).await);
                nudge(&shared);
            };
            self.shared.runtime.spawn(tidy.in_current_span());
        }
    }
}
