//! Asks a language model for an opinion.
//!
//! Invariant: the model's words become an assessment only through [`verdict`], which takes the
//! basis from the subject and can only make the opinion stricter. All else is an error.

mod lookups;
mod openai;
mod prompt;
mod provider;
mod retry;
mod verdict;

use std::{fmt, sync::Arc, time::Duration};

use harness_gate::{
    BoxError, BoxFuture, ClassifierDescriptor, Digest, Evidence, PermissionAssessment,
    PermissionClassifier, PermissionReviewSubject, ReviewView,
};

use crate::protected::ProtectedFiles;
use crate::settings::Settings;

use lookups::Lookups;
pub use openai::OpenAiCompatible;
use prompt::Case;
pub use provider::{ModelError, ModelProvider, ModelReply, ModelRequest};
use retry::Retrying;

/// What the revision's 128 bytes leave for the model's name. The digest covers all of it.
const SHOWN_MODEL_BYTES: usize = 56;

/// A classifier that asks a language model. How well any model judges has not been measured.
///
/// Alone it is asked about every gated call. As a [`Cascade`](crate::Cascade)'s fallback it sees
/// only the commands that the shell classifier does not know.
///
/// It runs on a Tokio runtime with the timer enabled, and fails with a [`ModelError`].
///
/// ```
/// use harness_classifiers::{ModelClassifier, OpenAiCompatible};
///
/// let provider = OpenAiCompatible::new("http://127.0.0.1:8080/v1", "my-model")?;
/// let classifier = ModelClassifier::new(provider).with_guidance("`./deploy` changes production.");
/// # Ok::<(), harness_classifiers::SettingError>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct ModelClassifier {
    provider: Arc<dyn ModelProvider>,
    name: String,
    view: ReviewView,
    guidance: String,
    evidence_kinds: Vec<String>,
    evidence_rounds: u8,
    time_limit: Duration,
    protected: ProtectedFiles,
}

impl ModelClassifier {
    /// A classifier named `model` that reads the [intent](ReviewView::Intent), uses no evidence
    /// and takes at most 60 seconds.
    pub fn new(provider: impl ModelProvider + 'static) -> Self {
        Self {
            provider: Arc::new(provider),
            name: "model".to_owned(),
            view: ReviewView::Intent,
            guidance: String::new(),
            evidence_kinds: Vec::new(),
            evidence_rounds: 3,
            time_limit: Duration::from_secs(60),
            protected: ProtectedFiles::default(),
        }
    }

    /// Sets the name in records and prompts, which must differ within a set of classifiers.
    pub fn with_name(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Sets how much of the conversation is sent to the model.
    pub fn with_view(self, view: ReviewView) -> Self {
        Self { view, ..self }
    }

    /// Sets what the operator tells the model about this project. The model trusts it, so never
    /// take it from anything that the agent can write.
    pub fn with_guidance(self, guidance: impl Into<String>) -> Self {
        Self { guidance: guidance.into(), ..self }
    }

    /// Sets the kinds of evidence that the model may call for, such as a bundle's `kinds()`.
    pub fn with_evidence(self, kinds: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { evidence_kinds: kinds.into_iter().map(Into::into).collect(), ..self }
    }

    /// Sets how often the model may call for evidence, up to 8 calls at a time. The default is 3.
    pub fn with_evidence_rounds(self, rounds: u8) -> Self {
        Self { evidence_rounds: rounds, ..self }
    }

    /// Sets the time for a whole review: every request, retry and evidence call.
    pub fn with_time_limit(self, time_limit: Duration) -> Self {
        Self { time_limit, ..self }
    }

    /// Sets which files are protected, so that text on its way into one is masked like any other
    /// [secret](Settings::mask_secrets). Without this, those are the default ones.
    pub fn with_settings(self, settings: &Settings) -> Self {
        Self { protected: settings.protected.clone(), ..self }
    }

    fn revision(&self) -> String {
        let model = self.provider.model();
        let settings = [
            self.name.clone(),
            model.to_owned(),
            self.provider.settings(),
            self.view.to_string(),
            self.evidence_rounds.to_string(),
            prompt::for_evidence(&self.guidance),
            prompt::for_verdict(&self.guidance),
            verdict::schema().to_string(),
            verdict::floors_as_text(),
            self.protected.describe(),
        ];
        let digest = Digest::of_fields(settings.iter().chain(&self.evidence_kinds));
        let shown = model.get(..model.floor_char_boundary(SHOWN_MODEL_BYTES)).unwrap_or_default();
        format!("model/{shown}@{digest}")
    }

    async fn review(
        &self,
        subject: &PermissionReviewSubject,
        evidence: &Evidence,
    ) -> Result<PermissionAssessment, ModelError> {
        let model = Retrying::new(&*self.provider, self.time_limit, subject.basis());
        let case = Case::new(subject, self.view, &self.protected);
        let mut lookups = Lookups::new(evidence, &self.evidence_kinds);

        // Given both tools and a schema, llama.cpp never calls a tool. So the schema comes last.
        let instructions = prompt::for_evidence(&self.guidance);
        let rounds = if lookups.tools().is_empty() { 0 } else { self.evidence_rounds };
        for _ in 0..rounds {
            let input = case.encode(lookups.findings());
            let request = ModelRequest::with_tools(&instructions, &input, lookups.tools());
            let ModelReply::ToolCalls(calls) = model.complete(request).await? else { break };
            if lookups.run(calls).await? == 0 {
                break;
            }
        }

        let instructions = prompt::for_verdict(&self.guidance);
        let (input, schema) = (case.encode(lookups.findings()), verdict::schema());
        match model.complete(ModelRequest::with_schema(&instructions, &input, &schema)).await? {
            ModelReply::Text(text) => verdict::assess(&text, subject.basis(), case.user_spoke()),
            ModelReply::ToolCalls(_) => Err(ModelError::Malformed("must be a verdict, not a call")),
        }
    }
}

impl PermissionClassifier for ModelClassifier {
    fn descriptor(&self) -> ClassifierDescriptor {
        ClassifierDescriptor::new(&self.name, self.revision())
            .with_view(self.view)
            .with_evidence(&self.evidence_kinds)
    }

    fn classify<'a>(
        &'a self,
        subject: &'a PermissionReviewSubject,
        evidence: &'a Evidence,
    ) -> BoxFuture<'a, Result<PermissionAssessment, BoxError>> {
        Box::pin(async move {
            let result = if tokio::runtime::Handle::try_current().is_ok() {
                let review = tokio::time::timeout(self.time_limit, self.review(subject, evidence));
                review.await.unwrap_or(Err(ModelError::TimedOut))
            } else {
                Err(ModelError::NoRuntime)
            };
            // A session records only "failed", which would leave a wrong key a mystery.
            result.map_err(|error| {
                tracing::warn!(classifier = self.name, %error, "the model gave no verdict");
                error.into()
            })
        })
    }
}

impl fmt::Debug for ModelClassifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ModelClassifier")
            .field("name", &self.name)
            .field("model", &self.provider.model())
            .field("view", &self.view)
            .field("evidence_kinds", &self.evidence_kinds)
            .field("evidence_rounds", &self.evidence_rounds)
            .field("time_limit", &self.time_limit)
            .finish_non_exhaustive()
    }
}
