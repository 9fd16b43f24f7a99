//! What a configuration means for confined commands. `harness-sandbox` enforces it.

pub(crate) mod confinement;
mod files;
pub(crate) mod hint;
pub(crate) mod shell;
