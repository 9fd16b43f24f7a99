//! What a session with nobody to ask makes of a call.

use harness_gate::Escaped;
use harness_rig::{Approval, Decision, Gate, Refusal, Review, ReviewResult, ToolCall, Turn};

use crate::engine::Engine;
use crate::error::{Error, Result};

pub(crate) enum Verdict {
    /// The call has claimed its approval, and its outcome is not reported yet.
    Allow(Approval),
    Ask(Gate),
    Deny(Refusal),
}

impl Verdict {
    /// # Errors
    /// If the session or its store fails. That is no verdict on the call.
    pub(crate) async fn on(call: ToolCall, headless: &Turn) -> Result<Self> {
        let started = async { headless.authorize(call).await?.start().await };
        match started.await {
            Ok(execution) => Ok(Self::Allow(execution.approved().approval().clone())),
            Err(Refusal::ApprovalRequired(gate)) => match gate.review().map(Review::result) {
                Some(failure @ ReviewResult::Unrecorded) => Err(Error::new(failure)),
                _ => Ok(Self::Ask(gate)),
            },
            Err(Refusal::Session(error)) => Err(error.into()),
            Err(refusal) => Ok(Self::Deny(refusal)),
        }
    }

    pub(crate) fn decision(&self) -> Decision {
        match self {
            Self::Allow(_) => Decision::Allowed,
            Self::Ask(_) => Decision::ApprovalRequired,
            Self::Deny(_) => Decision::Denied,
        }
    }

    pub(crate) fn word(&self) -> &'static str {
        word(self.decision())
    }

    /// One escaped line for a person. It can hold a classifier's rationale, which is not for the model.
    pub(crate) fn reason(&self, engine: &Engine, root: &str) -> String {
        match self {
            Self::Allow(Approval::Review(review)) => gist(review),
            Self::Allow(approval) => approval.to_string(),
            Self::Deny(refusal) => refusal.to_string(),
            Self::Ask(gate) => match (gate.ask_rule(), gate.review()) {
                (Some(rule), _) => match engine.objection(gate.request(), root) {
                    Some(objection) => format!("{}. {}", asks(rule), Escaped::line(&objection)),
                    None => asks(rule),
                },
                (None, Some(review)) => gist(review),
                (None, None) => "no rule allows it".to_owned(),
            },
        }
    }
}

pub(crate) fn word(decision: Decision) -> &'static str {
    match decision {
        Decision::Allowed => "allow",
        Decision::ApprovalRequired => "ask",
        _ => "deny",
    }
}

pub(crate) fn asks(rule: &str) -> String {
    format!("rule `{}` asks for a person", Escaped::line(rule))
}

/// The classifiers' own words, after the policy's if that overruled them.
fn gist(review: &Review) -> String {
    use harness_gate::ReviewReason::Recommendation;
    let rationales = review.findings().iter().map(|finding| finding.rationale());
    let said = Escaped::line(rationales.collect::<Vec<_>>().join(" ").trim()).to_string();
    match review.result() {
        result if said.is_empty() => result.to_string(),
        ReviewResult::Approved | ReviewResult::Ineligible(Recommendation) => said,
        result => format!("{result}. {said}"),
    }
}
