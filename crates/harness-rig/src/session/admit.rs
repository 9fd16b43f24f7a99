//! Gives a call its gate, within the session's caps.
//!
//! Invariant: a gate is stored before it is reviewed, announced or answered.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use harness_gate::Unmet;
use harness_hook::{Call, Operation};
use tracing::Instrument;
use uuid::Uuid;

use super::error::stopped;
use super::live::{Live, Ticket};
use super::review::Plan;
use super::{Core, Turn};
use crate::call::Prepared;
use crate::gate::{Admission, Facts, Interest, Written};
use crate::ledger::{Change, EndedGate, StoredGate};
use crate::{Ending, Gate, GateId, Refusal, Ruling};

impl Core {
    /// Opens a gate for the call, in place of the one that it `had`.
    pub(super) async fn admit(
        self: &Arc<Self>,
        turn: &Turn,
        call: &Prepared,
        unmet: Unmet,
        had: Option<&EndedGate>,
        interest: Interest,
    ) -> Result<Ticket, Refusal> {
        let timeout = match self.rig.caps.timeout(call.wait, self.rig.timeouts.gate) {
            Ok(timeout) => timeout,
            Err(refusal) => return Err(self.refuse(call, Ruling::TimeoutTooLong, refusal).await),
        };
        let now = self.now();
        let facts = Arc::new(Facts {
            id: GateId(Uuid::new_v4()),
            owner: self.stored.owner.clone(),
            site: call.site.clone(),
            request: call.request.clone(),
            unmet,
            opened_at: now,
            deadline: timeout.map(|timeout| now.plus(timeout)),
            headless: self.is_headless,
        });
        let gate = Gate { preview: call.preview(), ..Gate::as_stored(facts.clone()) };
        let live = Live::new(gate, turn.counts().clone());
        // All that can panic in the host's code comes before the slot is taken.
        let plan = self.plan_review(turn, call, &live, had);
        let change =
            plan.record_start(self.change().take_call(call.id, had).open_gate(&facts), &facts);

        let ticket = |live| Ticket { core: self.clone(), live, interest };
        match self.take_slot(&live, interest, self.rig.caps.max_open) {
            Admission::Admitted => {}
            Admission::Joined(twin) => return Ok(ticket(twin)),
            Admission::Stopped(stop) => return Err(stopped(stop).into()),
            Admission::Full => {
                return Err(self.refuse(call, Ruling::OverCapacity, Refusal::OverCapacity).await);
            }
        }
        if self.rig.hooks.watches(Operation::GateWait) {
            let wait =
                Call::gate_wait(call.origin.clone(), call.tool.clone(), facts.id.to_string());
            live.observe_wait(self.rig.hooks.observe(&wait));
        }
        self.spawn_write(self.clone().store_opening(live.clone(), change, plan));
        Ok(ticket(live))
    }

    /// Takes back the gates that an earlier holder left open, for a person alone.
    pub(super) async fn adopt(self: &Arc<Self>, stored: Vec<StoredGate>) {
        let open = |gate| if let StoredGate::Open(facts) = gate { Some(facts) } else { None };
        let mut gates: Vec<_> = stored.into_iter().filter_map(open).collect();
        gates.sort_by_key(|facts| facts.opened_at);
        for facts in gates {
            let live = Live::new(Gate::as_stored(facts), Arc::default());
            // They were admitted once, so the cap only keeps new ones out.
            self.take_slot(&live, Interest::Keeper, None);
            self.table.settle(live.id(), Written::Stored);
            if live.facts.is_overdue(self.now()) {
                self.refuse_gate(&live, Ending::TimedOut);
            } else if live.facts.headless {
                self.refuse_gate(&live, Ending::Unattended);
            } else {
                live.announce(&self.board);
            }
        }
        self.writers.closed().await;
    }

    fn take_slot(
        self: &Arc<Self>,
        live: &Arc<Live>,
        interest: Interest,
        cap: Option<usize>,
    ) -> Admission<Arc<Live>> {
        self.has_had_gates.store(true, Ordering::SeqCst);
        let gate = (live.id(), live.facts.call_id(), live.facts.deadline);
        let admission = self.table.admit(gate, live.clone(), interest, cap);
        self.watcher.wake(self);
        admission
    }

    async fn store_opening(self: Arc<Self>, live: Arc<Live>, change: Change, plan: Plan) {
        if let Err(error) = self.commit(change).await {
            self.settle(&live, Written::Failed, Err(error));
            return;
        }
        self.table.settle(live.id(), Written::Stored);
        live.stage.send_modify(|_| {});
        self.runtime.spawn(self.clone().review(live, plan).in_current_span());
    }
}
