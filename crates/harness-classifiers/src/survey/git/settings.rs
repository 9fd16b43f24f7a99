//! The settings by which a repository makes git start a program.

use super::repository::{Repository, Setting, as_boolean};
use super::run::Failure;
use crate::configuration::is_configuration;
use crate::survey::found::Found;
use crate::survey::memo::Stamps;
use crate::wildcard;

const PROGRAMS: &str = "core.alternaterefscommand diff.external diff.*.command diff.*.textconv \
    filter.*.clean filter.*.process filter.*.smudge gpg.program gpg.*.program hook.*.command \
    lfs.extension.*.clean lfs.extension.*.smudge lfs.customtransfer.*.path";
const ON_CHANGE: &str =
    "gc.recentobjectshook gpg.ssh.defaultkeycommand trailer.*.cmd trailer.*.command";
/// In a partial clone, any query may fetch.
const TRANSPORTS: &str = "core.askpass core.gitproxy core.sshcommand credential.helper \
    credential.*.helper remote.*.uploadpack remote.*.vcs";
/// What `git lfs install` writes.
const LFS: [(&str, &str); 5] = [
    ("filter.lfs.clean", "git-lfs clean -- %f"),
    ("filter.lfs.smudge", "git-lfs smudge -- %f"),
    ("filter.lfs.smudge", "git-lfs smudge --skip -- %f"),
    ("filter.lfs.process", "git-lfs filter-process"),
    ("filter.lfs.process", "git-lfs filter-process --skip"),
];
const PLAIN_PAGERS: [&str; 3] = ["cat", "less", "more"];

/// How much of git a command uses. Each includes the ones before it.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub(in crate::survey) enum Uses {
    Queries,
    History,
    Remotes,
}

/// Each costs three queries.
const MAX_SUBMODULES: usize = 128;

/// The first such key, of the repository or of one that `git status` would enter.
pub(in crate::survey) fn setting_that_runs(
    repository: &Repository,
    uses: Uses,
    stamps: &mut Stamps,
) -> Result<Option<Found>, Failure> {
    if let Some(key) = own_key(repository, uses) {
        return Ok(Some(Found::GitSetting(key)));
    }
    let mut pending = repository.submodules()?;
    for _ in 0..=MAX_SUBMODULES {
        // One that is not checked out is not entered.
        let is_checked_out = |folder: &std::path::PathBuf| {
            stamps.note(&folder.join(".git"));
            folder.join(".git").exists()
        };
        let Some(folder) = std::iter::from_fn(|| pending.pop()).find(is_checked_out) else {
            return Ok(None);
        };
        let Some(inner) = Repository::find(&folder, stamps)? else { continue };
        if let Some(key) = own_key(&inner, uses) {
            return Ok(Some(Found::GitSetting(key)));
        }
        pending.extend(inner.submodules()?);
    }
    Err(Failure)
}

fn own_key(repository: &Repository, uses: Uses) -> Option<String> {
    let fits = |patterns: &str, key: &str| patterns.split(' ').any(|it| wildcard::matches(it, key));
    let may_fetch = uses == Uses::Remotes
        || (repository.settings.iter()).any(|it| {
            fits("extensions.partialclone remote.*.promisor remote.*.partialclonefilter", &it.key)
        });
    let runs = |setting: &&Setting| {
        let (key, value) = (setting.key.as_str(), setting.value.as_str());
        let names_something = as_boolean(value).is_none();
        match key {
            _ if !setting.is_own || value.is_empty() || LFS.contains(&(key, value)) => false,
            "core.fsmonitor" => names_something,
            "log.diffmerges" => matches!(value, "remerge" | "r"),
            // These two make git print other files than those it is given.
            "core.worktree" => !repository.top.join(".git").exists(),
            "blame.ignorerevsfile" => !value.contains("blame"),
            _ if fits("core.pager pager.*", key) => {
                names_something && !PLAIN_PAGERS.contains(&value)
            }
            // An agent could edit that file without a person.
            _ if setting.is_include() => {
                (value.contains("..") || repository.top.join(value).starts_with(&repository.top))
                    && value.contains('/')
                    && !is_configuration(value.rsplit("../").next().unwrap_or_default())
            }
            _ if may_fetch && fits("remote.*.url url.*.insteadof", key) => {
                key.contains("::") || value.contains("::")
            }
            _ => {
                fits(PROGRAMS, key)
                    || (uses > Uses::Queries && fits(ON_CHANGE, key))
                    || (may_fetch && fits(TRANSPORTS, key))
            }
        }
    };
    let key = repository.settings.iter().find(runs).map(|setting| setting.key.clone());
    key.or_else(|| repository.index_hook.exists().then(|| "hooks/post-index-change".to_owned()))
}
