//! Standing access and rules for files, from the configuration.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use harness_classifiers::{PathRules, Settings, ShellRules, writes_configuration};
use harness_gate::{
    AccessDraft, AccessLevel, AccessSource, BoxError, FolderAccess, Requirement, RuleEffect,
    RuleMatch, RuleQuery, RuleSet,
};

use crate::config::schema::Text;
use crate::config::{Config, places};
use crate::error::{Context, Result};
use crate::folder::real_or_given as real;

/// The name under which a write to an agent's or a tool's settings asks for a person.
pub(crate) const CONFIGURATION: &str = "configuration files";

/// Access by folder. Of a path's own level and that of where it leads, the stricter holds.
#[derive(Clone)]
struct Folders(Arc<FolderAccess>);

/// Keeps commands and searches from the denied folders that have an open one inside them. Which of the
/// two they reach is left to a person.
pub(crate) struct PartlyDenied {
    pub(crate) rules: PathRules,
    open: Vec<PathBuf>,
}

/// Standing access of `allow` is as wide as a rule can be, so a write to a configuration file still
/// needs a rule that names it.
struct Unnamed {
    settings: Settings,
    commands: Option<AccessLevel>,
    writes: Folders,
    shell_rules: ShellRules,
    path_rules: PathRules,
}

pub(crate) fn rules(config: &Config, settings: &Settings, root: &str) -> Result<PathRules> {
    let rules = &config.file.rules;
    let written = || {
        let lists = [(Requirement::FS_READ, &rules.read), (Requirement::FS_WRITE, &rules.write)];
        let lists = lists.into_iter();
        lists.flat_map(|(kind, list)| list.each().map(move |(effect, text)| (effect, kind, text)))
    };
    let all = written().map(|(effect, kind, text)| (effect, kind, text.get_ref()));
    PathRules::new(settings, root, all).or_else(|error| {
        // The error does not say which rule it was.
        for (effect, kind, text) in written() {
            config.check(text, PathRules::new(settings, root, [(effect, kind, text.get_ref())]))?;
        }
        Err(error).context("rules")
    })
}

/// Adds standing access to files, and the rules for them.
pub(crate) fn add(
    mut draft: AccessDraft,
    config: &Config,
    settings: &Settings,
    shell_rules: &ShellRules,
    path_rules: &PathRules,
    root: &str,
) -> Result<AccessDraft> {
    let access = &config.file.access;
    let reads = Folders::new(config, access.read, &access.read_folders, root)?;
    let writes = Folders::new(config, access.write, &access.write_folders, root)?;
    draft = draft.source(Requirement::FS_READ, reads).source(Requirement::FS_WRITE, writes.clone());
    draft = denied_folders(config, settings, root)?.into_iter().fold(draft, AccessDraft::rules);
    let (settings, shell_rules) = (settings.clone(), shell_rules.clone());
    let unnamed = Unnamed {
        settings,
        commands: access.commands,
        writes,
        shell_rules,
        path_rules: path_rules.clone(),
    };
    Ok(draft.rules(path_rules.clone()).rules(unnamed))
}

/// A source sees only the paths of file tools, letter for letter. A rule sees every way to a folder.
pub(crate) fn denied_folders(
    config: &Config,
    settings: &Settings,
    root: &str,
) -> Result<Vec<PartlyDenied>> {
    let (access, mut all) = (&config.file.access, Vec::new());
    for (kind, folders) in [
        (Requirement::FS_READ, &access.read_folders),
        (Requirement::FS_WRITE, &access.write_folders),
    ] {
        let with = |is_denied| {
            let chosen = folders
                .iter()
                .filter(move |(_, level)| (**level == AccessLevel::Deny) == is_denied);
            chosen.map(|(folder, _)| real(&absolute(folder, root)))
        };
        for denied in with(true) {
            let open: Vec<_> = with(false).filter(|open| open.starts_with(&denied)).collect();
            let effect = if open.is_empty() { RuleEffect::Deny } else { RuleEffect::Ask };
            let pattern = globset::escape(denied.to_string_lossy().trim_end_matches('/')) + "/**";
            let rules = PathRules::new(settings, root, [(effect, kind, pattern)]);
            all.push(PartlyDenied { rules: rules.context("access")?, open });
        }
    }
    Ok(all)
}

fn absolute(folder: &Text, root: &str) -> PathBuf {
    Path::new(root).join(places::expand_home(folder.get_ref().trim()))
}

impl Folders {
    fn new(
        config: &Config,
        elsewhere: Option<AccessLevel>,
        folders: &BTreeMap<Text, AccessLevel>,
        root: &str,
    ) -> Result<Self> {
        let mut access = FolderAccess::new(elsewhere.unwrap_or(AccessLevel::Gated));
        for (folder, level) in folders {
            access = config
                .check(folder, access.folder(&absolute(folder, root).to_string_lossy(), *level))?;
        }
        for (folder, level) in folders {
            let path = absolute(folder, root);
            // A link in the workspace can have come with a clone, and so must open nothing.
            if *level != AccessLevel::Allow || !path.starts_with(root) {
                // It fails only if that spelling is there already.
                access =
                    access.clone().folder(&real(&path).to_string_lossy(), *level).unwrap_or(access);
            }
        }
        Ok(Self(Arc::new(access)))
    }
}

impl AccessSource for Folders {
    fn level(&self, requirement: &Requirement) -> Result<AccessLevel, BoxError> {
        let own = self.0.level(requirement)?;
        let path = Path::new(requirement.match_text());
        let target = real(path);
        // A link that leads nowhere yet would create its target.
        let is_unsure = target.ancestors().any(Path::is_symlink);
        let there =
            self.0.level(&Requirement::path(requirement.kind(), &target.to_string_lossy()))?;
        Ok(match (own, there) {
            (AccessLevel::Deny, _) | (_, AccessLevel::Deny) => AccessLevel::Deny,
            (AccessLevel::Allow, AccessLevel::Allow) if !is_unsure => AccessLevel::Allow,
            _ => AccessLevel::Gated,
        })
    }
}

impl RuleSet for PartlyDenied {
    fn find(&self, effect: RuleEffect, query: &RuleQuery<'_>) -> RuleMatch {
        let needed = query.requirement();
        let is_open = |open| real(Path::new(needed.match_text())).starts_with(open);
        if needed.kind() != Requirement::COMMAND_EXECUTE && self.open.iter().any(is_open) {
            return RuleMatch::No;
        }
        self.rules.find(effect, query)
    }
}

impl RuleSet for Unnamed {
    fn find(&self, effect: RuleEffect, query: &RuleQuery<'_>) -> RuleMatch {
        let (standing, rules): (_, &dyn RuleSet) = match query.requirement().kind() {
            _ if effect != RuleEffect::Ask => return RuleMatch::No,
            Requirement::COMMAND_EXECUTE => (self.commands, &self.shell_rules),
            Requirement::FS_WRITE => {
                (self.writes.level(query.requirement()).ok(), &self.path_rules)
            }
            _ => return RuleMatch::No,
        };
        let objects = standing == Some(AccessLevel::Allow)
            && writes_configuration(&self.settings, query.request())
            && !matches!(rules.find(RuleEffect::Allow, query), RuleMatch::Yes(_));
        if objects { RuleMatch::Yes(CONFIGURATION.into()) } else { RuleMatch::No }
    }
}
