//! Why a set of options is not a rig.

use std::fmt::Display;

use harness_hook::SetError;

/// Why [`Define::build`](crate::Define::build) refused. Its message says what to add or remove.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[error("`{option}` {advice}")]
pub struct DefinitionError {
    kind: DefinitionErrorKind,
    option: &'static str,
    advice: String,
    source: Option<SetError>,
}

/// What is wrong with the option that a [`DefinitionError`] names.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
#[non_exhaustive]
pub enum DefinitionErrorKind {
    /// It was given twice.
    Duplicate,
    /// It is a hook set that is not valid. The error's source says why.
    InvalidHooks,
    /// It is the absent half of a pair: classifiers and their policy.
    Incomplete,
    /// Another option needs it.
    Missing,
    /// Nothing would use it.
    Unused,
    /// Its value is not usable.
    Invalid,
}

impl DefinitionError {
    /// What is wrong.
    pub fn kind(&self) -> DefinitionErrorKind {
        self.kind
    }

    /// The name of the [`Define`](crate::Define) method at fault.
    pub fn option(&self) -> &'static str {
        self.option
    }

    pub(super) fn duplicate(option: &'static str) -> Self {
        Self::new(DefinitionErrorKind::Duplicate, option, "is given twice: remove one".to_owned())
    }

    pub(super) fn invalid_hooks(cause: SetError) -> Self {
        let error = Self::invalid("hooks", cause);
        Self { kind: DefinitionErrorKind::InvalidHooks, source: Some(cause), ..error }
    }

    pub(super) fn incomplete(absent: &'static str, given: &str) -> Self {
        Self {
            kind: DefinitionErrorKind::Incomplete,
            ..Self::missing(absent, &format!("`{given}`"))
        }
    }

    pub(super) fn missing(option: &'static str, user: &str) -> Self {
        let advice = format!("is missing: add it, or remove {user}");
        Self::new(DefinitionErrorKind::Missing, option, advice)
    }

    pub(super) fn unused(option: &'static str, needs: &str) -> Self {
        let advice = format!("is unused: remove it, or add {needs}");
        Self::new(DefinitionErrorKind::Unused, option, advice)
    }

    pub(super) fn invalid(option: &'static str, advice: impl Display) -> Self {
        Self::new(DefinitionErrorKind::Invalid, option, format!("is invalid: {advice}"))
    }

    fn new(kind: DefinitionErrorKind, option: &'static str, advice: String) -> Self {
        Self { kind, option, advice, source: None }
    }
}
