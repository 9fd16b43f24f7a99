//! One call with two requirements, and the real values that stand for the models' plain ones.

use std::{sync::Arc, time::Duration};

use harness_gate::{AccessDecision, DecidedBy, Digest, RequestDraft, ReviewReason, Unmet};
use serde_json::json;
use uuid::Uuid;

use crate::decide::{Reviewing, Room, Snapshot};
use crate::model::*;

/// A gate opens at 0 and is answered at 1.
pub(super) const EARLY: Time = Time(2);
pub(super) const DEADLINE: Time = Time(10);
pub(super) const APPROVAL_LAPSES: Time = Time(21);
pub(super) const REQUEST_EXPIRES: Time = Time(30);

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(super) enum Rules {
    AllowBoth,
    AllowFirst,
    AllowNeither,
    /// They allow the first, and demand a person for the second.
    Ask,
    Deny,
}

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(super) enum End {
    Yes,
    No,
    Changed,
    ByReview,
    ByRules,
    TimedOut,
    Abandoned,
    Unattended,
}

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(super) enum Verdict {
    None,
    InGrace,
    Running,
    Eligible,
    Declined,
}

pub(super) struct Fixtures {
    /// By the gate's number, and whether it shows the first requirement as well as the second.
    gates: Vec<[Arc<GateFacts>; 2]>,
    unmet: [Unmet; 3],
    reviews: [Arc<Review>; 2],
}

pub(super) fn gate_id(number: u8) -> GateId {
    GateId(Uuid::from_u128(number.into()))
}

impl Fixtures {
    pub(super) fn new() -> Self {
        let unmet =
            [(&[1][..], None), (&[0, 1], None), (&[1], Some("ask"))].map(|(places, rule)| {
                let unmet = json!({ "requirements": places, "ask_rule": rule, "savable": [] });
                serde_json::from_value::<Unmet>(unmet).unwrap()
            });
        let request = RequestDraft::new("x").expires_at_unix_milli(REQUEST_EXPIRES.0);
        let digest = Digest::of_fields(["x"]);
        let gate = |number, unmet: &Unmet| GateFacts {
            id: gate_id(number),
            owner: Owner { session: "s".into(), label: None },
            site: CallSite {
                key: "k".into(),
                turn: "t".into(),
                agent: None,
                digest,
                requester: Requester { name: Some("cy".into()), machine: None },
                replaces: None,
            },
            request: request.clone().build().unwrap(),
            unmet: unmet.clone(),
            opened_at: Time(0),
            deadline: Some(DEADLINE),
            headless: false,
            masked: None,
            terms: Default::default(),
            masked_terms: None,
            approvals: Vec::new(),
            accepts_changes: false,
            rules_last: None,
            in_review_until: None,
        };
        let gates = (0..8).map(|number| [0, 1].map(|it| Arc::new(gate(number, &unmet[it]))));
        let results = [ReviewResult::Approved, ReviewResult::Ineligible(ReviewReason::RiskCeiling)];
        let reviews = results.map(|result| Arc::new(Review::new(result, [])));
        Self { gates: gates.collect(), unmet, reviews }
    }

    /// A call that nothing is known about yet, in a session with room for its gate.
    pub(super) fn snapshot(&self) -> Snapshot {
        Snapshot {
            expires_at: REQUEST_EXPIRES,
            approval_lasts: Duration::from_millis(20),
            timeout_is_allowed: true,
            room: Some(Room { free: 1, drafts: 0 }),
            ..Snapshot::default()
        }
    }

    pub(super) fn gate(&self, number: u8, shows_both: bool) -> Arc<GateFacts> {
        self.gates[usize::from(number)][usize::from(shows_both)].clone()
    }

    pub(super) fn rules(&self, rules: Rules) -> AccessDecision {
        match rules {
            Rules::AllowBoth => AccessDecision::Allow(Vec::new()),
            Rules::AllowFirst => AccessDecision::Gate(self.unmet[0].clone()),
            Rules::AllowNeither => AccessDecision::Gate(self.unmet[1].clone()),
            Rules::Ask => AccessDecision::Gate(self.unmet[2].clone()),
            Rules::Deny => AccessDecision::Deny(DecidedBy::DefaultAccess),
        }
    }

    pub(super) fn review(&self, verdict: Verdict) -> Reviewing {
        match verdict {
            Verdict::None => Reviewing::Over,
            Verdict::InGrace => Reviewing::InGrace,
            Verdict::Running => Reviewing::Running,
            Verdict::Eligible => Reviewing::Eligible(self.reviews[0].clone()),
            Verdict::Declined => Reviewing::Declined(self.reviews[1].clone()),
        }
    }
}

impl End {
    pub(super) const ALL: [Self; 7] = {
        use End::*;
        [Yes, No, ByReview, ByRules, TimedOut, Abandoned, Unattended]
    };

    pub(super) fn of(ending: &Ending) -> Self {
        Self::ALL.into_iter().find(|end| end.ending() == *ending).unwrap()
    }

    pub(super) fn ending(self) -> Ending {
        match self {
            Self::Yes => Ending::Answered(Choice::ApproveOnce.into()),
            Self::No => Ending::Answered(Choice::Deny.into()),
            Self::Changed => Ending::Answered(Answer::approve_with_changes(json!({}))),
            Self::ByReview => Ending::ApprovedByReview,
            Self::ByRules => Ending::AllowedByRules,
            Self::TimedOut => Ending::TimedOut,
            Self::Abandoned => Ending::Abandoned,
            Self::Unattended => Ending::Unattended,
        }
    }

    pub(super) fn stored(self, facts: Arc<GateFacts>, is_spent: bool) -> StoredGate {
        StoredGate::Ended(EndedGate { facts, ending: self.ending(), at: Time(1), is_spent })
    }
}

pub(super) fn denial() -> Denial {
    Denial { gate: gate_id(7), answer: Choice::Deny.into() }
}
