//! What happens to a call next.

use harness_gate::Unmet;

use crate::model::*;

pub(crate) enum Step {
    /// The call does not run. That stands even if this note of it, which rests on [`THE_CALL`], fails.
    Refuse(Refusal, Option<Action>),
    // Fetch this, and ask again.
    NeedRules,
    NeedRoom,
    NeedObservations,
    /// Draft a gate in memory and start its review, unless this is why it gets none.
    Draft(Unmet, Option<ReviewResult>),
    /// Draft a gate that has this approval already, and no review.
    DraftApproved(Unmet, Answer),
    /// A person changed the arguments at this gate. Decide that call, and never this one.
    Replace(EndedGate),
    /// The review was eligible, and for this reason it does not approve.
    Decline(ReviewResult),
    /// There is nothing to do until something changes, or until this time.
    Wait(Option<Time>),
    /// The same, at a gate that is a person's to answer.
    WaitForPerson(Option<Time>),
    /// The call could start now, and until this time if nothing changes.
    Permit(Approval, Time),
    /// Write this, but only while each of these facts is as it was read.
    Commit(Action, &'static [Fact]),
}

/// What every step rests on that moves a call or its gate on.
pub(crate) const THE_CALL: &[Fact] = &[Fact::Session, Fact::Call, Fact::Gate];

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
    Report,
    /// Use up the ended gate's answer.
    Spend,
    /// Store a refusal whose gate has ended in some other way, and take back an unused approval.
    Overrule(GateId, Ending),
    /// Undo a stray start, and make a stray write that has not landed conflict.
    Withdraw,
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
    /// What is spent of the budgets that count the call.
    Budgets,
    /// Which of the session's gates are open.
    OpenGates,
}
