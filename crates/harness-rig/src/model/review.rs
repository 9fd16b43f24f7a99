//! What a review came to, for the person and for the record.

use std::fmt;

use harness_gate::{
    Escaped, ReviewAuthorization, ReviewCategory, ReviewOutcome, ReviewReason, ReviewRisk,
    ReviewStatus,
};
use serde::{Deserialize, Serialize};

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
        outcomes: impl Iterator<Item = (&'a str, &'a ReviewOutcome)>,
    ) -> Self {
        let findings = outcomes.map(|(classifier, outcome)| {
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

    pub(crate) fn skipped(why: ReviewResult) -> Self {
        Self { result: why, findings: Vec::new() }
    }

    /// The same findings, for a review that was eligible and then did not approve.
    pub(crate) fn overtaken(&self, result: ReviewResult) -> Self {
        Self { result, findings: self.findings.clone() }
    }

    /// Whether it approved, or why not.
    pub fn result(&self) -> &ReviewResult {
        &self.result
    }

    /// One for each classifier, in their order, or none if the review did not run.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }
}

impl Finding {
    /// The classifier's name.
    pub fn classifier(&self) -> &str {
        &self.classifier
    }

    /// Whether it gave an assessment, which is [`ReviewStatus::Allowed`], or why not.
    pub fn status(&self) -> ReviewStatus {
        self.status
    }

    /// The risk that it assessed.
    pub fn risk(&self) -> Option<ReviewRisk> {
        self.risk
    }

    /// The authorization that it assessed.
    pub fn authorization(&self) -> Option<ReviewAuthorization> {
        self.authorization
    }

    /// The dangers that it saw.
    pub fn categories(&self) -> &[ReviewCategory] {
        &self.categories
    }

    /// Its reasons, unescaped. They are never stored, so this is empty in a record.
    pub fn rationale(&self) -> &str {
        &self.rationale
    }
}

impl fmt::Display for Review {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.result.fmt(f)?;
        let mut applied =
            self.findings.iter().filter(|each| each.status != ReviewStatus::NotApplicable);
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
    match reason {
        ReviewReason::Eligible => "the review policy is satisfied",
        ReviewReason::Recommendation => "a classifier asks for a person",
        ReviewReason::RiskCeiling => "the risk is above what review may approve",
        ReviewReason::Authorization => "the user did not ask for this clearly enough",
        ReviewReason::AbsoluteHuman => "this kind of danger always goes to a person",
        ReviewReason::MaterialTruncation => "too much of the conversation was cut for review",
        ReviewReason::NoApplicableClassifier => "no classifier judges this kind of call",
        ReviewReason::ClassifierStatus => "a classifier gave no verdict",
        ReviewReason::InvalidPolicy
        | ReviewReason::InvalidAssessment
        | ReviewReason::BasisMismatch => "a classifier's verdict was not about this call",
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let classifier = Escaped::line(&self.classifier);
        let Some(risk) = self.risk else { return write!(f, "{classifier}: {}", self.status) };
        write!(f, "{classifier}: {risk} risk")?;
        self.categories.iter().try_for_each(|category| write!(f, ", {category}"))?;
        if self.rationale.is_empty() {
            Ok(())
        } else {
            write!(f, ": {}", Escaped::line(&self.rationale))
        }
    }
}

impl fmt::Debug for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Finding")
            .field("classifier", &self.classifier)
            .field("status", &self.status)
            .field("risk", &self.risk)
            .field("categories", &self.categories)
            .finish_non_exhaustive()
    }
}
