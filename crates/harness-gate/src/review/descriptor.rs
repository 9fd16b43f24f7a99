//! What a classifier says about itself.

use serde::{Deserialize, Serialize};

use crate::vocabulary::ReviewView;

/// A classifier's identity, and what it declares that it reads.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct ClassifierDescriptor {
    name: String,
    revision: String,
    view: ReviewView,
    evidence_kinds: Vec<String>,
}

impl ClassifierDescriptor {
    /// A classifier that reads only the action. Change `revision` whenever its judgement changes.
    pub fn new(name: impl Into<String>, revision: impl Into<String>) -> Self {
        let (name, revision) = (name.into(), revision.into());
        Self { name, revision, view: ReviewView::Action, evidence_kinds: Vec::new() }
    }

    /// Declares how much of the conversation it reads.
    #[must_use]
    pub fn with_view(self, view: ReviewView) -> Self {
        Self { view, ..self }
    }

    /// Declares more kinds of evidence that it calls for.
    #[must_use]
    pub fn with_evidence(mut self, kinds: impl IntoIterator<Item = impl Into<String>>) -> Self {
        for kind in kinds.into_iter().map(Into::into) {
            if !self.evidence_kinds.contains(&kind) {
                self.evidence_kinds.push(kind);
            }
        }
        self
    }

    /// The name that records and prompts show.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The revision that its subjects are bound to.
    pub fn revision(&self) -> &str {
        &self.revision
    }

    /// How much of the conversation it reads.
    pub fn view(&self) -> ReviewView {
        self.view
    }

    /// The only evidence that it may call for.
    pub fn evidence_kinds(&self) -> &[String] {
        &self.evidence_kinds
    }
}
