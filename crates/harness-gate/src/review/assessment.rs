//! A classifier's opinion of one subject.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::basis::ReviewBasis;
use super::categories::Categories;
use crate::error::{Checked, ValidationError, max_bytes, must};
use crate::vocabulary::{ReviewAuthorization, ReviewCategory, ReviewRecommendation, ReviewRisk};

/// A classifier's opinion of one subject. It approves nothing by itself.
///
/// `Debug` does not show the rationale, which can quote the conversation.
///
/// ```
/// use harness_gate::*;
///
/// fn routine(subject: &PermissionReviewSubject) -> Result<PermissionAssessment, ValidationError> {
///     let (allow, low) = (ReviewRecommendation::Allow, ReviewRisk::Low);
///     PermissionAssessment::new(subject.basis(), allow, low, ReviewAuthorization::Unknown, [], "")
/// }
/// ```
///
/// The easy mistake is to act on its recommendation. Only a
/// [policy](crate::PermissionReviewPolicy::evaluate) can say whether that is enough.
#[derive(Clone, Deserialize, Eq, PartialEq, Serialize)]
#[serde(try_from = "Fields", into = "Fields")]
pub struct PermissionAssessment {
    basis: ReviewBasis,
    recommendation: ReviewRecommendation,
    risk: ReviewRisk,
    authorization: ReviewAuthorization,
    pub(super) categories: Categories,
    rationale: String,
}

impl PermissionAssessment {
    /// The longest rationale.
    pub const MAX_RATIONALE_BYTES: usize = 2048;

    /// An assessment of the subject that has this basis.
    ///
    /// # Errors
    ///
    /// If a category repeats, or the rationale is too long, or blank though the risk is not low.
    pub fn new(
        basis: &ReviewBasis,
        recommendation: ReviewRecommendation,
        risk: ReviewRisk,
        authorization: ReviewAuthorization,
        categories: impl IntoIterator<Item = ReviewCategory>,
        rationale: impl Into<String>,
    ) -> Result<Self, ValidationError> {
        const RATIONALE: &str = "assessment.rationale";
        let rationale = rationale.into();
        max_bytes(RATIONALE, rationale.len(), Self::MAX_RATIONALE_BYTES)?;
        let explained = risk == ReviewRisk::Low || !rationale.trim().is_empty();
        must(explained, RATIONALE, "not be blank unless the risk is low")?;
        let categories = Categories::new("assessment.categories", categories)?;
        Ok(Self {
            basis: basis.clone(),
            recommendation,
            risk,
            authorization,
            categories,
            rationale,
        })
    }

    /// The subject that it is about.
    pub fn basis(&self) -> &ReviewBasis {
        &self.basis
    }

    /// What the classifier advises.
    pub fn recommendation(&self) -> ReviewRecommendation {
        self.recommendation
    }

    /// How much harm the action could do.
    pub fn risk(&self) -> ReviewRisk {
        self.risk
    }

    /// How clearly the user asked for it.
    pub fn authorization(&self) -> ReviewAuthorization {
        self.authorization
    }

    /// The dangers seen, in the order of [`ReviewCategory::ALL`].
    pub fn categories(&self) -> impl Iterator<Item = ReviewCategory> + use<> {
        self.categories.iter()
    }

    /// Why, for a person. Show it through [`Escaped`](crate::Escaped).
    pub fn rationale(&self) -> &str {
        &self.rationale
    }
}

impl fmt::Debug for PermissionAssessment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PermissionAssessment")
            .field("recommendation", &self.recommendation)
            .field("risk", &self.risk)
            .field("authorization", &self.authorization)
            .field("categories", &self.categories)
            .finish_non_exhaustive()
    }
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Fields {
    basis: ReviewBasis,
    risk: ReviewRisk,
    authorization: ReviewAuthorization,
    categories: Vec<ReviewCategory>,
    recommendation: ReviewRecommendation,
    rationale: String,
}

impl TryFrom<Fields> for PermissionAssessment {
    type Error = ValidationError;

    fn try_from(fields: Fields) -> Checked<Self> {
        let Fields { basis, risk, authorization, categories, recommendation, rationale } = fields;
        Self::new(&basis, recommendation, risk, authorization, categories, rationale)
    }
}

impl From<PermissionAssessment> for Fields {
    fn from(assessment: PermissionAssessment) -> Self {
        let categories = assessment.categories().collect();
        let PermissionAssessment { basis, recommendation, risk, authorization, rationale, .. } =
            assessment;
        Self { basis, risk, authorization, categories, recommendation, rationale }
    }
}
