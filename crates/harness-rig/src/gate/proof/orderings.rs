//! Every reachable state of one [`Life`], with a model of its writers and of the store.
//!
//! Each actor bids once, and again whenever it is told to wait. A write can succeed, fail, lose to
//! another process, or be stored and reported as failed. Any step can come between any two others.

use std::collections::HashSet;

use crate::gate::life::{Bid, Interest, Life, Rebuff, Written};
use crate::support::Time;

const DEADLINE: Time = Time(10);

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
enum Actor {
    Approver,
    SecondApprover,
    Denier,
    Classifier,
    Timer,
    Dropper,
    Closer,
    /// It answers in the store, and never bids.
    OtherProcess,
}

const BIDDERS: [Actor; 7] = {
    use Actor::*;
    [Approver, SecondApprover, Denier, Classifier, Timer, Dropper, Closer]
};

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
enum Write {
    Opening,
    Ending(Actor),
}

#[derive(Clone, Debug, Eq, Hash, PartialEq)]
struct World {
    life: Life,
    now: Time,
    revision: u64,
    waiters: u8,
    is_kept: bool,
    may_abandon: bool,
    yet_to_bid: Vec<Actor>,
    writing: Option<Write>,
    is_open_in_store: bool,
    end_in_store: Option<Actor>,
    /// What the waiters were told. `Some(None)` is that the gate never opened.
    published: Option<Option<Actor>>,
    has_refused: bool,
    slots_freed: u8,
}

impl Actor {
    fn bid(self) -> Bid {
        match self {
            Self::Approver | Self::SecondApprover | Self::OtherProcess => Bid::Approve,
            Self::Denier => Bid::Deny,
            Self::Classifier => Bid::ApproveByReview(0),
            Self::Dropper => Bid::Abandon,
            Self::Timer | Self::Closer => Bid::Refuse,
        }
    }

    fn approves(self) -> bool {
        matches!(self.bid(), Bid::Approve | Bid::ApproveByReview(_))
    }
}

impl World {
    fn new() -> Self {
        let mut life = Life::new(Some(DEADLINE));
        life.join(Interest::Waiter);
        life.join(Interest::Waiter);
        Self {
            life,
            now: Time(DEADLINE.0 - 1),
            revision: 0,
            waiters: 2,
            is_kept: false,
            may_abandon: false,
            yet_to_bid: BIDDERS.to_vec(),
            writing: Some(Write::Opening),
            is_open_in_store: false,
            end_in_store: None,
            published: None,
            has_refused: false,
            slots_freed: 0,
        }
    }

    fn successors(&self) -> Vec<Self> {
        let mut next = Vec::new();
        let mut step = |enabled: bool, change: &dyn Fn(&mut Self)| {
            if enabled {
                let mut world = self.clone();
                change(&mut world);
                world.slots_freed += u8::from(self.life.holds_slot() && !world.life.holds_slot());
                next.push(world);
            }
        };
        step(true, &|world| world.now = DEADLINE);
        step(true, &|world| world.revision = 1);
        step(self.waiters > 0, &Self::drop_a_waiter);
        step(true, &|world| {
            world.life.join(Interest::Keeper);
            world.is_kept = true;
        });
        for &actor in &self.yet_to_bid {
            let is_ready = match actor {
                Actor::Timer => self.now >= DEADLINE,
                Actor::Dropper => self.may_abandon,
                _ => true,
            };
            step(is_ready, &|world| world.bid(actor));
        }
        for (arrives, is_heard) in [(true, true), (true, false), (false, false)] {
            step(self.writing.is_some(), &|world| world.finish_write(arrives, is_heard));
        }
        step(self.is_open_in_store && self.now < DEADLINE, &|world| {
            world.end_in_store.get_or_insert(Actor::OtherProcess);
        });
        step(self.end_in_store.is_some(), &Self::notice);
        next
    }

    fn drop_a_waiter(&mut self) {
        self.waiters -= 1;
        self.may_abandon = self.life.leave();
        assert_eq!(self.may_abandon, self.waiters == 0 && !self.is_kept, "{self:?}");
    }

    fn bid(&mut self, actor: Actor) {
        let before = self.life.clone();
        let claim = self.life.claim(actor.bid(), self.now, self.revision);
        if claim != Err(Rebuff::Busy) {
            self.yet_to_bid.retain(|each| *each != actor);
        }
        let is_answer = actor.approves() || actor == Actor::Denier;
        let expected = match actor {
            _ if self.published.is_some() => Err(Rebuff::Ended),
            _ if self.writing.is_some() => Err(Rebuff::Busy),
            _ if is_answer && self.now >= DEADLINE => Err(Rebuff::Overdue),
            Actor::Classifier if self.revision != 0 => Err(Rebuff::Stale),
            Actor::Dropper if self.is_kept => Err(Rebuff::StillWanted),
            _ => Ok(()),
        };
        assert_eq!(claim, expected, "{actor:?} in {self:?}");
        if claim.is_ok() {
            assert!(!self.has_refused, "a claim after a refusal: {self:?}");
            self.has_refused = !actor.approves();
            self.writing = Some(Write::Ending(actor));
        } else {
            assert_eq!(self.life, before, "a rebuffed bid changed the gate");
        }
    }

    fn finish_write(&mut self, arrives: bool, is_heard: bool) {
        let writer = match self.writing.take() {
            Some(Write::Ending(_)) if arrives && self.end_in_store.is_some() => {
                return self.notice();
            }
            Some(Write::Ending(actor)) => {
                self.end_in_store = self.end_in_store.or(arrives.then_some(actor));
                Some(actor)
            }
            _ => {
                self.is_open_in_store = arrives;
                None
            }
        };
        self.change(writer, |life| {
            life.settle(if is_heard { Written::Stored } else { Written::Failed });
        });
    }

    fn notice(&mut self) {
        self.change(self.end_in_store, Life::end);
    }

    /// Publishes as the table does: when a step takes the gate from live to ended.
    fn change(&mut self, by: Option<Actor>, step: impl FnOnce(&mut Life)) {
        let had_ended = self.life.has_ended();
        step(&mut self.life);
        if self.life.has_ended() && !had_ended {
            assert_eq!(self.published.replace(by), None, "it ended twice: {self:?}");
        }
    }

    fn check(&self) {
        assert_eq!(self.life.has_ended(), self.published.is_some(), "{self:?}");
        let is_over = self.has_refused || self.published.is_some();
        assert_eq!(self.life.holds_slot(), !is_over, "{self:?}");
        assert_eq!(self.slots_freed, u8::from(is_over), "{self:?}");
        if let Some(approver) = self.published.flatten().filter(|actor| actor.approves()) {
            assert_eq!(self.end_in_store, Some(approver), "an approval is not stored: {self:?}");
        }
        if self.writing.is_none() && !self.yet_to_bid.contains(&Actor::Timer) {
            assert!(self.life.has_ended(), "it outlived its deadline: {self:?}");
        }
    }
}

#[test]
fn in_every_ordering_a_gate_ends_once_frees_one_slot_and_approves_only_what_is_stored() {
    let (mut seen, mut unvisited) = (HashSet::from([World::new()]), vec![World::new()]);
    while let Some(world) = unvisited.pop() {
        world.check();
        unvisited.extend(world.successors().into_iter().filter(|next| seen.insert(next.clone())));
    }

    let endings: HashSet<_> = seen.iter().filter_map(|world| world.published).collect();
    let possible = BIDDERS.into_iter().chain([Actor::OtherProcess]).map(Some).chain([None]);
    assert_eq!(endings, possible.collect(), "each way to end is reached");
    println!("{} states", seen.len());
}
