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
    getters! {
        /// What is wrong.
        kind -> DefinitionErrorKind = kind;

        /// The name of the [`Define`](crate::Define) method at fault.
        option -> &'static str = option;
    }

    /// `what` is the option to add or remove, or what is wrong with this one.
    pub(super) fn new(kind: DefinitionErrorKind, option: &'static str, what: impl Display) -> Self {
        use DefinitionErrorKind::*;
        let advice = match kind {
            Duplicate => "is given twice: remove one".to_owned(),
            Incomplete | Missing => format!("is missing: add it, or remove {what}"),
            Unused => format!("is unused: remove it, or add {what}"),
            Invalid | InvalidHooks => format!("is invalid: {what}"),
        };
        Self { kind, option, advice, source: None }
    }

    pub(super) fn invalid_hooks(cause: SetError) -> Self {
        Self { source: Some(cause), ..Self::new(DefinitionErrorKind::InvalidHooks, "hooks", cause) }
    }
}
