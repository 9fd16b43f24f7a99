//! Bounds on the gates of one session.

use std::time::Duration;

/// Bounds on the gates of each session. A call that breaks one is refused, never approved.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
#[must_use]
pub struct GateCaps {
    pub(crate) max_open: Option<usize>,
    max_timeout: Option<Duration>,
}

/// How long a call asks its gate to stay open.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Wait {
    Default,
    For(Duration),
    ForEver,
}

impl GateCaps {
    /// No bounds.
    pub fn new() -> Self {
        Self::default()
    }

    /// The most gates that a session holds at once, those under review included.
    pub fn max_open(self, gates: usize) -> Self {
        Self { max_open: Some(gates), ..self }
    }

    /// The longest timeout that a call may ask for. The default timeout is lowered to it.
    pub fn max_timeout(self, timeout: Duration) -> Self {
        Self { max_timeout: Some(timeout), ..self }
    }

    /// Whether a call may ask for this wait.
    pub(crate) fn allows(self, asked: Wait) -> bool {
        self.max_timeout.is_none_or(|cap| match asked {
            Wait::Default => true,
            Wait::For(timeout) => timeout <= cap,
            Wait::ForEver => false,
        })
    }

    /// The gate's timeout, or `None` for no end.
    pub(crate) fn timeout(self, asked: Wait, default: Duration) -> Option<Duration> {
        match asked {
            Wait::Default => Some(self.max_timeout.map_or(default, |cap| cap.min(default))),
            Wait::For(timeout) => Some(timeout),
            Wait::ForEver => None,
        }
    }
}
