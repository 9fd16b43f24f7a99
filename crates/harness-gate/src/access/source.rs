//! Standing access: the first word on each kind of requirement.

use crate::boxed::BoxError;
use crate::error::{ValidationError, Violation, ensure, must};
use crate::path;
use crate::requirement::Requirement;
use crate::vocabulary::closed_set;

closed_set! {
    /// An access source's answer. A level is itself a source that always gives that answer.
    AccessLevel as "access level" {
        /// Refuse the call.
        Deny = "deny",
        /// Leave it to rules, review or a person.
        Gated = "gated",
        /// Allow it, unless a deny or ask rule objects.
        Allow = "allow",
    }
}

/// Gives the standing access to one kind of requirement. Closures are sources too.
pub trait AccessSource: Send + Sync {
    /// The level for this requirement, usually from its [`scope`](Requirement::scope).
    ///
    /// # Errors
    ///
    /// Any error denies the call.
    fn level(&self, requirement: &Requirement) -> Result<AccessLevel, BoxError>;
}

impl AccessSource for AccessLevel {
    fn level(&self, _: &Requirement) -> Result<AccessLevel, BoxError> {
        Ok(*self)
    }
}

impl<F: Fn(&Requirement) -> Result<AccessLevel, BoxError> + Send + Sync> AccessSource for F {
    fn level(&self, requirement: &Requirement) -> Result<AccessLevel, BoxError> {
        self(requirement)
    }
}

/// Access to paths by the innermost listed folder that holds them.
///
/// It compares text, so it does not see a symbolic link that leaves an allowed folder. A scope that
/// is not a clean absolute path is denied.
#[derive(Clone, Debug)]
pub struct FolderAccess {
    elsewhere: AccessLevel,
    longest_first: Vec<(String, AccessLevel)>,
}

impl FolderAccess {
    /// Access with this level outside every listed folder.
    pub fn new(elsewhere: AccessLevel) -> Self {
        Self { elsewhere, longest_first: Vec::new() }
    }

    /// Sets the level of a folder and all below it.
    ///
    /// # Errors
    ///
    /// If the path is relative, or is listed already.
    pub fn folder(mut self, folder: &str, level: AccessLevel) -> Result<Self, ValidationError> {
        let folder = path::clean_path(folder);
        must(path::is_clean(&folder), "folder", "be an absolute path")?;
        let is_new = self.longest_first.iter().all(|(listed, _)| *listed != folder);
        ensure(is_new, "folder", Violation::Repeated)?;
        self.longest_first.push((folder, level));
        self.longest_first.sort_by_key(|(folder, _)| std::cmp::Reverse(folder.len()));
        Ok(self)
    }
}

impl AccessSource for FolderAccess {
    fn level(&self, requirement: &Requirement) -> Result<AccessLevel, BoxError> {
        let scope = requirement.scope();
        must(path::is_clean(scope), "requirement.scope", "be a clean absolute path")?;
        let innermost =
            self.longest_first.iter().find(|(folder, _)| path::is_within(scope, folder));
        Ok(innermost.map_or(self.elsewhere, |(_, level)| *level))
    }
}
