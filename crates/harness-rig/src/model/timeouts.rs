//! How long the rig waits for each thing that it waits for.

use std::time::Duration;

/// The rig's time limits. Running out of any of them never approves a call.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[must_use]
pub struct Timeouts {
    pub(crate) gate: Duration,
    pub(crate) guard: Duration,
    pub(crate) classifier: Duration,
    pub(crate) store: Duration,
    pub(crate) grace: Duration,
    pub(crate) approval: Duration,
    pub(crate) poll: Duration,
}

impl Timeouts {
    /// The defaults.
    pub fn new() -> Self {
        Self {
            gate: Duration::from_mins(5),
            guard: Duration::from_secs(30),
            classifier: Duration::from_secs(90),
            store: Duration::from_secs(10),
            grace: Duration::from_millis(250),
            approval: Duration::from_hours(24),
            poll: Duration::from_millis(500),
        }
    }

    /// How long a gate stays open, unless its call asks otherwise. 5 minutes by default.
    pub fn gate(self, gate: Duration) -> Self {
        Self { gate, ..self }
    }

    /// How long an async guard may take. 30 seconds by default.
    pub fn guard(self, guard: Duration) -> Self {
        Self { guard, ..self }
    }

    /// How long a classifier, or a recheck of its observations, may take. 90 seconds by default.
    pub fn classifier(self, classifier: Duration) -> Self {
        Self { classifier, ..self }
    }

    /// How long one call to the store may take. 10 seconds by default.
    pub fn store(self, store: Duration) -> Self {
        Self { store, ..self }
    }

    /// How long a gate under review is kept from the person, so that no prompt flashes by. 250 ms
    /// by default.
    pub fn review_grace(self, grace: Duration) -> Self {
        Self { grace, ..self }
    }

    /// How long an approval can wait to be started. 24 hours by default.
    pub fn approval(self, approval: Duration) -> Self {
        Self { approval, ..self }
    }

    /// How often a session with open gates looks for answers from other processes, unless its
    /// store [wakes it](crate::store::Store::changed) sooner. 500 ms by default, and held between
    /// 1 ms and an hour.
    pub fn poll(self, poll: Duration) -> Self {
        Self { poll: poll.clamp(Duration::from_millis(1), Duration::from_hours(1)), ..self }
    }
}

impl Default for Timeouts {
    fn default() -> Self {
        Self::new()
    }
}
