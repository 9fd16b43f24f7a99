//! The name of the schema that holds the tables.

use std::fmt;
use std::sync::Arc;

use harness_rig::store::{StoreError, StoreErrorKind as Kind};

/// A schema's name. It is displayed as a quoted identifier.
#[derive(Clone)]
pub(super) struct Schema(Arc<str>);

impl Schema {
    pub(super) fn new(name: &str) -> Result<Self, StoreError> {
        // The server would shorten a longer name without an error, perhaps to another store's.
        if !(1..=63).contains(&name.len()) || name.contains('\0') {
            let why = "the schema's name must have 1 to 63 bytes, and no NUL";
            return Err(StoreError::new(Kind::Unreachable, why));
        }
        Ok(Self(name.into()))
    }

    pub(super) fn name(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{}\"", self.0.replace('"', "\"\""))
    }
}
