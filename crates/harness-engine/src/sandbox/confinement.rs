//! The confinement that a configuration describes.

use std::path::{Path, PathBuf};
use std::{env, fs};

use harness_classifiers::{Level, PathRules, Settings};
use harness_sandbox::Confinement;

use super::files::Guarded;
use crate::agent_rules::AgentRules;
use crate::config::{Config, places};
use crate::error::{Context, Error, Result};
use crate::folder;
use crate::policy::settings::settings;
use crate::rules::paths;

/// Agents load these while they run, so one must not appear even for a moment.
const AGENTS_FOLDERS: [&str; 2] = [".claude", ".codex"];
const AGENTS_HOMES: [&str; 2] = ["CLAUDE_CONFIG_DIR", "CODEX_HOME"];

/// What a command in this workspace is held to, at the configuration's level, whether or not that turns
/// the sandbox on. It decides nothing: a [`Session`](crate::Session) does.
///
/// It hides protected files, our own files, and all under a deny or ask rule for reading, the agent's too.
///
/// ```no_run
/// use harness_engine::{AgentRules, Config, confinement};
///
/// let confinement = confinement(&Config::load(None)?, "/srv/app".as_ref(), &AgentRules::default())?;
/// confinement.confine(std::process::Command::new("make").current_dir("/srv/app"))?.status()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// If a rule could not hold as it is written, or the store could not be kept from the command.
pub fn confinement(config: &Config, workspace: &Path, agent: &AgentRules) -> Result<Confinement> {
    let root = folder::root(workspace)?;
    let tightened = config.with_project(&root)?;
    let config = tightened.as_ref().unwrap_or(config);
    of(config, &settings(config)?, &root, agent)
}

impl Config {
    /// Starts a confined process in an empty folder, to see whether the sandbox works on this machine.
    ///
    /// # Errors
    /// Why it does not.
    pub fn can_confine(&self) -> Result<()> {
        let folder = tempfile::tempdir().context("the temporary folder")?;
        Ok(confinement(self, folder.path(), &AgentRules::default())?.check_available()?)
    }
}

pub(crate) fn of(
    config: &Config,
    settings: &Settings,
    root: &str,
    agent: &AgentRules,
) -> Result<Confinement> {
    let (table, level) = (&config.file.sandbox, config.level());
    let others = other_roots(settings, root);
    let writable = [config.folders(&table.writable)?, others.clone()].concat();
    let mut terms =
        if level == Level::Read { Confinement::reading(root) } else { Confinement::editing(root) };
    terms = config.folders(&table.readable)?.into_iter().fold(terms, Confinement::readable);
    // Level `read` promises that nothing changes.
    let give = if level == Level::Read { Confinement::readable } else { Confinement::writable };
    terms = writable.iter().cloned().fold(terms, give);
    terms = table.variables.iter().fold(terms, |terms, name| terms.variable(name.get_ref()));
    terms = AGENTS_FOLDERS.into_iter().fold(terms, Confinement::frozen);
    let their_own = others.iter().flat_map(|other| AGENTS_FOLDERS.map(|folder| other.join(folder)));
    terms = their_own.fold(terms, Confinement::frozen);
    terms = AGENTS_HOMES.into_iter().filter_map(env::var_os).fold(terms, Confinement::hidden);
    terms = without_own_files(terms, config, root, &writable)?;

    let mut rules = vec![paths::rules(config, settings, root)?, agent.for_paths(settings, root)?];
    rules.extend(paths::denied_folders(config, settings, root)?.into_iter().map(|it| it.rules));
    terms = rules.iter().flat_map(PathRules::guarded_places).fold(terms, Confinement::ruled);
    Ok(terms.with_rules(Guarded { settings: settings.clone(), rules }))
}

/// The other parts of the workspace. Claude Code's own worktrees would be frozen with the folder above them.
fn other_roots(settings: &Settings, root: &str) -> Vec<PathBuf> {
    let agents =
        fs::read_dir(Path::new(root).join(".claude/worktrees")).into_iter().flatten().flatten();
    let agents = agents
        .map(|entry| entry.path())
        .filter(|it| it.is_dir() && folder::real_or_given(it) == *it);
    settings.other_roots(root).into_iter().map(PathBuf::from).chain(agents).collect()
}

/// A command that could change one of these could approve the next.
fn without_own_files(
    mut terms: Confinement,
    config: &Config,
    root: &str,
    writable: &[PathBuf],
) -> Result<Confinement> {
    let (data, store) = (places::data_folder()?, folder::real_or_given(&config.sqlite_path()?));
    let store_folder = store.with_file_name("");
    // SQLite obeys the journal beside a store, and a mount cannot keep one from being made.
    let shared = [root.into(), "/tmp".into(), env::temp_dir()];
    if shared.iter().chain(writable).any(|it| folder::real_or_given(it) == store_folder) {
        let store = store.display();
        return Err(Error::new(format_args!(
            "the store {store} is in a folder that confined commands write: give it one of its own"
        )));
    }
    let journals = ["", "-wal", "-shm", "-journal"].map(|ending| {
        let mut name = store.clone().into_os_string();
        name.push(ending);
        PathBuf::from(name)
    });
    terms = journals.into_iter().fold(terms.frozen(store_folder), Confinement::hidden);
    for folder in [places::default_config()?.with_file_name(""), data.clone()] {
        terms = terms.frozen(&folder).hidden(folder);
    }
    terms = env::current_exe().into_iter().fold(terms, Confinement::frozen);
    Ok(terms.hidden(config.path()).keeping_state_in(data.join("sandbox")))
}
