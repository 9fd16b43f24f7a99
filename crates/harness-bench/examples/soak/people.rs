//! The people around a session. They answer, change their minds, speak and remove rules, and note
//! what they are told.

use std::sync::Arc;

use harness_rig::{Answer, AnswerError, Choice, Ending, Gate, GateEvent, Scope, Session};
use tokio::task::JoinSet;

use crate::history::{Given, HandleId, Message, NEVER, Removal, Told, Witness, add};
use crate::plan::{Plan, pick};
use crate::rig::MAX_OPEN;
use crate::tally::count;
use crate::trouble::{drop_after, pause};

/// Someone at one handle of the session.
#[derive(Clone)]
pub(crate) struct Person {
    pub(crate) handle: HandleId,
    pub(crate) session: Session,
    /// The scope as a process with no session has it.
    pub(crate) outside: Scope,
    pub(crate) witness: Arc<Witness>,
}

impl Person {
    /// Answers the gates that the handle announces.
    pub(crate) async fn attend(self) {
        let (mut gates, mut answering) = (self.session.gates(), JoinSet::new());
        while let Some(event) = gates.next().await {
            if let GateEvent::Opened(gate) = event {
                answering.spawn(self.clone().consider(gate));
            }
        }
        answering.join_all().await;
    }

    /// Looks at the stored gates now and then, as an operator would, and sees to those that have no
    /// deadline. So a call hangs only if the rig misses an answer.
    pub(crate) async fn patrol(self) {
        loop {
            pause(150).await;
            let gates = self.check_cap().await;
            for gate in gates.iter().filter(|gate| gate.deadline().is_none()) {
                self.answer(gate, self.choose(gate), None).await;
            }
        }
    }

    pub(crate) async fn speak(&self) {
        let message = Message { began: self.witness.tick(), ended: NEVER, was_taken: false };
        let place = add(&mut self.witness.history().messages, message);
        let was_taken = self.session.user_message("more").await.is_ok();
        let (ended, message) = (self.witness.tick(), &mut self.witness.history().messages[place]);
        (message.ended, message.was_taken) = (ended, was_taken);
    }

    pub(crate) async fn remove_rules(&self) {
        for listed in self.outside.rules().await.unwrap_or_default() {
            let began = self.witness.tick();
            if let Ok(true) = self.outside.remove_rule(&listed).await {
                count("a rule was removed");
                let saved_by =
                    listed.session().map_or(Choice::ApproveAlways, |_| Choice::ApproveForSession);
                let (need, ended) = (listed.rule().match_text().into(), self.witness.tick());
                self.witness.history().removals.push(Removal { need, saved_by, began, ended });
            }
        }
    }

    async fn check_cap(&self) -> Vec<Gate> {
        let gates = self.outside.open_gates().await.unwrap_or_default();
        assert!(gates.len() <= MAX_OPEN, "{} gates are open, over the cap", gates.len());
        gates
    }

    async fn consider(self, gate: Gate) {
        let roll = |sides| self.witness.roll(sides);
        pause(roll(3) * roll(6)).await;
        match roll(60) {
            0 => return,
            1..3 => self.speak().await,
            3..12 => drop(self.check_cap().await),
            12..24 => self.remove_rules().await,
            _ => {}
        }
        let through = || (roll(3) > 0).then_some(self.handle);
        let told = self.answer(&gate, self.choose(&gate), through()).await;
        if matches!(told, Told::Unconfirmed | Told::TakenHere) && roll(4) > 0 {
            pause(roll(3) * roll(25)).await;
            let choice = if roll(2) == 0 { Choice::Deny } else { self.choose(&gate) };
            self.answer(&gate, choice, through()).await;
        }
    }

    fn choose(&self, gate: &Gate) -> Choice {
        use Choice::{ApproveAlways, ApproveForSession, ApproveOnce, Deny};
        let choices = [(10, ApproveOnce), (1, ApproveForSession), (1, ApproveAlways), (5, Deny)];
        let choice = pick(self.witness.roll(u64::MAX), &choices);
        if gate.choices().contains(&choice) { choice } else { ApproveOnce }
    }

    /// The answer's note is its place in the history.
    async fn answer(&self, gate: &Gate, choice: Choice, through: Option<HandleId>) -> Told {
        let given = Given {
            plan: Plan::named(gate.call_key()),
            gate: gate.id(),
            shown: gate.unmet().map(|need| need.match_text().into()).collect(),
            choice,
            through,
            began: self.witness.tick(),
            told: Told::Unconfirmed,
            ended: NEVER,
        };
        let place = add(&mut self.witness.history().answers, given);
        let answer = Answer::new(choice).with_note(place.to_string());
        let reply = async {
            match through {
                Some(_) => self.session.respond(gate.id(), answer).await,
                None => self.outside.respond(gate.id(), answer).await,
            }
        };
        let reply = match self.witness.roll(25) {
            0 => drop_after(self.witness.roll(5), reply).await,
            _ => Some(reply.await),
        };
        let (told, what) = hear(reply);
        count(what);
        let (ended, given) = (self.witness.tick(), &mut self.witness.history().answers[place]);
        (given.told, given.ended) = (told, ended);
        told
    }
}

pub(crate) fn place_of(answer: &Answer) -> usize {
    answer.note().and_then(|note| note.parse().ok()).expect("every answer has its place")
}

fn hear(reply: Option<Result<(), AnswerError>>) -> (Told, &'static str) {
    match reply {
        Some(Ok(())) => (Told::Taken, "answered: taken"),
        Some(Err(AnswerError::Unrecorded(_))) => (Told::TakenHere, "answered: denied, not stored"),
        None | Some(Err(AnswerError::Store(_))) => (Told::Unconfirmed, "answered: unconfirmed"),
        Some(Err(AnswerError::Ended(ending))) => {
            let told = match ending {
                _ if !ending.is_approval() => Told::AlreadyRefused,
                Ending::Answered(first) => Told::AlreadyApproved(Some(place_of(&first))),
                _ => Told::AlreadyApproved(None),
            };
            (told, "answered: too late")
        }
        Some(Err(AnswerError::NotFound)) => (Told::NoSuchGate, "answered: no such gate"),
        Some(Err(other)) => panic!("a sound answer was refused: {other}"),
    }
}
