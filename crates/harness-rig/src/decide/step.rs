//! What happens to a call next.

use harness_gate::Unmet;

use crate::model::answer::Ending;
use crate::model::approval::Approval;
use crate::model::gate::GateId;
use crate::model::record::Ruling;
use crate::model::refusal::Refusal;
use crate::model::review::ReviewResult;
use crate::model::time::Time;

pub(crate) enum Step {
    /// The call does not run. That stands even if the commit which notes it fails.
    Refuse(Refusal, Option<Commit>),
    /// Fetch this, and ask again.
    Need(Need),
    /// Draft a gate in memory and start its review, unless this is why it gets none.
    Draft(Unmet, Option<ReviewResult>),
    /// The review was eligible, and for this reason it does not approve.
    Decline(ReviewResult),
    /// Review is under way, and no person has to be asked yet. Ask again by this time.
    WaitForReview(Option<Time>),
    /// The gate is a person's to answer. Ask again by this time.
    WaitForPerson(Option<Time>),
    /// The call could start now, and until this time if nothing changes.
    Permit(Approval, Time),
    Commit(Commit),
    /// There is nothing to settle.
    Done,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Need {
    Rules,
    Room,
    Observations,
}

/// A write that may happen only while every fact of its basis is as it was read.
pub(crate) struct Commit {
    pub(crate) action: Action,
    pub(crate) basis: &'static [Fact],
}

pub(crate) enum Action {
    /// Store the drafted gate, for a person to see.
    Open,
    /// End the open or drafted gate.
    End(Ending),
    /// Claim the approval, which lapses at this time. A drafted gate ends as approved by review.
    Start(Approval, Time),
    /// Record a refusal that no gate made.
    Record(Ruling),
    /// Record the open gate's review, which did not approve.
    ReportReview,
    /// Use up the ended gate's answer.
    Spend,
    /// Store a refusal whose gate has ended in some other way, and take back an unused approval.
    Overrule(GateId, Ending),
    /// Undo a start.
    GiveBack,
    /// Give the call's row a new version, so that a write which is still on its way conflicts.
    Fence,
}

/// Something stored that a step can rest on.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Fact {
    /// That the session is open, and who holds it.
    Session,
    Call,
    Gate,
    /// That no person has denied an identical call.
    Denial,
    /// That the user has said nothing more.
    Conversation,
    /// The saved rules that met a requirement.
    SavedRules,
    /// Which of the session's gates are open.
    OpenGates,
}
