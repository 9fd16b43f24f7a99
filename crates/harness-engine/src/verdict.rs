//! What becomes of a call when there is nobody to ask, and why.

use std::fmt;
use std::sync::Arc;

use harness_classifiers::{FileClassifier, Placement, ProtectedRules};
use harness_gate::{
    Access, AccessLevel, Approvers, DecidedBy, Escaped, Requirement, ReviewReason, ReviewStatus,
    ShadowMatch,
};
use harness_rig::{Approval, Decision, Execution, Gate, Refusal, Review, ReviewResult};

use crate::error::{Error, Result};
use crate::origin;
use crate::rules::objection::Objection;
use crate::workspace::Workspace;

/// The decision about a call in a [`DryRun`](crate::DryRun), and the path to it.
///
/// Its texts are escaped, and are for a person. They can hold a classifier's rationale, which would
/// teach a model what to avoid saying.
pub struct Verdict {
    pub(crate) kind: Kind,
    is_confined: bool,
    shadows: Vec<ShadowMatch>,
    pub(crate) workspace: Arc<Workspace>,
}

pub(crate) enum Kind {
    Allow(Approval),
    Ask(Gate),
    Deny(Refusal),
}

impl Verdict {
    /// The verdict in a headless session's answer. An allowed call's outcome is left unreported.
    ///
    /// # Errors
    /// If the session or its store failed. That is no verdict on the call.
    pub(crate) fn of(
        started: Result<Execution, Refusal>,
        workspace: &Arc<Workspace>,
    ) -> Result<Self> {
        let request = match &started {
            Ok(execution) => Some(execution.approved().request()),
            Err(Refusal::ApprovalRequired(gate)) => Some(gate.request()),
            Err(_) => None,
        };
        let is_confined = request.and_then(Placement::of) == Some(Placement::Confined);
        let kind = match started {
            Ok(execution) => {
                let approval = execution.approved().approval().clone();
                execution.detach();
                Kind::Allow(approval)
            }
            Err(Refusal::ApprovalRequired(gate)) => match gate.review().map(Review::result) {
                Some(failure @ ReviewResult::Unrecorded) => return Err(Error::new(failure)),
                _ => Kind::Ask(gate),
            },
            Err(Refusal::Session(error)) => return Err(error.into()),
            Err(refusal) => Kind::Deny(refusal),
        };
        Ok(Self { kind, is_confined, shadows: Vec::new(), workspace: workspace.clone() })
    }

    pub(crate) fn with_shadows(self, shadows: &[ShadowMatch]) -> Self {
        Self { shadows: shadows.to_vec(), ..self }
    }

    /// The shadow rules that match the call.
    pub fn shadows(&self) -> &[ShadowMatch] {
        &self.shadows
    }

    /// Whether the call would run, need a person, or be refused.
    pub fn decision(&self) -> Decision {
        match self.kind {
            Kind::Allow(_) => Decision::Allowed,
            Kind::Ask(_) => Decision::ApprovalRequired,
            Kind::Deny(_) => Decision::Denied,
        }
    }

    /// Whether the call is approved only to run in the sandbox.
    pub fn is_confined(&self) -> bool {
        self.is_confined && matches!(self.kind, Kind::Allow(_))
    }

    /// Whether review passed over a confined command. Whoever approves it now runs it unconfined, so it
    /// has to be decided again as that: some rules hold only there.
    pub(crate) fn is_left_confined(&self) -> bool {
        self.is_confined && matches!(self.kind, Kind::Ask(_))
    }

    /// The decision as the program prints it: `allow`, `ask` or `deny`.
    pub fn word(&self) -> &'static str {
        word(self.decision())
    }

    /// Whom a hook leaves a call to that it neither allows nor denies: a `person`, if a rule demands
    /// one, or else the `agent`, whose own settings may run it unasked.
    pub fn left_to(&self) -> Option<&'static str> {
        let Kind::Ask(gate) = &self.kind else { return None };
        Some(left_to(gate.ask_rule()))
    }

    /// Why the call was refused, if it was.
    pub fn refusal(&self) -> Option<&Refusal> {
        if let Kind::Deny(refusal) = &self.kind { Some(refusal) } else { None }
    }

    /// Why, in one line.
    pub fn reason(&self) -> String {
        match &self.kind {
            Kind::Allow(Approval::Review(review)) => gist(review),
            Kind::Allow(approval) => approval.to_string(),
            Kind::Deny(refusal) => refusal.to_string(),
            Kind::Ask(gate) => match (gate.ask_rule(), gate.review()) {
                (Some(rule), _) => match self.rationale(gate) {
                    Some(rationale) => format!(
                        "{}. {}",
                        asks_for(rule, gate.approvers()),
                        Escaped::line(&rationale)
                    ),
                    None => asks_for(rule, gate.approvers()),
                },
                (None, Some(review)) => gist(review),
                (None, None) => "no rule allows it".to_owned(),
            },
        }
    }

    /// The file and line of each rule that decided, escaped.
    pub fn origins(&self) -> Vec<String> {
        let policy = &self.workspace.policy;
        let of = |by: &DecidedBy| match by {
            DecidedBy::Rule(name) | DecidedBy::Budget(name) => {
                origin::of_rule(&policy.config, name)
            }
            _ => Vec::new(),
        };
        let mut places = match &self.kind {
            Kind::Allow(Approval::Rules(grounds)) => grounds.iter().flat_map(of).collect(),
            Kind::Deny(Refusal::Rule(by)) => of(by),
            Kind::Ask(gate) if let Some(rule) = gate.ask_rule() => [
                origin::of_rule(&policy.config, rule),
                origin::of_protection(policy, gate.request()),
            ]
            .concat(),
            _ => Vec::new(),
        };
        places.dedup();
        places.iter().map(|place| Escaped::line(place).to_string()).collect()
    }

    /// As [`Config::passed_over`](crate::Config::passed_over), in the call's workspace.
    pub fn passed_over(&self) -> &[String] {
        self.workspace.policy.config.passed_over()
    }

    /// Each step that the call reached, such as `rule` or `classifier`, with what came of it.
    pub fn steps(&self) -> Vec<(&'static str, String)> {
        let passed = ("guard", "no protected file in sight".to_owned());
        let reviewed = |review: Option<&Review>| {
            let mut steps = vec![passed.clone(), ("rule", "none matches".to_owned())];
            steps.extend(review.into_iter().flat_map(|review| self.review_steps(review)));
            steps
        };
        match &self.kind {
            Kind::Allow(Approval::Review(review)) => reviewed(Some(review)),
            Kind::Allow(approval) => vec![passed, ("rule", approval.to_string())],
            Kind::Deny(refusal @ Refusal::Rule(_)) => vec![("rule", refusal.to_string())],
            Kind::Deny(refusal) => vec![("request", refusal.to_string())],
            Kind::Ask(gate) => match gate.ask_rule() {
                None => reviewed(gate.review()),
                Some(_) if self.is_protected(gate) => vec![("guard", self.reason())],
                Some(rule) => vec![passed, ("rule", asks_for(rule, gate.approvers()))],
            },
        }
    }

    fn review_steps(&self, review: &Review) -> Vec<(&'static str, String)> {
        let policy = &self.workspace.policy;
        let applied =
            review.findings().iter().filter(|it| it.status() != ReviewStatus::NotApplicable);
        let (name, level) = (Escaped::line(policy.review.revision()), policy.config.level());
        let outcome = ("policy", format!("{name}, at level {level}: {}", review.result()));
        applied.map(|finding| ("classifier", finding.to_string())).chain([outcome]).collect()
    }

    pub(crate) fn reaches_protected_file(&self) -> bool {
        matches!(&self.kind, Kind::Ask(gate) if gate.ask_rule() == Some("protected files"))
    }

    fn is_protected(&self, gate: &Gate) -> bool {
        let everything = Access::draft("unprotected").default_level(AccessLevel::Allow);
        let access = everything.rules(ProtectedRules::new(&self.workspace.policy.settings)).build();
        access.is_ok_and(|access| Objection::of(access.authorize(gate.request())).is_some())
    }

    /// What the classifiers hold against the call, though an ask rule kept it from review.
    fn rationale(&self, gate: &Gate) -> Option<String> {
        let (request, Workspace { policy, root, .. }) = (gate.request(), &*self.workspace);
        let judgement = match request.requirements().first()?.kind() {
            Requirement::COMMAND_EXECUTE => {
                policy.shell.judge(request.command(), root, request.working_directory())
            }
            Requirement::FS_READ | Requirement::FS_WRITE => {
                FileClassifier::new(&policy.settings).judge(request, root)
            }
            _ => return None,
        };
        (!judgement.is_allowed()).then(|| judgement.rationale())
    }
}

impl fmt::Debug for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Verdict").field(&self.decision()).finish_non_exhaustive()
    }
}

pub(crate) fn word(decision: Decision) -> &'static str {
    match decision {
        Decision::Allowed => "allow",
        Decision::ApprovalRequired => "ask",
        Decision::Changed => "changed",
        _ => "deny",
    }
}

pub(crate) fn left_to(ask_rule: Option<&str>) -> &'static str {
    if ask_rule.is_some() { "person" } else { "agent" }
}

pub(crate) fn asks_for(rule: &str, approvers: &[Approvers]) -> String {
    let whom: Vec<_> = approvers.iter().map(ToString::to_string).collect();
    let whom = if whom.is_empty() { "a person".to_owned() } else { whom.join(", and for ") };
    format!("rule `{}` asks for {whom}", Escaped::line(rule))
}

/// The classifiers' own words, after the policy's if that overruled them.
fn gist(review: &Review) -> String {
    let rationales = review.findings().iter().map(|finding| finding.rationale());
    let said = Escaped::line(rationales.collect::<Vec<_>>().join(" ").trim()).to_string();
    match review.result() {
        result if said.is_empty() => result.to_string(),
        ReviewResult::Approved | ReviewResult::Ineligible(ReviewReason::Recommendation) => said,
        result => format!("{result}. {said}"),
    }
}
