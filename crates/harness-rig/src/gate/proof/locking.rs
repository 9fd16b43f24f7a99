//! The real [`Table`] under shuttle, which runs its threads in every order that its lock allows.

use std::sync::{Arc, Mutex};

use harness_gate::Digest;
use shuttle::thread;
use uuid::Uuid;

use crate::GateId;
use crate::gate::{Admission, Bid, Interest, Stop, Table, Written};
use crate::support::{Time, lock};

const GATE: GateId = GateId(Uuid::from_u128(1));
const DEADLINE: Time = Time(10);
const IN_TIME: Time = Time(9);

/// Shuttle switches threads only at the table's lock, so what a thread logs after one call to the
/// table is in the order of those calls.
struct Race {
    table: Table<GateId>,
    log: Mutex<Vec<Step>>,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
enum Step {
    Claimed(Bid),
    Settled,
    /// The table handed the gate back.
    Ended {
        approved: bool,
    },
    Revised,
    Stopped,
    Admitted,
    Kept,
}

type Racer = fn(&Race);

const RACERS: [Racer; 10] = [
    |race| race.bid(Bid::Approve, IN_TIME, Written::Stored),
    |race| race.bid(Bid::Approve, IN_TIME, Written::Failed),
    |race| race.bid(Bid::Deny, IN_TIME, Written::Failed),
    |race| race.bid(Bid::ApproveByReview(0), IN_TIME, Written::Stored),
    Race::time_out,
    Race::drop_the_waiter,
    Race::hear_the_user,
    Race::close,
    Race::suspend,
    Race::submit_again,
];

impl Race {
    /// One open gate, with one waiter, in a session that may have one.
    fn new() -> Arc<Self> {
        let race = Self { table: Table::new(), log: Mutex::default() };
        assert!(matches!(race.admit(GATE, Interest::Waiter), Admission::Admitted));
        assert_eq!(race.table.settle(GATE, Written::Stored), None);
        Arc::new(race)
    }

    fn admit(&self, id: GateId, interest: Interest) -> Admission<GateId> {
        let deadline = (id == GATE).then_some(DEADLINE);
        self.table.admit((id, Digest::of_fields(["call"]), deadline), id, interest, Some(1))
    }

    fn bid(&self, bid: Bid, now: Time, written: Written) {
        if self.table.claim(GATE, bid, now).is_err() {
            return;
        }
        self.note(Step::Claimed(bid));
        let ended = self.table.settle(GATE, written);
        self.note(Step::Settled);
        if ended.is_some() {
            let approved = matches!(bid, Bid::Approve | Bid::ApproveByReview(_));
            assert!(!approved || written == Written::Stored, "an unstored approval ended the gate");
            self.note(Step::Ended { approved });
        }
    }

    fn time_out(&self) {
        if !self.table.take_overdue(DEADLINE).0.is_empty() {
            self.bid(Bid::Refuse, DEADLINE, Written::Stored);
        }
    }

    fn drop_the_waiter(&self) {
        if self.table.leave(GATE) {
            self.bid(Bid::Abandon, IN_TIME, Written::Stored);
        }
    }

    fn hear_the_user(&self) {
        self.table.revise();
        self.note(Step::Revised);
    }

    fn close(&self) {
        let (_, left) = self.table.stop(Stop::Closed);
        self.note(Step::Stopped);
        if left.contains(&GATE) {
            self.bid(Bid::Refuse, IN_TIME, Written::Stored);
        }
    }

    fn suspend(&self) {
        let (_, let_go) = self.table.stop(Stop::Suspended);
        self.note(Step::Stopped);
        if let_go.contains(&GATE) {
            self.note(Step::Ended { approved: false });
        }
    }

    fn submit_again(&self) {
        match self.admit(GateId(Uuid::from_u128(2)), Interest::Keeper) {
            Admission::Admitted => self.note(Step::Admitted),
            Admission::Joined(_) => self.note(Step::Kept),
            Admission::Full => panic!("the only gate is the call's own"),
            Admission::Stopped(_) => {}
        }
    }

    fn note(&self, step: Step) {
        lock(&self.log).push(step);
    }

    fn check(&self) {
        // Whatever is left is refused, as a bid that was told to wait would do in the end.
        self.bid(Bid::Refuse, IN_TIME, Written::Stored);
        let log = lock(&self.log).clone();
        let is_end = |step: &Step| matches!(step, Step::Ended { .. });
        assert_eq!(log.iter().filter(|step| is_end(step)).count(), 1, "{log:?}");

        for (place, step) in log.iter().enumerate() {
            let before = &log[..place];
            let has_ended = before.iter().any(is_end);
            let is_allowed = match step {
                Step::Claimed(bid) => !has_ended && may_claim(*bid, before),
                Step::Admitted => has_ended && !before.contains(&Step::Stopped),
                _ => true,
            };
            assert!(is_allowed, "step {place} of {log:?}");
        }

        let is_another_live = self.table.get(GateId(Uuid::from_u128(2))).is_some();
        assert_eq!(self.table.slots_in_use(), usize::from(is_another_live), "{log:?}");
        assert_eq!(self.table.take_overdue(Time(0)), (vec![], None), "a deadline is left over");
    }
}

fn may_claim(bid: Bid, before: &[Step]) -> bool {
    let count = |wanted: fn(&Step) -> bool| before.iter().filter(|step| wanted(step)).count();
    let is_writing =
        count(|step| matches!(step, Step::Claimed(_))) > count(|step| *step == Step::Settled);
    let ruled_out_by: &[Step] = match bid {
        Bid::Refuse => &[],
        Bid::Abandon => &[Step::Stopped, Step::Kept],
        Bid::ApproveByReview(_) => &[Step::Stopped, Step::Revised],
        Bid::Approve | Bid::Deny => &[Step::Stopped],
    };
    !is_writing && !before.iter().any(|step| ruled_out_by.contains(step))
}

fn run(racers: &[Racer]) {
    let race = Race::new();
    let spawn = |&racer: &Racer| {
        let race = race.clone();
        thread::spawn(move || racer(&race))
    };
    racers.iter().map(spawn).collect::<Vec<_>>().into_iter().for_each(|it| it.join().unwrap());
    race.check();
}

#[test]
fn any_two_racers_in_every_order() {
    for (place, &first) in RACERS.iter().enumerate() {
        for &second in &RACERS[place + 1..] {
            shuttle::check_dfs(move || run(&[first, second]), None);
        }
    }
}

#[test]
fn all_racers_at_once_in_seeded_orders() {
    let scheduler = shuttle::scheduler::RandomScheduler::new_from_seed(1, 5_000);
    shuttle::Runner::new(scheduler, Default::default()).run(|| run(&RACERS));
}
