//! One session's host and its person: they call, answer, interrupt, restore and call again.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use harness_rig::{
    Approved, Choice, Gate, GateEvent, Refusal, Rig, Session, SessionError, Submitted, Turn,
};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::plan::{Person, Plan, Way, roll};
use crate::rig::MAX_OPEN;
use crate::witness::{Witness, count, count_refusal};

pub(crate) const CALLS_PER_SESSION: u64 = 128;
const LANES: u64 = 4;

#[derive(Clone)]
struct Host {
    turn: Turn,
    witness: Arc<Mutex<Witness>>,
}

/// Half of the session's calls under one holder; then the rest, with some of those again.
pub(crate) async fn run_session(rig: Rig, number: u64) {
    let witness = Arc::default();
    let first = number * CALLS_PER_SESSION;
    let (middle, end) = (first + CALLS_PER_SESSION / 2, first + CALLS_PER_SESSION);

    let host = Host::open(&rig, number, &witness).await;
    let mut people = JoinSet::new();
    people.spawn(host.clone().be_the_person());
    let work = host.work((first..middle).collect());
    sleep(Duration::from_millis(roll(("handover", number), 1500))).await;
    // Otherwise the first holder is still at work when the second takes over.
    if number.is_multiple_of(2) {
        _ = host.session().suspend().await;
    }
    let next = Host::open(&rig, number, &witness).await;
    people.spawn(next.clone().be_the_person());
    let more = next.work((first..middle).step_by(3).chain(middle..end).collect());
    if number.is_multiple_of(5) {
        sleep(Duration::from_millis(roll(("close", number), 1500))).await;
        _ = next.session().close().await;
    }
    work.join_all().await;
    more.join_all().await;

    for session in [host.session(), next.session()] {
        crate::eventually("a slot is left over", || session.open_gate_count() == 0).await;
    }
    while let Err(SessionError::Store(_)) = next.session().close().await {}
}

impl Host {
    async fn open(rig: &Rig, number: u64, witness: &Arc<Mutex<Witness>>) -> Self {
        loop {
            let opening = rig.session(format!("/{number}")).id("session").open();
            let Ok(session) = opening.await else { continue };
            if let Ok(turn) = session.turn("work").id("turn").await {
                return Self { turn, witness: witness.clone() };
            }
        }
    }

    fn session(&self) -> &Session {
        self.turn.session()
    }

    fn work(&self, calls: Vec<u64>) -> JoinSet<()> {
        let mut lanes = JoinSet::new();
        for lane in 0..LANES {
            let plans: Vec<_> = calls.iter().filter(|it| *it % LANES == lane).copied().collect();
            let host = self.clone();
            lanes.spawn(async move {
                for plan in plans.into_iter().map(Plan) {
                    host.make(plan).await.inspect_err(count_refusal).ok();
                    assert!(host.session().open_gate_count() <= MAX_OPEN, "the cap is broken");
                }
            });
        }
        lanes
    }

    async fn make(&self, plan: Plan) -> Result<(), Refusal> {
        let tool = async |call| self.tool(plan, &call);
        let call = async || self.turn.call(plan.call(), tool).await.map(drop);
        let pause = Duration::from_millis(roll(("pause", plan), 4));
        match plan.way() {
            Way::Call => call().await,
            Way::Authorize => {
                let permit = self.turn.authorize(plan.call()).await?;
                sleep(pause).await;
                permit.run(tool).await.map(drop)
            }
            Way::Submit => loop {
                match self.turn.submit(plan.call()).await? {
                    Submitted::Permitted(permit) => break permit.run(tool).await.map(drop),
                    Submitted::Pending(_) => sleep(Duration::from_millis(50)).await,
                }
            },
            Way::DropAndRetry => {
                _ = timeout(pause, call()).await;
                call().await
            }
            Way::TwiceAtOnce => {
                let (one, other) = tokio::join!(call(), call());
                one.and(other)
            }
        }
    }

    fn tool(&self, plan: Plan, call: &Approved) -> Result<(), ()> {
        assert_eq!(call.arguments(), plan.0, "another call was approved");
        let judged = self.witness.lock().unwrap().judge(plan, call.approval());
        count(judged.unwrap_or_else(|violation| panic!("{plan:?} {violation}")));
        Ok(())
    }

    async fn be_the_person(self) {
        let mut gates = self.session().gates();
        while let Some(event) = gates.next().await {
            let GateEvent::Opened(gate) = event else { continue };
            let plan = Plan::named(gate.call_key());
            if roll(("speaks", plan), 20) == 0 {
                self.speak().await;
            }
            tokio::spawn(self.clone().answer(gate, plan));
        }
    }

    async fn speak(&self) {
        // One at a time, though two holders each have a person.
        if self.witness.lock().unwrap().starts_speaking() {
            _ = self.session().user_message("more").await;
            self.witness.lock().unwrap().stops_speaking();
        }
    }

    async fn answer(self, gate: Gate, plan: Plan) {
        let choice = match plan.person() {
            Person::Approves => Choice::ApproveOnce,
            Person::Denies => Choice::Deny,
            Person::Ignores => return,
        };
        sleep(Duration::from_millis(roll(("thinks", plan), 3))).await;
        let speech = self.witness.lock().unwrap().is_answering(plan, choice);
        let answered = match roll(("from another process", plan), 3) {
            0 => self.session().scope().respond(gate.id(), choice).await,
            _ => self.session().respond(gate.id(), choice).await,
        };
        if answered.is_ok() && choice == Choice::Deny {
            self.witness.lock().unwrap().has_denied(plan, speech);
        }
    }
}
