//! A hook's answer, whichever agent gets it.

use harness_classifiers::Level;

/// What a hook tells its agent about a call.
#[derive(Clone, Debug, Eq, PartialEq)]
pub enum HookAnswer {
    /// Run it, for this reason, which is for the person.
    Allow(String),
    /// Run it, but only in this way. The easy mistake is to say "allow" where the agent might not take the
    /// replacement with it.
    AllowConfined {
        /// For the person.
        reason: String,
        /// The bash command, which is to be replaced with one that runs it in its [`confinement`](crate::confinement).
        command: String,
        /// The root of the workspace to confine it to.
        workspace: String,
        /// The level to confine it at.
        level: Level,
    },
    /// Ask the person, for this reason.
    Ask(String),
    /// Do not run it, and tell the model this.
    Deny(String),
    /// Nothing. The agent's own settings decide.
    Silence,
}
