//! Whether a command will run in a sandbox.

use harness_gate::{Request, Requirement};

/// Where a host that has a sandbox will run one command. It goes into the request, so the record has it.
///
/// It counts only with [`Settings::confining`](crate::Settings::confining). `harness-engine` sets all this
/// up, and hands over a confined command as a type that cannot start otherwise. If you do it yourself, the
/// easy mistake is to run a request that says `Confined` without the sandbox, whoever approved it.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Placement {
    /// In the sandbox, which holds it to the level and hides what is protected or under a path rule. Review
    /// then approves all that does not visibly need more. Leave this kind gated.
    Confined,
    /// Outside it. Review approves only a line that an allow rule or an [extra](crate::Extra) needs there,
    /// at level `edit` at most. Give this kind standing access, so that rules still can.
    Unconfined,
}

impl Placement {
    /// What a request says, if anything.
    pub fn of(request: &Request) -> Option<Self> {
        let has = |it: &Self| request.requirements().iter().any(|each| each.kind() == it.kind());
        [Self::Unconfined, Self::Confined].into_iter().find(has)
    }

    /// The kind of its requirement.
    pub fn kind(self) -> &'static str {
        match self {
            Self::Confined => "process.confined",
            Self::Unconfined => "process.unconfined",
        }
    }

    /// The requirement that says so, to add to a [command's request](crate::shell_request).
    pub fn requirement(self) -> Requirement {
        let description = match self {
            Self::Confined => "Run in the sandbox",
            Self::Unconfined => "Run outside the sandbox",
        };
        Requirement::new(self.kind(), "sandbox", description)
    }
}
