//! One session of refunds in two processes, under approvers, budgets and changed arguments.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use harness_gate::{Budget, CallRule, CallRules, DecidedBy};
use harness_rig::*;
use serde_json::{Value, json};
use tokio::{task::JoinSet, time::timeout};

use crate::desk_oracle::{self, Book, Heard, Paid, Said, Verdict};
use crate::desk_oracle::{FORBIDDEN, HARD_CAP, LARGE, PEOPLE, SMALL, SOFT_CAP};
use crate::episode::{CALLS, Stores};
use crate::history::Witness;
use crate::plan::{GROUP, pick};
use crate::rig::PATIENCE;
use crate::store::{Network, UnreliableStore};
use crate::tally::count;
use crate::trouble::{LONG_ENOUGH, drop_after, eventually, pause};

pub(crate) struct Desk {
    number: u64,
    stores: Stores,
    scope: Scope,
    network: Arc<Network>,
    witness: Arc<Witness>,
    book: Mutex<Book>,
}

fn rules() -> CallRules {
    let is = |test: fn(u64) -> bool| move |it: &Value| Some(test(it["amount"].as_u64()?));
    let sum = |name, limit: u64| Budget::sum(name, "refund", "amount", limit as f64).per_session();
    let rules = CallRules::draft("desk")
        .rule(CallRule::allow("refund").when(is(|amount| amount <= SMALL)))
        .rule(CallRule::deny("refund").when(is(|amount| amount == FORBIDDEN)))
        .rule(
            CallRule::ask("refund").when(is(|amount| amount >= LARGE)).role("finance").approvers(2),
        )
        .budget(sum("soft", SOFT_CAP).when(is(|amount| amount <= SMALL)))
        .budget(sum("hard", HARD_CAP).refusing());
    rules.show("refund", ["amount"]).build().unwrap()
}

fn refund(key: u64, amount: u64) -> ToolCall {
    let call =
        ToolCall::new("refund", json!({ "key": key, "amount": amount })).key(key.to_string());
    call.accept_changes(|arguments| Some(ToolCall::new("refund", arguments)))
}

impl Desk {
    pub(crate) async fn run(number: u64, stores: Stores, scope: &str) {
        let scope =
            Ledger::new(stores[0].clone()).with_time_limit(LONG_ENOUGH).scope(scope).unwrap();
        let faults = pick(("faults", number), &[(2, 2), (2, 15), (1, 80)]).into();
        let network = Arc::new(Network { faults, ..Network::default() });
        let (witness, book) = (Arc::new(Witness::new(number)), Mutex::default());
        let desk = Arc::new(Self { number, stores, scope, network, witness, book });
        let (turns, mut people) = ([desk.join(0).await, desk.join(1).await], JoinSet::new());
        turns.iter().for_each(|turn| _ = people.spawn(desk.clone().attend(turn.session().clone())));
        for group in 0..CALLS / GROUP {
            let mut calls = JoinSet::new();
            for key in group * GROUP..(group + 1) * GROUP {
                calls.spawn(desk.clone().make(key, turns.clone()));
            }
            assert!(timeout(LONG_ENOUGH, calls.join_all()).await.is_ok(), "desk {number} hangs");
        }
        people.shutdown().await;
        desk.check(&turns[0]).await;
        while let Err(SessionError::Store(_)) = turns[0].session().close().await {}
        assert!(eventually(|| async { desk.network.writes_under_way.load(SeqCst) == 0 }).await);
    }

    async fn join(&self, side: usize) -> Turn {
        let (network, witness) = (self.network.clone(), self.witness.clone());
        let store = UnreliableStore { sound: self.stores[side].clone(), network, witness };
        let timeouts =
            Timeouts::new().store(PATIENCE).gate(PATIENCE).poll(Duration::from_millis(80));
        let rig =
            Rig::define().call_rules(rules()).timeouts(timeouts).store(store).build().unwrap();
        loop {
            let draft = rig.session("/").scope(self.scope.name()).id(self.number.to_string());
            let Ok(session) = draft.requester(desk_oracle::REQUESTER).join().await else {
                continue;
            };
            if let Ok(turn) = session.turn("work").id("turn").await {
                return turn;
            }
        }
    }

    fn amount(&self) -> u64 {
        pick(self.witness.roll(u64::MAX), &[(4, 1), (1, SMALL + 1), (3, LARGE)])
            + self.witness.roll(SMALL)
    }

    async fn make(self: Arc<Self>, key: u64, turns: [Turn; 2]) {
        let (asked_for, roll) = (self.amount(), |sides| self.witness.roll(sides));
        let pay = |side: usize| {
            let tool = |call: Approved| {
                let amount = call.arguments()["amount"].as_u64().unwrap();
                let by_rules = matches!(call.approval(), Approval::Rules(_));
                assert_eq!(call.changed_by().is_some(), amount != asked_for);
                count(if amount == asked_for { "desk: paid" } else { "desk: paid as changed" });
                self.book.lock().unwrap().paid.push(Paid { key, asked_for, amount, by_rules });
                std::future::ready(Ok::<_, ()>(()))
            };
            turns[side].call(refund(key, asked_for), tool)
        };
        let side = roll(2) as usize;
        let result = match roll(4) {
            0 => tokio::join!(pay(0), pay(1)).0,
            1 => {
                drop_after(roll(12), pay(side)).await;
                pay(roll(2) as usize).await
            }
            _ => pay(side).await,
        };
        if let Err(Refusal::Rule(DecidedBy::Budget(_))) = result {
            count("desk: over a budget");
        }
    }

    async fn attend(self: Arc<Self>, session: Session) {
        let (mut gates, mut answering) = (session.gates(), JoinSet::new());
        while let Some(event) = gates.next().await {
            let GateEvent::Opened(gate) = event else { continue };
            for _ in 0..3 {
                answering.spawn(self.clone().answer(session.clone(), gate.clone()));
            }
        }
    }

    async fn answer(self: Arc<Self>, session: Session, gate: Gate) {
        let roll = |sides| self.witness.roll(sides);
        pause(roll(10)).await;
        let (name, is_in_finance) = PEOPLE[roll(PEOPLE.len() as u64) as usize];
        let (verdict, answer) = match (roll(12), self.amount()) {
            (0, _) => (Verdict::No, Choice::Deny.into()),
            (1 | 2, amount) => (
                Verdict::ChangeTo(amount),
                Answer::approve_with_changes(json!({ "amount": amount })),
            ),
            _ => (Verdict::Yes, Choice::ApproveOnce.into()),
        };
        let answer = answer.by(name).with_roles(is_in_finance.then_some("finance"));
        let said = Said {
            key: gate.call_key().parse().unwrap(),
            shown: gate.arguments().unwrap().fields()["amount"].as_u64().unwrap(),
            was_told_of_budget: gate.over_budgets().next().is_some(),
            gate: gate.id(),
            name,
            verdict,
            heard: Heard::Unconfirmed,
        };
        let place = crate::history::add(&mut self.book.lock().unwrap().said, said);
        let reply = match roll(2) {
            0 => session.respond(gate.id(), answer).await,
            _ => session.scope().respond(gate.id(), answer).await,
        };
        self.book.lock().unwrap().said[place].heard = match reply {
            Ok(()) => Heard::Taken,
            Err(AnswerError::Store(_) | AnswerError::Unrecorded(_)) => return,
            Err(AnswerError::Unqualified(_)) => {
                count("desk: an approval did not count");
                Heard::Refused
            }
            Err(_) => Heard::Refused,
        };
    }

    /// Once the store is sound again, the budget holds exactly what the tools have paid.
    async fn check(&self, turn: &Turn) {
        self.network.faults.store(0, SeqCst);
        assert!(eventually(|| async { self.network.writes_under_way.load(SeqCst) == 0 }).await);
        let paid: u64 = {
            let book = self.book.lock().unwrap();
            desk_oracle::judge(&book)
                .unwrap_or_else(|broken| panic!("at desk {}, {broken}: {book:#?}", self.number));
            book.paid.iter().map(|it| it.amount).sum()
        };
        let is_refused = |amount| async move {
            let result = turn.submit(refund(CALLS, amount).headless()).await;
            matches!(result, Err(Refusal::Rule(DecidedBy::Budget(_))))
        };
        let is_exact = || async { !is_refused(HARD_CAP - paid).await };
        assert!(eventually(is_exact).await, "desk {} has spent more than it paid", self.number);
        let over = HARD_CAP - paid + 1;
        assert!(
            over == FORBIDDEN || eventually(|| is_refused(over)).await,
            "desk {} has paid more than it spent",
            self.number
        );
    }
}
