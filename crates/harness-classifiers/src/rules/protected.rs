//! The ask rule that keeps allow rules away from protected and guarded files.

use harness_gate::{RuleEffect, RuleMatch, RuleQuery, RuleSet};

use super::reach::{self, Project};
use crate::finding::Concern;
use crate::path_use::PathUse;
use crate::settings::Settings;
use crate::survey::Found;
use crate::syntax::SyntaxError;

/// An ask rule for every command or file request that reaches a protected file, may change a
/// guarded path or starts a guarded program.
///
/// The classifiers never approve those. With this rule set no allow rule, saved rule or standing
/// access does either. It follows symbolic links, expands globs and looks through the folders that
/// a search would, so it reads the file system, and for git's patches it starts `git`.
#[derive(Clone, Debug)]
pub struct ProtectedRules(Settings);

const PROTECTED: &str = "protected files";

impl ProtectedRules {
    /// The rule for these settings.
    pub fn new(settings: &Settings) -> Self {
        Self(settings.clone())
    }

    fn check(&self, uses: &[PathUse], folder: &str) -> RuleMatch {
        let matters = |used: &&PathUse| !used.only_lists() && !reach::is_incidental(used);
        let uses: Vec<_> = uses.iter().filter(matters).collect();
        if uses.is_empty() {
            return RuleMatch::No;
        }
        let project = Project::around(folder);
        let by_name =
            |used: &PathUse, path: &str| used.check_names(&self.0, path, project.own(path));
        if let Some(concern) = uses.iter().find_map(|used| by_name(used, &used.path)) {
            return named(concern);
        }
        let mut doubt = RuleMatch::No;
        let all = reach::follow(&uses, reach::reading, &self.0, &self.0.surveyor);
        for (used, reached) in uses.into_iter().zip(all) {
            let mut others = reached.paths().filter(|path| *path != used.path);
            if let Some(concern) = others.find_map(|path| by_name(used, &path)) {
                return named(concern);
            }
            let opens_secret = reached.targets.iter().any(|target| used.opens_secret(target));
            if opens_secret || matches!(reached.found, Some(Found::Files(_))) {
                return named(Concern::ReadsProtected);
            }
            if (reached.is_lost && !used.is_confined) || reached.found.is_some() {
                doubt = RuleMatch::CannotTell(match reached.found {
                    Some(Found::TooMuch) => "the limit of 1,000,000 names in a search".into(),
                    _ if reached.is_past_limit => {
                        "the limit of 4,096 paths, or 100,000 names for globs".into()
                    }
                    _ => PROTECTED.into(),
                });
            }
        }
        doubt
    }
}

impl RuleSet for ProtectedRules {
    fn find(&self, effect: RuleEffect, query: &RuleQuery<'_>) -> RuleMatch {
        let folder = query.request().working_directory();
        let effects = || reach::queried(&self.0, query);
        let Some(effects) = (effect == RuleEffect::Ask).then(effects).flatten() else {
            return RuleMatch::No;
        };
        if effects.has(|concern| concern == Concern::GuardedProgram) {
            return named(Concern::GuardedProgram);
        }
        let syntax = effects.findings.iter().find_map(|finding| match finding.concern {
            Concern::Syntax(error) => Some(error),
            _ => None,
        });
        match self.check(&effects.uses, folder) {
            RuleMatch::No if let Some(error) = syntax => RuleMatch::CannotTell(match error {
                SyntaxError::Unreadable => PROTECTED.into(),
                limit => format!("the limit on a command that {limit}").into(),
            }),
            found => found,
        }
    }
}

fn named(concern: Concern) -> RuleMatch {
    RuleMatch::Yes(
        match concern {
            Concern::GuardedPath => "guarded paths",
            Concern::GuardedProgram => "guarded programs",
            _ => PROTECTED,
        }
        .into(),
    )
}
