//! What happens to each call. It follows from the call's number, so every party knows it without
//! asking the rig.

use std::hash::{DefaultHasher, Hash, Hasher};

use harness_gate::RequestDraft;
use harness_rig::ToolCall;
use serde_json::json;

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(crate) struct Plan(pub(crate) u64);

/// What a guard, classifier or verifier does.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Fate {
    Yes,
    No,
    Fail,
    Panic,
    Hang,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Person {
    Approves,
    Denies,
    Ignores,
}

/// How the host makes the call.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Way {
    Call,
    Authorize,
    Submit,
    DropAndRetry,
    TwiceAtOnce,
}

impl Plan {
    /// From the call's key, or its request's summary.
    pub(crate) fn named(text: &str) -> Self {
        Self(text.parse().expect("every call is named by its number"))
    }

    pub(crate) fn call(self) -> ToolCall {
        let request = RequestDraft::new(self.tool()).summary(self.0.to_string());
        ToolCall::new(request, json!(self.0)).key(self.0.to_string())
    }

    /// Named for what the rules say about it.
    pub(crate) fn tool(self) -> &'static str {
        pick(("tool", self), &[(3, "allowed"), (1, "denied"), (1, "asked"), (10, "gated")])
    }

    pub(crate) fn guard(self) -> Fate {
        self.fate("guard", 2)
    }

    pub(crate) fn classifier(self) -> Fate {
        self.fate("classifier", 40)
    }

    pub(crate) fn verifier(self) -> Fate {
        self.fate("verifier", 10)
    }

    pub(crate) fn person(self) -> Person {
        pick(
            ("person", self),
            &[(60, Person::Approves), (37, Person::Denies), (3, Person::Ignores)],
        )
    }

    pub(crate) fn way(self) -> Way {
        use Way::{Authorize, Call, DropAndRetry, Submit, TwiceAtOnce};
        pick(("way", self), &[Call, Authorize, Submit, DropAndRetry, TwiceAtOnce].map(|it| (1, it)))
    }

    fn fate(self, whose: &str, noes: u64) -> Fate {
        use Fate::{Fail, Hang, No, Panic, Yes};
        pick((whose, self), &[(100, Yes), (noes, No), (2, Fail), (2, Panic), (1, Hang)])
    }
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
