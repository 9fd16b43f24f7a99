//! What a review came to, and who approved a call.

use std::fmt;

use harness_gate::{DecidedBy, ReviewRisk, ReviewStatus, ReviewStatus::NotApplicable};
use harness_gate::{Escaped, ReviewAuthorization, ReviewCategory, ReviewOutcome, ReviewReason};
use serde::{Deserialize, Serialize};

use super::answer::Answer;

/// What a gate's review came to.
///
/// `Display` is for the person: it is escaped, and holds the classifiers' rationales, so do not log
/// it. `Debug` and `Serialize` leave them out.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct Review {
    result: ReviewResult,
    findings: Vec<Finding>,
}

/// Whether a review approved, or why not.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ReviewResult {
    /// It approved the call, once.
    Approved,
    /// The policy did not find it eligible, at this step.
    Ineligible(ReviewReason),
    /// It was eligible, but then the conversation or something that it saw changed.
    Stale,
    /// It was eligible, but the approval could not be stored.
    Unrecorded,
    /// The gate ended first.
    Cancelled,
    /// It did not run, because an ask rule demands a person.
    AskRule,
    /// It did not run, because the breaker has tripped.
    BreakerTripped,
    /// It did not run, because no context could be built, for the reason that this gives.
    NoContext(String),
}

/// One classifier's part in a review.
#[derive(Clone, Deserialize, Eq, PartialEq, Serialize)]
pub struct Finding {
    classifier: String,
    status: ReviewStatus,
    risk: Option<ReviewRisk>,
    authorization: Option<ReviewAuthorization>,
    categories: Vec<ReviewCategory>,
    #[serde(skip)]
    rationale: String,
}

impl Review {
    pub(crate) fn new<'a>(
        result: ReviewResult,
        outcomes: impl IntoIterator<Item = (&'a str, &'a ReviewOutcome)>,
    ) -> Self {
        let findings = outcomes.into_iter().map(|(classifier, outcome)| {
            let assessment = outcome.assessment();
            Finding {
                classifier: classifier.to_owned(),
                status: outcome.status(),
                risk: assessment.map(|it| it.risk()),
                authorization: assessment.map(|it| it.authorization()),
                categories: assessment.iter().flat_map(|it| it.categories()).collect(),
                rationale: assessment.map_or("", |it| it.rationale()).to_owned(),
            }
        });
        Self { result, findings: findings.collect() }
    }

    /// The same findings, for a review that was eligible and then did not approve.
    pub(crate) fn overtaken(&self, result: ReviewResult) -> Self {
        Self { result, findings: self.findings.clone() }
    }

    getters! {
        /// Whether it approved, or why not.
        result -> &ReviewResult = &result;

        /// One for each classifier, in their order, or none if the review did not run.
        findings -> &[Finding] = &findings;
    }
}

impl Finding {
    getters! {
        /// The classifier's name.
        classifier -> &str = &classifier;

        /// Whether it gave an assessment, which is [`ReviewStatus::Allowed`], or why not.
        status -> ReviewStatus = status;

        /// The risk that it assessed.
        risk -> Option<ReviewRisk> = risk;

        /// The authorization that it assessed.
        authorization -> Option<ReviewAuthorization> = authorization;

        /// The dangers that it saw.
        categories -> &[ReviewCategory] = &categories;

        /// Its reasons, unescaped. They are never stored, so this is empty in a record.
        rationale -> &str = &rationale;
    }
}

impl fmt::Display for Review {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.result.fmt(f)?;
        let mut applied = self.findings.iter().filter(|it| it.status != NotApplicable);
        applied.try_for_each(|finding| write!(f, "; {finding}"))
    }
}

impl fmt::Display for ReviewResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Approved => "approved by review",
            Self::Ineligible(reason) => explain(*reason),
            Self::Stale => "something changed after review",
            Self::Unrecorded => "the review's approval could not be stored",
            Self::Cancelled => "the gate ended before its review",
            Self::AskRule => "a rule asks for a person",
            Self::BreakerTripped => "the breaker has stopped review",
            Self::NoContext(why) => {
                return write!(f, "it cannot be reviewed: {}", Escaped::line(why));
            }
        })
    }
}

fn explain(reason: ReviewReason) -> &'static str {
    use ReviewReason::*;
    match reason {
        Eligible => "the review policy is satisfied",
        Recommendation => "a classifier asks for a person",
        RiskCeiling => "the risk is above what review may approve",
        Authorization => "the user did not ask for this clearly enough",
        AbsoluteHuman => "this kind of danger always goes to a person",
        MaterialTruncation => "too much of the conversation was cut for review",
        NoApplicableClassifier => "no classifier judges this kind of call",
        ClassifierStatus => "a classifier gave no verdict",
        InvalidPolicy | InvalidAssessment | BasisMismatch => {
            "a classifier's verdict was not about this call"
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let classifier = Escaped::line(&self.classifier);
        let Some(risk) = self.risk else { return write!(f, "{classifier}: {}", self.status) };
        write!(f, "{classifier}: {risk} risk")?;
        self.categories.iter().try_for_each(|category| write!(f, ", {category}"))?;
        let separator = if self.rationale.is_empty() { "" } else { ": " };
        write!(f, "{separator}{}", Escaped::line(&self.rationale))
    }
}

debug_only!(Finding, |it| classifier: it.classifier, status: it.status, risk: it.risk,
    categories: it.categories);

/// Who approved a call.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Approval {
    /// Access and rules. These met its requirements.
    Rules(Vec<DecidedBy>),
    /// Classifiers, under the review policy.
    Review(Review),
    /// A person.
    User(Answer),
}

impl Approval {
    /// The word for it that observers are told.
    pub(crate) fn reason(&self) -> &'static str {
        match self {
            Self::Rules(_) => "rules",
            Self::Review(_) => "review",
            Self::User(_) => "user",
        }
    }
}

impl fmt::Display for Approval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rules(grounds) => write_grounds(f, grounds),
            Self::Review(review) => review.fmt(f),
            Self::User(answer) => answer.fmt(f),
        }
    }
}

pub(super) fn write_grounds(f: &mut fmt::Formatter<'_>, grounds: &[DecidedBy]) -> fmt::Result {
    let mut names: Vec<_> = grounds.iter().map(ToString::to_string).collect();
    names.dedup();
    write!(f, "allowed by {}", names.join(", "))
}
