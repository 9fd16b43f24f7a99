//! What happens to each call. It follows from the call's number, so every party knows it without
//! asking the rig.

use std::hash::{DefaultHasher, Hash, Hasher};

use harness_gate::{RequestDraft, Requirement};
use harness_rig::ToolCall;
use serde_json::json;

/// The calls that a host makes at once.
pub(crate) const GROUP: u64 = 4;
/// So few that a rule which one answer saves often meets another call's need.
const NEEDS: u64 = 6;

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(crate) struct Plan(pub(crate) u64);

/// What a call does. Calls with one action are identical but for their keys.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(crate) struct Action(pub(crate) u64);

/// What a guard, classifier or verifier does.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Fate {
    Yes,
    No,
    Fail,
    Panic,
    Hang,
}

/// How the host makes the call.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Way {
    Call,
    Start,
    Authorize,
    Submit,
    DropAndRetry,
    TwiceAtOnce,
}

impl Plan {
    /// From the call's key.
    pub(crate) fn named(text: &str) -> Self {
        Self(text.parse().expect("every call is named by its number"))
    }

    pub(crate) fn call(self) -> ToolCall {
        let action = self.action();
        let request = RequestDraft::new("tool").summary(action.0.to_string());
        let request = action.needs().into_iter().fold(request, |request, need| {
            request.require(Requirement::new("use", &need, "Use it").with_candidate(need, "Always"))
        });
        let call = ToolCall::new(request, json!(action.0)).key(self.0.to_string());
        if roll(("waits for ever", self), 8) == 0 { call.wait_for_ever() } else { call }
    }

    /// One of the two actions of its group, or now and then one of the group before.
    pub(crate) fn action(self) -> Action {
        let back = pick(("action", self), &[(5, 0), (2, 1), (1, 2)]);
        Action((self.0 / GROUP * 2).wrapping_sub(back))
    }

    pub(crate) fn guard(self) -> Fate {
        fate(("guard", self), 2)
    }

    pub(crate) fn way(self) -> Way {
        use Way::{Authorize, Call, DropAndRetry, Start, Submit, TwiceAtOnce};
        let ways = [Call, Start, Authorize, Submit, DropAndRetry, TwiceAtOnce];
        pick(("way", self), &ways.map(|way| (1, way)))
    }
}

impl Action {
    /// The match texts of its requirements. Those that a fixed rule matches are named for its effect.
    pub(crate) fn needs(self) -> Vec<String> {
        let first = roll(("need", self), NEEDS);
        let second = (first + 1 + roll(("second need", self), NEEDS - 1)) % NEEDS;
        let [first, second] = [first, second].map(|need| format!("need {need}"));
        match roll(("needs", self), 16) {
            0 | 1 => vec!["allowed".into()],
            2 => vec![first, "denied".into()],
            3 => vec![first, "asked".into()],
            4..8 => vec![first],
            _ => vec![first, second],
        }
    }

    pub(crate) fn verifier(self) -> Fate {
        fate(("verifier", self), 10)
    }
}

pub(crate) fn fate(seed: impl Hash, noes: u64) -> Fate {
    use Fate::{Fail, Hang, No, Panic, Yes};
    pick(seed, &[(200, Yes), (2 * noes, No), (4, Fail), (4, Panic), (1, Hang)])
}

/// A number below `sides`, the same for the same `seed`.
pub(crate) fn roll(seed: impl Hash, sides: u64) -> u64 {
    let mut hasher = DefaultHasher::new();
    seed.hash(&mut hasher);
    hasher.finish() % sides
}

pub(crate) fn pick<T: Copy>(seed: impl Hash, weighted: &[(u64, T)]) -> T {
    let rolled = roll(seed, weighted.iter().map(|(weight, _)| weight).sum());
    let mut reach = 0;
    let mut choices = weighted.iter().map(|(weight, choice)| {
        reach += weight;
        (reach, *choice)
    });
    choices.find(|(reach, _)| rolled < *reach).expect("the roll is below the sum").1
}
