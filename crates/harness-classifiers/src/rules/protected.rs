//! The ask rule that keeps allow rules away from protected and guarded files.

use harness_gate::{RuleEffect, RuleMatch, RuleQuery, RuleSet};

use crate::finding::Concern;
use crate::path_use::{PathUse, Purpose};
use crate::workspace::{Answer, MAX_QUERIES, Query, Reach, Root};
use crate::{Settings, files, paths, shell};

/// An ask rule for every command or file request that reaches a protected file, may change a
/// guarded path or starts a guarded program.
///
/// The classifiers never approve those. With this rule set no allow rule, saved rule or standing
/// access does either. It follows symbolic links and expands globs, so it reads the file system.
#[derive(Clone, Debug)]
pub struct ProtectedRules(Settings);

const PROTECTED: &str = "protected files";

impl ProtectedRules {
    /// The rule for these settings.
    pub fn new(settings: &Settings) -> Self {
        Self(settings.clone())
    }

    fn check(&self, uses: &[PathUse], folder: &str) -> RuleMatch {
        let as_text =
            |used: &PathUse| used.check_names(&self.0, &used.path, beyond(folder, &used.path));
        if let Some(concern) = uses.iter().find_map(as_text) {
            return named(concern);
        }
        let opened =
            uses.iter().filter(|used| !matches!(used.purpose, Purpose::List | Purpose::Installed));
        let (uses, queries): (Vec<_>, Vec<_>) = opened
            .filter_map(|used| Some((used, Query { reach: Reach::Path, ..used.query()? })))
            .unzip();
        if queries.is_empty() {
            return RuleMatch::No;
        }
        let doubt = RuleMatch::CannotTell(PROTECTED.into());
        if queries.len() > MAX_QUERIES * 4 {
            return doubt;
        }
        let folder = paths::physical(folder).unwrap_or_default();
        let mut found = RuleMatch::No;
        for (used, answer) in uses.into_iter().zip(Root::open("/").answers(&queries)) {
            let Answer::Inside { targets, .. } = answer else {
                found = doubt.clone();
                continue;
            };
            for path in targets.iter().flat_map(|target| target.spellings()) {
                let path = ["/", path].concat();
                if let Some(concern) = used.check_names(&self.0, &path, beyond(&folder, &path)) {
                    return named(concern);
                }
            }
        }
        found
    }
}

impl RuleSet for ProtectedRules {
    fn find(&self, effect: RuleEffect, query: &RuleQuery<'_>) -> RuleMatch {
        let (requirement, folder) = (query.requirement(), query.request().working_directory());
        if effect != RuleEffect::Ask {
            return RuleMatch::No;
        }
        if let Some(purpose) = files::purpose(requirement) {
            return self
                .check(&[PathUse::new(purpose, "", requirement.match_text(), None)], folder);
        }
        if !shell::is_command(requirement) {
            return RuleMatch::No;
        }
        let (effects, _) = shell::trace(&self.0, requirement.match_text(), folder);
        let has =
            |test: fn(Concern) -> bool| effects.findings.iter().any(|each| test(each.concern));
        if has(|concern| concern == Concern::GuardedProgram) {
            return named(Concern::GuardedProgram);
        }
        match self.check(&effects.uses, folder) {
            RuleMatch::No if has(|concern| matches!(concern, Concern::Syntax(_))) => {
                RuleMatch::CannotTell(PROTECTED.into())
            }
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

/// The path without the folders above the working directory, whose names say nothing about it.
fn beyond<'a>(folder: &str, path: &'a str) -> &'a str {
    let parent = folder.trim_end_matches('/').rsplit_once('/').map_or("/", |(parent, _)| parent);
    paths::after(parent, path).unwrap_or(path)
}
