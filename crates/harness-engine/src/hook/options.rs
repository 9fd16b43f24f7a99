//! What a hook's command line and environment say.

use std::path::PathBuf;
use std::time::Duration;

use harness_classifiers::Level;

/// What a hook is told besides its event.
#[derive(Clone, Debug)]
pub struct HookOptions {
    /// The file, as for [`Config::load`](crate::Config::load).
    pub config: Option<PathBuf>,
    /// As [`Config::with_level`](crate::Config::with_level).
    pub level: Option<Level>,
    /// As [`Config::with_sandbox`](crate::Config::with_sandbox).
    pub sandbox: bool,
    /// The workspace. Without it, that is the first folder that the agent's session was seen in.
    pub project: Option<PathBuf>,
    pub(super) time_limit: Duration,
}

impl HookOptions {
    /// Keep the time limit below the agent's own, after which it goes ahead.
    pub fn new(time_limit: Duration) -> Self {
        Self { config: None, level: None, sandbox: false, project: None, time_limit }
    }
}
