//! The identity of a configuration, and how two differ.

use std::fmt;

use harness_gate::{ClassifierDescriptor, Digest, Escaped};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The parts of a rig that change decisions. Observers, limits, caps and timeouts are not among them.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct Manifest {
    pub(crate) guard_policy_revision: Option<String>,
    pub(crate) access_revision: String,
    pub(crate) review: Option<ReviewManifest>,
}

#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub(crate) struct ReviewManifest {
    pub(crate) classifiers: Vec<ClassifierDescriptor>,
    pub(crate) policy_revision: String,
    pub(crate) policy_seal: Digest,
    pub(crate) security_ceiling: String,
}

/// One way in which a restored session's configuration is not the one that it was stored with.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct Difference {
    field: String,
    stored: Option<String>,
    current: Option<String>,
}

const REVIEW: &str = "review";

impl Manifest {
    /// SHA-256 over the whole manifest.
    pub fn fingerprint(&self) -> Digest {
        let review = self.review.iter().flat_map(ReviewManifest::fields);
        let fields = self.fields().into_iter().chain(review);
        Digest::of_fields(
            fields.flat_map(|(name, value)| [name.to_owned(), value.unwrap_or_default()]),
        )
    }

    /// What has changed since `stored`.
    pub(crate) fn differences(&self, stored: &Self) -> Vec<Difference> {
        let mut pairs: Vec<_> = stored.fields().into_iter().zip(self.fields()).collect();
        if let (Some(stored), Some(current)) = (&stored.review, &self.review) {
            pairs.extend(stored.fields().into_iter().zip(current.fields()));
        }
        let compare = |((field, stored), (_, current))| Difference::between(field, stored, current);
        pairs.into_iter().filter_map(compare).collect()
    }

    fn fields(&self) -> [(&'static str, Option<String>); 3] {
        [
            ("guard_policy_revision", self.guard_policy_revision.clone()),
            ("access_revision", Some(self.access_revision.clone())),
            (REVIEW, self.review.as_ref().map(|_| "on".to_owned())),
        ]
    }
}

impl ReviewManifest {
    fn fields(&self) -> [(&'static str, Option<String>); 4] {
        let classifiers: Vec<_> = self.classifiers.iter().map(spell_out).collect();
        [
            ("review.classifiers", Some(format!("[{}]", classifiers.join(",")))),
            ("review.policy_revision", Some(self.policy_revision.clone())),
            ("review.policy_seal", Some(self.policy_seal.to_string())),
            ("review.security_ceiling", Some(self.security_ceiling.clone())),
        ]
    }
}

/// This text is part of every fingerprint, so it is written out here and never derived.
fn spell_out(classifier: &ClassifierDescriptor) -> String {
    let [name, revision, view] =
        [classifier.name(), classifier.revision(), classifier.view().as_str()].map(Value::from);
    let kinds = Value::from(classifier.evidence_kinds().to_vec());
    format!(r#"{{"name":{name},"revision":{revision},"view":{view},"evidence_kinds":{kinds}}}"#)
}

impl Difference {
    pub(crate) fn between(
        field: &str,
        stored: Option<String>,
        current: Option<String>,
    ) -> Option<Self> {
        (stored != current).then(|| Self { field: field.to_owned(), stored, current })
    }

    /// What differs, such as `review.policy_seal` or `workspace_root`.
    pub fn field(&self) -> &str {
        &self.field
    }

    /// Its value when the session was stored, if it had one.
    pub fn stored(&self) -> Option<&str> {
        self.stored.as_deref()
    }

    /// Its value now, if it has one.
    pub fn current(&self) -> Option<&str> {
        self.current.as_deref()
    }

    /// Whether it needs no consent. Only switching review off is such a change.
    pub fn is_information(&self) -> bool {
        self.field == REVIEW && self.current.is_none()
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [stored, current] =
            [self.stored(), self.current()].map(|value| Escaped::line(value.unwrap_or("none")));
        write!(f, "{} was {stored} and is now {current}", self.field)
    }
}
