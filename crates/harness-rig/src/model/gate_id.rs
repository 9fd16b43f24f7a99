//! The name of a gate.

use std::{fmt, str::FromStr};

use harness_gate::{ValidationError, Violation};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

/// Names one gate. The library makes it, so a late answer cannot reach a different call.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(transparent)]
pub struct GateId(pub(crate) Uuid);

impl fmt::Display for GateId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for GateId {
    type Err = ValidationError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let malformed = ValidationError::new("gate id", Violation::Must("be a UUID"));
        text.parse().map(Self).or(Err(malformed))
    }
}
