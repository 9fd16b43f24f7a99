//! A question for a person, and the ways in which it can end.

use std::{sync::Arc, time::Duration, time::SystemTime};

use harness_gate::{
    Approvers, CallTerms, Request, RequestDraft, Requirement, SavedRule, ShownArguments, Unmet,
};
use serde::{Deserialize, Serialize};

use super::{answer::Answer, answer::Choice, answer::Ending, call::CallFacts, call::CallSite};
use super::{gate_id::GateId, quorum::Quorum, review::Review, time::Time};

/// One call that awaits a decision, as it was when this value was made. It is cheap to clone.
///
/// `Display` gives a whole prompt that is safe to print. The accessors give the agent's text as it
/// is, so show that through [`Escaped`](harness_gate::Escaped).
///
/// ```
/// # use harness_rig::*;
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), harness_gate::BoxError> {
/// # let session = Rig::define().build()?.session("/ws").open().await?;
/// # let turn = session.turn("").await?;
/// # let call = ToolCall::new("ping", serde_json::json!({}));
/// if let Submitted::Pending(gate) = turn.submit(call).await? {
///     println!("{gate}");
///     assert!(gate.choices().contains(&Choice::ApproveAlways));
/// }
/// # Ok(()) }
/// ```
///
/// The easy mistake is to show less than [`unmet`](Self::unmet), all of which an approval covers.
#[derive(Clone)]
pub struct Gate {
    pub(crate) facts: Arc<GateFacts>,
    pub(crate) preview: Option<Arc<str>>,
    pub(crate) review: Option<Arc<Review>>,
}

/// News from [`Gates::next`](crate::Gates::next) or [`GateFeed::next`](crate::GateFeed::next).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum GateEvent {
    /// This gate awaits an answer.
    Opened(Gate),
    /// A gate that was reported before its review ended now shows why that did not approve.
    Reviewed(Gate),
    /// A gate that was reported has one more of the [approvals](Gate::approvals) that it needs.
    PartlyApproved(Gate),
    /// A gate that was reported has ended, so its prompt can go. If the store is failing, a denial or
    /// a time-out holds only in this process until it is stored.
    Ended(GateId, Ending),
}

/// The part of a gate that is stored.
#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct GateFacts {
    pub(crate) id: GateId,
    pub(crate) owner: Owner,
    pub(crate) site: CallSite,
    pub(crate) request: Request,
    pub(crate) unmet: Unmet,
    pub(crate) opened_at: Time,
    pub(crate) deadline: Option<Time>,
    pub(crate) headless: bool,
    /// What takes the request's place when the gate ends, since whoever ends it may have no mask.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) masked: Option<Request>,
    #[serde(default)]
    pub(crate) terms: CallTerms,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) masked_terms: Option<CallTerms>,
    /// Each is another person's. They are listed only if rules demand certain people, or the call
    /// came with one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) approvals: Vec<Answer>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) accepts_changes: bool,
    /// The longest that the rules last which its answer saves.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) rules_last: Option<Duration>,
    /// Until then a review may still approve it, so nobody has to be called.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) in_review_until: Option<Time>,
}

/// The session that a row or record belongs to.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub(crate) struct Owner {
    pub(crate) session: Arc<str>,
    pub(crate) label: Option<Arc<str>>,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum StoredGate {
    Open(Arc<GateFacts>),
    Ended(EndedGate),
}

#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct EndedGate {
    pub(crate) facts: Arc<GateFacts>,
    pub(crate) ending: Ending,
    pub(crate) at: Time,
    /// Whether there is nothing left for the call to come back for.
    pub(crate) is_spent: bool,
}

/// A person's denial, which refuses the same call again whatever its key.
#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct Denial {
    pub(crate) gate: GateId,
    pub(crate) answer: Answer,
}

impl EndedGate {
    pub(crate) fn is_unused_approval(&self) -> bool {
        (self.ending.is_approval() || self.ending.change().is_some()) && !self.is_spent
    }
}

impl StoredGate {
    pub(crate) fn facts(&self) -> &Arc<GateFacts> {
        let (Self::Open(facts) | Self::Ended(EndedGate { facts, .. })) = self;
        facts
    }

    pub(crate) fn ended(&self) -> Option<&EndedGate> {
        if let Self::Ended(gate) = self { Some(gate) } else { None }
    }
}

impl Gate {
    pub(crate) fn as_stored(facts: Arc<GateFacts>) -> Self {
        Self { facts, preview: None, review: None }
    }

    getters! {
        /// What an answer names.
        id -> GateId = facts.id;

        /// The id of its session.
        session -> &str = &facts.owner.session;

        /// The host's label for its session.
        session_label -> Option<&str> = facts.owner.label.as_deref();

        /// The id of the turn that asked.
        turn -> &str = &facts.site.turn;

        /// The sub-agent that asked, or `None` for the main agent.
        agent -> Option<&str> = facts.site.agent.as_deref();

        /// On whose behalf it asked, if the host [said](crate::SessionDraft::requester).
        requester -> Option<&str> = facts.site.requester.name.as_deref();

        /// From which machine, if the host [said](crate::SessionDraft::machine).
        machine -> Option<&str> = facts.site.requester.machine.as_deref();

        /// The key with which to submit the call again.
        call_key -> &str = &facts.site.key;

        /// All that the call needs.
        request -> &Request = &facts.request;
    }

    /// The requirements that access and rules did not meet.
    pub fn unmet(&self) -> impl Iterator<Item = &Requirement> {
        let all = self.request().requirements();
        self.facts.unmet.requirements().iter().filter_map(|index| all.get(*index))
    }

    getters! {
        /// The rule that demands a person, if one does.
        ask_rule -> Option<&str> = facts.unmet.ask_rule();

        /// The answers on offer.
        choices -> &'static [Choice] = facts.choices();

        /// Whom its rules demand. Each has to be satisfied; with none, any one person can approve.
        approvers -> &[Approvers] = facts.unmet.approvers();

        /// The approvals that it has had from those people.
        approvals -> &[Answer] = &facts.approvals;

        /// The arguments that the host lets be [shown](harness_gate::CallRulesDraft::show) in any
        /// process, or `None` if all are left out.
        arguments -> Option<&ShownArguments> = facts.terms.shown();

        /// The narrower rules that an answer [for the exact arguments](Answer::for_exact_arguments)
        /// would save. With none, that is not on offer.
        savable_exactly -> Vec<SavedRule> = facts.unmet.savable_exactly();

        /// The rules that approving for the session, or always, would save.
        savable -> &[SavedRule] = facts.unmet.savable();

        /// More for the person to read, such as a diff. It is never stored, so only the session that
        /// was given the call has it.
        preview -> Option<&str> = preview.as_deref();

        /// Why review did not approve, once that is known. Only the session that reviewed it has this.
        review -> Option<&Review> = review.as_deref();

        /// When it opened.
        opened_at -> SystemTime = facts.opened_at.into();
    }

    /// The same gate with this preview, for a process that came by it in some other way than the store.
    #[must_use]
    pub fn with_preview(self, preview: &str) -> Self {
        Self { preview: Some(preview.into()), ..self }
    }

    /// The names of the budgets that have no room for the call.
    pub fn over_budgets(&self) -> impl Iterator<Item = &str> {
        self.facts.unmet.over_budgets().iter().map(|name| &**name)
    }

    /// When it times out, if ever.
    pub fn deadline(&self) -> Option<SystemTime> {
        self.facts.deadline.map(Into::into)
    }
}

impl GateFacts {
    pub(crate) fn call(&self) -> Arc<CallFacts> {
        let (site, request, terms) = (self.site.clone(), self.request.clone(), self.terms.clone());
        let (id, names) = (site.id(&self.owner.session), [].into());
        Arc::new(CallFacts { id, site, request, terms, names, attempt: None })
    }

    pub(crate) fn choices(&self) -> &'static [Choice] {
        use Choice::{ApproveAlways, ApproveForSession, ApproveOnce, ApproveWithChanges, Deny};
        match (self.unmet.savable().is_empty(), self.accepts_changes) {
            (true, false) => &[ApproveOnce, Deny],
            (true, true) => &[ApproveOnce, ApproveWithChanges, Deny],
            (false, false) => &[ApproveOnce, ApproveForSession, ApproveAlways, Deny],
            _ => &[ApproveOnce, ApproveWithChanges, ApproveForSession, ApproveAlways, Deny],
        }
    }

    /// With only what is still needed of a gate that ends as it opens.
    pub(crate) fn outline(&self) -> Option<Self> {
        let whole = self.masked.as_ref().unwrap_or(&self.request);
        let draft = RequestDraft::new(whole.tool_name())
            .summary(whole.summary())
            .execution_id(whole.execution_id());
        let request = draft.expires_at_unix_milli(whole.expires_at_unix_milli()).build().ok()?;
        let (masked, unmet) = (Some(request.clone()), self.unmet.clone().without_savable());
        Some(Self { request, masked, unmet, ..self.clone() })
    }

    /// The rules that this answer would save, if it saves any.
    pub(crate) fn savable_by(&self, answer: &Answer) -> Vec<SavedRule> {
        if answer.is_exact() { self.unmet.savable_exactly() } else { self.unmet.savable().to_vec() }
    }

    pub(crate) fn quorum(&self) -> Quorum<'_> {
        Quorum { demands: self.unmet.approvers(), requester: self.site.requester.name.as_deref() }
    }

    /// Whether people were demanded for a reason that another process's rules may not know.
    pub(crate) fn is_for_people(&self) -> bool {
        !self.unmet.approvers().is_empty() || !self.unmet.over_budgets().is_empty()
    }

    /// Only approvals change what a session needs of an open gate's row.
    pub(crate) fn can_change(&self) -> bool {
        !self.unmet.approvers().is_empty()
    }

    pub(crate) fn is_overdue(&self, now: Time) -> bool {
        self.deadline.is_some_and(|deadline| now >= deadline)
    }
}

debug_only!(Gate, |it| id: it.id(), tool: it.request().tool_name(), review: it.review);
