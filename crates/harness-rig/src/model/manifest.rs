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
        Digest::of_fields(fields.flat_map(|(name, it)| [name.to_owned(), it.unwrap_or_default()]))
    }

    /// What has changed since `stored`, with the session's workspace roots then and now.
    pub(crate) fn differences(&self, stored: &Self, roots: [Option<String>; 2]) -> Vec<Difference> {
        let mut pairs: Vec<_> = stored.fields().into_iter().zip(self.fields()).collect();
        if let (Some(stored), Some(current)) = (&stored.review, &self.review) {
            pairs.extend(stored.fields().into_iter().zip(current.fields()));
        }
        pairs.push(roots.map(|root| ("workspace_root", root)).into());
        let changed = pairs.into_iter().filter(|(stored, current)| stored != current);
        let of = |field: &str, stored, current| Difference { field: field.into(), stored, current };
        changed.map(|((field, stored), (_, current))| of(field, stored, current)).collect()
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
fn spell_out(it: &ClassifierDescriptor) -> String {
    let [name, revision, view] = [it.name(), it.revision(), it.view().as_str()].map(Value::from);
    let kinds = Value::from(it.evidence_kinds().to_vec());
    format!(r#"{{"name":{name},"revision":{revision},"view":{view},"evidence_kinds":{kinds}}}"#)
}

impl Difference {
    getters! {
        /// What differs, such as `review.policy_seal` or `workspace_root`.
        field -> &str = &field;

        /// Its value when the session was stored, if it had one.
        stored -> Option<&str> = stored.as_deref();

        /// Its value now, if it has one.
        current -> Option<&str> = current.as_deref();
    }

    /// Whether it needs no consent. Only switching review off is such a change.
    pub fn is_information(&self) -> bool {
        self.field == REVIEW && self.current.is_none()
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let show = |value| Escaped::line(Option::unwrap_or(value, "none"));
        write!(f, "{} was {} and is now {}", self.field, show(self.stored()), show(self.current()))
    }
}
