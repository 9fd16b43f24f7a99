//! One session from its opening to its close: a holder, a second process that joins it, and a third
//! that takes over from the first.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use harness_rig::store::Store;
use harness_rig::{Ledger, Scope, SessionError};
use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::history::{HandleId, Witness};
use crate::host::Host;
use crate::people::Person;
use crate::plan::{GROUP, Plan, pick, roll};
use crate::store::{Network, UnreliableStore};
use crate::trouble::{LONG_ENOUGH, eventually, pause};
use crate::{oracle, rig};

const GROUPS: u64 = 16;
pub(crate) const CALLS: u64 = GROUPS * GROUP;

const HOLDER: HandleId = 0;
const JOINER: HandleId = 1;
const SUCCESSOR: HandleId = 2;

/// Two connections to one store, as two processes would have.
pub(crate) type Stores = [Arc<dyn Store>; 2];

pub(crate) struct Episode {
    number: u64,
    stores: Stores,
    /// Its own while it lasts, and reached without faults.
    scope: Scope,
    network: Arc<Network>,
    witness: Arc<Witness>,
}

impl Episode {
    pub(crate) fn new(number: u64, stores: Stores, scope: &str) -> Self {
        let sound = Ledger::new(stores[0].clone()).with_time_limit(LONG_ENOUGH);
        let faults = pick(("faults", number), &[(2, 2), (2, 15), (1, 80)]).into();
        let network = Arc::new(Network { faults, ..Network::default() });
        let (scope, witness) = (sound.scope(scope).unwrap(), Arc::new(Witness::new(number)));
        Self { number, stores, scope, network, witness }
    }

    pub(crate) async fn run(self) {
        let mut people = JoinSet::new();
        let hosts = self.work(&mut people).await;
        self.check_that_all_settles(&hosts).await;
        people.shutdown().await;
        while let Err(SessionError::Store(_)) = hosts[1].turn.session().close().await {}
        assert!(self.writes_land().await);

        let judged = oracle::judge(&self.witness.history());
        judged.unwrap_or_else(|(plan, broken)| self.fail(plan, broken));
        for rule in self.scope.rules().await.unwrap() {
            self.scope.remove_rule(&rule).await.unwrap();
        }
    }

    /// Gives the hosts in the order of their handles' numbers.
    async fn work(&self, people: &mut JoinSet<()>) -> Vec<Host> {
        let mut hosts = vec![self.open(HOLDER, people).await, self.open(JOINER, people).await];
        people.spawn(hosts[1].person.clone().patrol());
        let handover = roll(("handover", self.number), GROUPS - 1);
        for group in 0..GROUPS {
            let first = self.number * CALLS + group * GROUP;
            let mut calls = JoinSet::new();
            let pair = [&hosts[if group > handover { 2 } else { 0 }], &hosts[1]];
            // After a handover, the calls that it cut short are made again.
            let again = if group == handover + 1 { GROUP } else { 0 };
            for plan in (first - again..first + GROUP).map(Plan) {
                let side = usize::from(roll(("joiner", plan), 3) == 0);
                calls.spawn(pair[side].clone().make(plan, pair[1 - side].clone()));
            }
            if group == handover {
                pause(self.witness.roll(20)).await;
                // Otherwise the holder is still at work when its successor takes over.
                if self.number.is_multiple_of(2) {
                    _ = hosts[0].turn.session().suspend().await;
                }
                hosts.push(self.open(SUCCESSOR, people).await);
            }
            if group == GROUPS - 1 && self.number.is_multiple_of(3) {
                pause(self.witness.roll(20)).await;
                _ = hosts[2].turn.session().close().await;
            }
            if timeout(LONG_ENOUGH, calls.join_all()).await.is_err() {
                self.fail(Plan(first), "hangs, or another call of its group does");
            }
        }
        hosts
    }

    async fn open(&self, handle: HandleId, people: &mut JoinSet<()>) -> Host {
        let rig = rig::define(self.connection(handle == JOINER)).unwrap();
        let outside = Ledger::new(self.connection(true)).with_time_limit(rig::PATIENCE);
        let outside = outside.scope(self.scope.name()).unwrap();
        loop {
            let draft = rig.session("/").scope(self.scope.name()).id(self.number.to_string());
            let opened = if handle == JOINER { draft.join().await } else { draft.open().await };
            let Ok(session) = opened else { continue };
            let Ok(turn) = session.turn("work").id("turn").await else { continue };
            let person = Person { handle, session, outside, witness: self.witness.clone() };
            people.spawn(person.clone().attend());
            return Host { turn, person };
        }
    }

    fn connection(&self, is_second: bool) -> UnreliableStore {
        let sound = self.stores[usize::from(is_second)].clone();
        UnreliableStore { sound, network: self.network.clone(), witness: self.witness.clone() }
    }

    /// Once the store is sound again, no gate is left listed and no start is left unexplained.
    async fn check_that_all_settles(&self, hosts: &[Host]) {
        self.network.faults.store(0, SeqCst);
        assert!(self.writes_land().await);
        let listed = || hosts.iter().flat_map(|host| host.turn.session().gates().list()).next();
        if !eventually(|| async { listed().is_none() }).await {
            listed()
                .inspect(|gate| self.fail(Plan::named(gate.call_key()), "stays listed as open"));
        }
        let unhanded = || async {
            let started = self.scope.started_calls(Some(&self.number.to_string())).await.unwrap();
            let mut plans = started.iter().map(|started| Plan::named(started.call().key()));
            plans.find(|plan| self.witness.history().runs.iter().all(|run| run.plan != *plan))
        };
        if !eventually(|| async { unhanded().await.is_none() }).await {
            unhanded().await.inspect(|plan| self.fail(*plan, "stays started, and never ran"));
        }
    }

    async fn writes_land(&self) -> bool {
        eventually(|| async { self.network.writes_under_way.load(SeqCst) == 0 }).await
    }

    /// Prints all that bears on the call, since the scheduler will not repeat it.
    fn fail(&self, plan: Plan, broken: &str) {
        let (history, action) = (self.witness.history(), plan.action());
        let saves = |shown: &[String]| shown.iter().any(|need| action.needs().contains(need));
        let answers = history.answers.iter().enumerate();
        for (place, answer) in
            answers.filter(|(_, it)| it.plan.action() == action || saves(&it.shown))
        {
            eprintln!("{place}: {:?} {answer:?}", answer.plan.action());
        }
        let reviews = history.reviews.iter().enumerate().filter(|(_, it)| it.action == action);
        reviews.for_each(|(place, review)| eprintln!("{place}: {review:?}"));
        let runs = history.runs.iter().filter(|run| run.plan.action() == action);
        runs.for_each(|run| eprintln!("{run:?}"));
        eprintln!("{:?}\n{:?}", history.messages, history.removals);
        let (way, needs) = (plan.way(), action.needs());
        panic!("in session {}, {plan:?} ({way:?}, {action:?}, {needs:?}) {broken}", self.number);
    }
}
