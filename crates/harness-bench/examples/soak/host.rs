//! Makes calls through one handle of a session, in each of the ways that a host can.

use harness_hook::Outcome;
use harness_rig::{Approval, Approved, Permit, Refusal, Submitted, Turn};

use crate::history::{Claim, Run, Tick};
use crate::people::{Person, place_of};
use crate::plan::{Plan, Way};
use crate::tally::count;
use crate::trouble::{drop_after, pause};

#[derive(Clone)]
pub(crate) struct Host {
    pub(crate) turn: Turn,
    pub(crate) person: Person,
}

impl Host {
    /// `other` is another handle of the session, as a second process would have.
    pub(crate) async fn make(self, plan: Plan, other: Self) {
        let witness = &self.person.witness;
        pause(witness.roll(3) * witness.roll(8)).await;
        let result = match plan.way() {
            Way::Call => self.call(plan).await,
            Way::Start => self.start(plan).await,
            Way::Authorize => {
                async { self.redeem(plan, self.turn.authorize(plan.call()).await?).await }.await
            }
            Way::Submit => self.submit(plan).await,
            Way::DropAndRetry => {
                drop_after(witness.roll(12), self.call(plan)).await;
                if witness.roll(2) == 0 { &self } else { &other }.call(plan).await
            }
            Way::TwiceAtOnce => {
                let (one, another) = tokio::join!(self.call(plan), other.call(plan));
                another.inspect_err(|refusal| self.hear(plan, refusal)).ok();
                one
            }
        };
        result.inspect_err(|refusal| self.hear(plan, refusal)).ok();
    }

    async fn call(&self, plan: Plan) -> Result<(), Refusal> {
        let asked = self.person.witness.tick();
        self.turn.call(plan.call(), async |call| self.tool(plan, asked, &call)).await.map(drop)
    }

    async fn start(&self, plan: Plan) -> Result<(), Refusal> {
        let asked = self.person.witness.tick();
        let execution = self.turn.start(plan.call()).await?;
        _ = self.tool(plan, asked, execution.approved());
        _ = execution.finish(Outcome::Completed).await;
        Ok(())
    }

    async fn submit(&self, plan: Plan) -> Result<(), Refusal> {
        let mut millis = 10;
        loop {
            match self.turn.submit(plan.call()).await? {
                Submitted::Permitted(permit) => return self.redeem(plan, permit).await,
                Submitted::Pending(_) => pause(millis).await,
            }
            millis = (2 * millis).min(200);
        }
    }

    /// Holds the permit while things change, and then starts it.
    async fn redeem(&self, plan: Plan, permit: Permit) -> Result<(), Refusal> {
        let witness = &self.person.witness;
        match witness.roll(20) {
            0 => self.person.speak().await,
            1..4 => self.person.remove_rules().await,
            _ => pause(witness.roll(3) * witness.roll(15)).await,
        }
        let asked = witness.tick();
        permit.run(async |call| self.tool(plan, asked, &call)).await.map(drop)
    }

    fn tool(&self, plan: Plan, asked: Tick, call: &Approved) -> Result<(), ()> {
        let is_ours = Plan::named(call.key()) == plan && call.arguments() == plan.action().0;
        assert!(is_ours, "{plan:?} was handed another call");
        let (claim, what) = match call.approval() {
            Approval::User(answer) => (Claim::Answer(place_of(answer)), "ran: person"),
            Approval::Review(review) => {
                let place = review.findings()[0].rationale().parse();
                (Claim::Review(place.expect("no classifier was for it")), "ran: review")
            }
            _ => (Claim::Rules, "ran: rules"),
        };
        count(what);
        let Person { handle, witness, .. } = &self.person;
        let run = Run { plan, handle: *handle, claim, asked, ran: witness.tick() };
        witness.history().runs.push(run);
        Ok(())
    }

    fn hear(&self, plan: Plan, refusal: &Refusal) {
        if let Refusal::AlreadyRan(_) = refusal {
            self.person.witness.history().said_to_have_run.push(plan);
        }
        count(match refusal {
            Refusal::Guard(_) => "refused: guard",
            Refusal::Rule(_) => "refused: rule",
            Refusal::User(_) => "refused: person",
            Refusal::TimedOut => "refused: timed out",
            Refusal::OverCapacity => "refused: over capacity",
            Refusal::Stale => "refused: stale",
            Refusal::AlreadyRan(_) | Refusal::OutcomeUnknown => "refused: started before",
            Refusal::Session(_) => "refused: session or store",
            other => panic!("{plan:?} had no cause to be refused: {other}"),
        });
    }
}
