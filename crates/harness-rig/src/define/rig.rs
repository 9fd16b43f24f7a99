//! A checked configuration, from which sessions are opened.

use std::{fmt, path::Path, sync::Arc};

use crate::ledger::handle::Ledger;
use crate::model::manifest::Manifest;
use crate::session::{open::SessionDraft, shared::Config};

/// Hooks, rules, review and a store, checked and immutable. It is cheap to clone.
#[derive(Clone)]
pub struct Rig(pub(super) Arc<Config>);

impl Rig {
    /// A session whose tools work in this folder, which is also its default scope.
    ///
    /// A relative path is taken from the current directory. Symbolic links are not resolved.
    pub fn session(&self, workspace_root: impl AsRef<Path>) -> SessionDraft {
        SessionDraft::new(self.0.clone(), Some(workspace_root.as_ref().to_owned()))
    }

    /// A session with no folder, by default in the scope `default`. Its reviews get no evidence.
    pub fn session_without_workspace(&self) -> SessionDraft {
        SessionDraft::new(self.0.clone(), None)
    }

    /// The parts of the configuration that change decisions.
    pub fn manifest(&self) -> &Manifest {
        &self.0.manifest
    }

    /// Gates, saved rules and the record in the rig's store, for all sessions.
    pub fn ledger(&self) -> &Ledger {
        &self.0.ledger
    }
}

impl fmt::Debug for Rig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rig").field("manifest", self.manifest()).finish_non_exhaustive()
    }
}
