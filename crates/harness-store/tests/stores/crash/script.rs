//! What the children are told, and what they say.

use std::io::Write;
use std::time::Duration;

use harness_rig::{Choice, GateId};
use serde::{Deserialize, Serialize};

use super::flaws::Flaw;

#[derive(Deserialize, Serialize)]
pub(super) struct Orders {
    /// The seed of every call's [`Plot`].
    pub(super) plots: u64,
    /// Calls of earlier rounds to submit first.
    pub(super) again: Vec<u64>,
    /// The first of the endless calls that come after those.
    pub(super) fresh: Option<u64>,
    pub(super) flaw: Option<Flaw>,
    /// The plot of every call, in place of the seed's. The tool and a late write then take for
    /// ever, so nothing goes on between a step and the kill that follows it.
    pub(super) staged: Option<Plot>,
}

/// Who will decide a call.
#[derive(Clone, Copy, Deserialize, Eq, PartialEq, Serialize)]
pub(super) enum Plot {
    Rule,
    /// The worker denies it if a crash takes the review's approval away.
    Review,
    Worker(Choice),
    Approver(Choice),
    /// The worker approves it and the approver denies it.
    Contest,
}

impl Orders {
    pub(super) fn plot(&self, call: u64) -> Plot {
        use Choice::{ApproveOnce, Deny};
        self.staged.unwrap_or(match fastrand::Rng::with_seed(self.plots ^ call).u8(..11) {
            0 => Plot::Rule,
            1 => Plot::Review,
            2..=4 => Plot::Worker(ApproveOnce),
            5 => Plot::Worker(Deny),
            6..=8 => Plot::Approver(ApproveOnce),
            9 => Plot::Approver(Deny),
            _ => Plot::Contest,
        })
    }

    /// Leaves room for a kill to fall.
    pub(super) fn pause(&self, millis: u64) -> Duration {
        if self.staged.is_some() { Duration::MAX } else { Duration::from_millis(millis) }
    }
}

/// Each number names a call.
#[derive(Debug, Deserialize, Serialize)]
pub(super) enum Step {
    /// These three give a kill more places to fall.
    Opening,
    Committing,
    Committed,
    Submitting(u64),
    /// A rule or the classifier is for it, which counts only until the next kill.
    Favoured(u64),
    Asked(u64, GateId),
    Answering(u64, Choice),
    Acknowledged(u64, Choice),
    Ran(u64),
    Ended(u64, End),
    Done,
    Failed(String),
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub(super) enum End {
    Finished,
    OutcomeUnknown,
    Denied,
}

impl Step {
    /// In one write, which a pipe keeps whole if it is short.
    pub(super) fn say(&self) {
        let line = serde_json::to_string(self).unwrap() + "\n";
        if std::io::stdout().write_all(line.as_bytes()).is_err() {
            // The parent has gone, and will not be killing anyone.
            std::process::exit(1);
        }
    }
}
