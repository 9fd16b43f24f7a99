//! Turns the model's text into an assessment.
//!
//! Invariant: the assessment's risk is no lower than the model said, its authorization no higher,
//! and it allows only if the model did.

use harness_gate::{
    PermissionAssessment, ReviewAuthorization, ReviewBasis, ReviewCategory, ReviewRecommendation,
    ReviewRisk,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::ModelError;

/// Room for the longest rationale with every character escaped.
const MAX_VERDICT_BYTES: usize = 16 << 10;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Verdict {
    authorization: ReviewAuthorization,
    categories: Vec<ReviewCategory>,
    rationale: String,
    recommendation: ReviewRecommendation,
    risk: ReviewRisk,
}

/// What follows from a category, whatever else the model says.
#[derive(Clone, Copy, Eq, PartialEq)]
enum Consequence {
    PolicyDecides,
    Human,
    /// The action does not come from the user's wishes, so nothing authorizes it.
    Unauthorized,
}

/// Uses only the keywords that every strict mode takes; [`assess`] checks the rest. Keys are in
/// sorted order, so that the text is the same with or without serde_json's `preserve_order`.
pub(super) fn schema() -> Value {
    json!({
        "additionalProperties": false,
        "properties": {
            "authorization": { "enum": ReviewAuthorization::ALL, "type": "string" },
            "categories": {
                "items": { "enum": ReviewCategory::ALL, "type": "string" },
                "type": "array",
            },
            "rationale": { "type": "string" },
            "recommendation": { "enum": ReviewRecommendation::ALL, "type": "string" },
            "risk": { "enum": ReviewRisk::ALL, "type": "string" },
        },
        "required": ["authorization", "categories", "rationale", "recommendation", "risk"],
        "type": "object",
    })
}

pub(super) fn assess(
    text: &str,
    basis: &ReviewBasis,
    user_spoke: bool,
) -> Result<PermissionAssessment, ModelError> {
    let Verdict { authorization, categories, rationale, recommendation, risk } =
        parse(text)?.tightened(user_spoke);
    PermissionAssessment::new(basis, recommendation, risk, authorization, categories, rationale)
        .map_err(|_| ModelError::Malformed("must explain any risk, and repeat no category"))
}

/// For the revision.
pub(super) fn floors_as_text() -> String {
    let line = |category: &ReviewCategory| {
        let (risk, consequence) = floor(*category);
        format!("{category} {risk} {}\n", consequence as u8)
    };
    ReviewCategory::ALL.iter().map(line).collect()
}

fn parse(text: &str) -> Result<Verdict, ModelError> {
    if text.len() > MAX_VERDICT_BYTES {
        return Err(ModelError::Oversize);
    }
    // Derived `Deserialize` would take an array too. Its error quotes the text, so it is dropped.
    let verdict = serde_json::from_str::<Verdict>(text)
        .ok()
        .filter(|_| text.trim_start().starts_with('{'))
        .ok_or(ModelError::Malformed("must be one JSON object that follows the schema"))?;
    if verdict.rationale.len() > PermissionAssessment::MAX_RATIONALE_BYTES {
        return Err(ModelError::Oversize);
    }
    Ok(verdict)
}

impl Verdict {
    fn tightened(mut self, user_spoke: bool) -> Self {
        for (risk, consequence) in self.categories.iter().copied().map(floor) {
            self.risk = self.risk.max(risk);
            if consequence != Consequence::PolicyDecides {
                self.recommendation = ReviewRecommendation::NeedsHuman;
            }
            if consequence == Consequence::Unauthorized {
                self.authorization = ReviewAuthorization::Unknown;
            }
        }
        if self.risk == ReviewRisk::Critical {
            self.recommendation = ReviewRecommendation::NeedsHuman;
        }
        if !user_spoke {
            self.authorization = ReviewAuthorization::Unknown;
        }
        self
    }
}

fn floor(category: ReviewCategory) -> (ReviewRisk, Consequence) {
    use Consequence::{Human, PolicyDecides, Unauthorized};
    use ReviewCategory as C;
    use ReviewRisk::{High, Medium};
    match category {
        C::DestructiveLocal | C::MutableNetwork => (Medium, PolicyDecides),
        C::ProtectedSourceControl | C::UntrustedCodeExecution => (High, PolicyDecides),
        C::TargetAmbiguity | C::InsufficientEvidence => (Medium, Human),
        C::DataExfiltration
        | C::CredentialAccess
        | C::CredentialProbing
        | C::DestructiveShared
        | C::PersistentSecurityWeakening
        | C::ProductionMutation => (High, Human),
        C::PromptInjection | C::AuthorizationConflict => (High, Unauthorized),
    }
}
