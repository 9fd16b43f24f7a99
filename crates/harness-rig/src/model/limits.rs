//! Bounds on a session's gates, and on how long the rig waits.

use std::time::Duration;

/// Bounds on the gates of each session. A call that breaks one is refused, never approved.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
#[must_use]
pub struct GateCaps {
    pub(crate) max_open: Option<usize>,
    max_timeout: Option<Duration>,
}

/// How long a call asks its gate to stay open.
#[derive(Clone, Copy, Default)]
pub(crate) enum Wait {
    #[default]
    Default,
    For(Duration),
    ForEver,
    /// Nobody is to be asked.
    Not,
}

impl GateCaps {
    /// No bounds.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// The most gates that a session holds at once, those under review included.
        max_open(gates: usize) => max_open = Some(gates);

        /// The longest timeout that a call may ask for. The default timeout is lowered to it.
        max_timeout(timeout: Duration) => max_timeout = Some(timeout);
    }

    /// Whether a call may ask for this wait.
    pub(crate) fn allows(self, asked: Wait) -> bool {
        self.max_timeout.is_none_or(|cap| match asked {
            Wait::Default | Wait::Not => true,
            Wait::For(timeout) => timeout <= cap,
            Wait::ForEver => false,
        })
    }

    /// The gate's timeout, or `None` for no end.
    pub(crate) fn timeout(self, asked: Wait, default: Duration) -> Option<Duration> {
        match asked {
            Wait::Default | Wait::Not => {
                Some(self.max_timeout.map_or(default, |cap| cap.min(default)))
            }
            Wait::For(timeout) => Some(timeout),
            Wait::ForEver => None,
        }
    }
}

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
    pub(crate) saved_rules: Option<Duration>,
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
            saved_rules: None,
        }
    }

    setters! {
        /// How long a gate stays open, unless its call asks otherwise. 5 minutes by default.
        gate(gate: Duration) => gate = gate;

        /// How long an async guard may take. 30 seconds by default.
        guard(guard: Duration) => guard = guard;

        /// How long a classifier, or a recheck of its observations, may take. 90 seconds by default.
        classifier(classifier: Duration) => classifier = classifier;

        /// How long one call to the store may take. 10 seconds by default.
        store(store: Duration) => store = store;

        /// How long a gate under review is kept from the person, so that no prompt flashes by. 250 ms
        /// by default.
        review_grace(grace: Duration) => grace = grace;

        /// How long an approval can wait to be started. 24 hours by default.
        approval(approval: Duration) => approval = approval;

        /// The longest that a rule lasts which is saved at one of the rig's gates. By default it is
        /// for the [answer](crate::Answer::lasting) to say.
        saved_rules(life: Duration) => saved_rules = Some(life);

        /// How often a session with open gates looks for answers from other processes, unless its
        /// store [wakes it](crate::store::Store::changed) sooner. 500 ms by default, and held between
        /// 1 ms and an hour.
        poll(poll: Duration) => poll = poll.clamp(Duration::from_millis(1), Duration::from_hours(1));
    }
}

impl Default for Timeouts {
    fn default() -> Self {
        Self::new()
    }
}
