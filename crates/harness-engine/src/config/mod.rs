//! A configuration: the user's file, under the machine's and a project's.

mod blank;
mod layers;
mod long_lists;
mod other_calls;
pub(crate) mod places;
pub(crate) mod schema;
mod sources;
mod store;
mod text_token;
pub(crate) mod webhooks;

use std::fmt::{self, Display};
use std::io::Write;
use std::ops::Range;
use std::path::{self, Path, PathBuf};
use std::sync::OnceLock;
use std::{env, fs, io};

use harness_classifiers::Level;
use harness_gate::Digest;
use harness_rig::Answer;
use tempfile::NamedTempFile;
use toml::Spanned;

use self::other_calls::MayBear;
use self::schema::{File, Text};
use self::sources::Sources;
use crate::error::{Context, Error, Result};
use crate::{folder, user};

const TEMPLATE: &str = include_str!("template.toml");

/// A configuration file that has been read. [`Engine::new`](crate::Engine::new) checks the rest.
///
/// ```no_run
/// use harness_engine::{Config, Engine, Level};
///
/// let config = Config::load(Some("/etc/my-agent/permissions.toml".as_ref()))?;
/// let engine = Engine::new(config.with_level(Level::Edit))?;
/// # Ok::<(), harness_engine::Error>(())
/// ```
#[must_use]
pub struct Config {
    pub(crate) file: File,
    sources: Sources,
    revision: OnceLock<Digest>,
    passed_over: Vec<String>,
    level: Option<Level>,
    skips_model: bool,
    #[cfg_attr(not(feature = "model"), expect(dead_code, reason = "only a model is paused"))]
    pub(crate) is_for_hook: bool,
    /// In place of the user's own choice.
    pub(crate) sandbox: Option<bool>,
}

impl Config {
    /// Reads this file, or with `None` the user's `~/.config/harness-rig/config.toml`, if there is one. The machine's
    /// `/etc/harness-rig/config.toml` binds it either way.
    ///
    /// Never name a file in the agent's workspace that came with a clone: it would approve itself.
    ///
    /// # Errors
    /// If the file cannot be read, or has an unknown key or a bad value. The error gives its line.
    pub fn load(file: Option<&Path>) -> Result<Self> {
        Self::of(Sources::read(Self::place(file)?, file.is_none())?, None)
    }

    /// The same as it holds in this workspace, where a project's `.harness-rig.toml` can tighten it.
    /// Sessions, hooks and dry runs do this by themselves.
    ///
    /// # Errors
    /// As [`load`](Self::load).
    pub fn in_workspace(&self, workspace: &Path) -> Result<Self> {
        self.with_project(&folder::root(workspace)?)?.map_or_else(|| self.again(), Ok)
    }

    /// Writes a file that has an example of every key, where [`load`](Self::load) would look, and
    /// gives its path.
    ///
    /// # Errors
    /// If there is a file already, or none can be written.
    pub fn create(file: Option<&Path>, level: Level, sandbox: bool) -> Result<PathBuf> {
        let path = Self::place(file)?;
        let text = TEMPLATE.replacen("level = \"read\"", &format!("level = \"{level}\""), 1);
        let text = if sandbox {
            text.replacen("#sandbox = {", "sandbox = true\n#sandbox = {", 1)
        } else {
            text
        };
        // Renamed into place, so that a full disk leaves no empty file to pass for a configuration.
        let write = |folder: &Path| {
            let mut file =
                fs::create_dir_all(folder).and_then(|()| NamedTempFile::new_in(folder))?;
            file.write_all(text.as_bytes()).and_then(|()| file.as_file().sync_all())?;
            Ok(file.persist_noclobber(&path)?)
        };
        match write(&path.with_file_name("")) {
            Err::<_, io::Error>(_) if path.exists() => Err(Error::new(format_args!(
                "{} exists already, and was left as it is",
                path.display()
            ))),
            created => created.context(path.display()).map(|_| path),
        }
    }

    /// The same with this text in place of the user's file, to try it before it is written.
    ///
    /// # Errors
    /// As [`load`](Self::load).
    pub fn with_text(&self, text: String) -> Result<Self> {
        let mut sources = self.sources.clone();
        sources.user.text = Some(text);
        self.with_sources(sources)
    }

    /// The user's file, whether or not it exists.
    pub fn path(&self) -> &Path {
        &self.sources.user.path
    }

    /// That file's text, if it exists.
    pub fn text(&self) -> Option<&str> {
        self.sources.user.text.as_deref()
    }

    /// The user's file, and then those of the machine and of the project that there are.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.sources.paths()
    }

    /// A line, unescaped, for each file that has keys which do not count.
    pub fn passed_over(&self) -> &[String] {
        &self.passed_over
    }

    /// Approves up to this level, whatever the user's file says. `max_level` still holds.
    pub fn with_level(self, level: Level) -> Self {
        Self { level: Some(level), ..self }
    }

    /// Passes over the file's `[model]`, so that nothing is sent anywhere.
    pub fn without_model(self) -> Self {
        Self { skips_model: true, ..self }
    }

    /// Turns the sandbox on, whatever the file says.
    pub fn with_sandbox(self) -> Self {
        Self { sandbox: Some(true), ..self }
    }

    /// Whether review is to approve commands only to run confined.
    pub fn has_sandbox(&self) -> bool {
        self.sandbox.unwrap_or(self.file.sandbox.enabled) || self.file.require_sandbox
    }

    /// How much is approved without a person.
    pub fn level(&self) -> Level {
        let wanted = self.level.or(self.file.level).unwrap_or_default();
        self.file.max_level.map_or(wanted, |most| wanted.min(most))
    }

    /// The environment variables that hold the model's key, the store's URL and the webhooks' secrets. Keep them from the
    /// programs that you start.
    pub fn secret_variables(&self) -> impl Iterator<Item = &str> {
        let key = self.file.model.as_ref().and_then(|model| model.api_key_env.as_ref());
        let hooks = self.file.webhooks.iter().map(Spanned::get_ref);
        let hooks = hooks.flat_map(|it| it.url_env.iter().chain(&it.secret_env));
        key.into_iter()
            .chain(&self.file.store.postgres_url_env)
            .chain(hooks)
            .chain(&self.file.unused_secrets)
            .map(|name| &**name.get_ref())
    }

    /// The answer as that of this person, with the roles that `[roles]` gives them. You authenticate
    /// the person. `None` is the OS user.
    pub fn sign(&self, answer: impl Into<Answer>, person: Option<&str>) -> Answer {
        let person = person.map_or_else(user::name, str::to_owned);
        let roles = self.file.roles.iter().filter(|(_, people)| people.contains(&person));
        let roles: Vec<_> = roles.map(|(role, _)| role).collect();
        let answer = answer.into().by(person);
        if roles.is_empty() { answer } else { answer.with_roles(roles) }
    }

    /// It lacks the rules for other calls, and so must decide none of those.
    pub(crate) fn for_hook(file: Option<&Path>, may_bear: MayBear<'_>) -> Result<Self> {
        Self::of(Sources::read(Self::place(file)?, file.is_none())?, Some(may_bear))
    }

    /// [`in_workspace`](Self::in_workspace) for a hook's, without parsing a file again.
    pub(crate) fn into_workspace(mut self, root: &str, may_bear: MayBear<'_>) -> Result<Self> {
        self.sources.enter_workspace(root.as_ref())?;
        self.passed_over.extend(self.sources.merge_project(&mut self.file, Some(may_bear))?);
        Ok(Self { revision: OnceLock::new(), ..self })
    }

    /// The configuration in this workspace as it is now, if that is different.
    pub(crate) fn changed(&self, root: &str) -> Result<Option<Self>> {
        let sources = self.sources.again(root.as_ref())?;
        (sources != self.sources).then(|| self.with_sources(sources)).transpose()
    }

    /// `None` if the project's files make no difference.
    pub(crate) fn with_project(&self, root: &str) -> Result<Option<Self>> {
        self.sources.in_workspace(root.as_ref())?.map(|it| self.with_sources(it)).transpose()
    }

    /// A copy.
    pub(crate) fn again(&self) -> Result<Self> {
        self.with_sources(self.sources.clone())
    }

    fn of(sources: Sources, only: Option<MayBear<'_>>) -> Result<Self> {
        let (mut file, mut passed_over) = sources.merge_general(only)?;
        passed_over.extend(sources.merge_project(&mut file, only)?);
        let (revision, level, skips_model, sandbox) = Default::default();
        let is_for_hook = only.is_some();
        Ok(Self { file, sources, revision, passed_over, level, skips_model, is_for_hook, sandbox })
    }

    fn with_sources(&self, sources: Sources) -> Result<Self> {
        let Self { level, skips_model, sandbox, .. } = *self;
        Ok(Self { level, skips_model, sandbox, ..Self::of(sources, None)? })
    }

    /// The files that hold in every workspace.
    pub(crate) fn general_files(&self) -> impl Iterator<Item = &Path> {
        self.sources.general_paths()
    }

    /// Changes whenever a file does.
    pub(crate) fn revision(&self) -> Digest {
        *self.revision.get_or_init(|| self.sources.revision())
    }

    /// The file and line of a value.
    pub(crate) fn place_of<V>(&self, value: &Spanned<V>) -> String {
        let (path, line) = self.sources.locate(value.span().start);
        format!("{}, line {line}", path.display())
    }

    pub(crate) fn model(&self) -> Option<&schema::Model> {
        self.file.model.as_ref().filter(|_| !self.skips_model)
    }

    /// Puts the file and line of `value` on an error.
    pub(crate) fn check<T, V>(
        &self,
        value: &Spanned<V>,
        result: Result<T, impl Display>,
    ) -> Result<T> {
        result.map_err(|error| self.fault(value.span(), error))
    }

    pub(crate) fn fault(&self, at: Range<usize>, problem: impl Display) -> Error {
        self.sources.fault(at, problem)
    }

    /// The value of the environment variable that a key names.
    pub(crate) fn variable(&self, name: &Text) -> Result<String> {
        // The name is not quoted, in case it is the secret itself.
        let unset = "expected the name of an environment variable that is set";
        self.check(name, env::var(name.get_ref()).map_err(|_| unset))
    }

    /// The folders that one list of `[sandbox]` names.
    pub(crate) fn folders(&self, list: &[Text]) -> Result<Vec<PathBuf>> {
        let folder = |text: &Text| {
            let path = PathBuf::from(places::expand_home(text.get_ref().trim()));
            let problem = "expected an absolute path, or one that starts with `~/`";
            self.check(text, Some(path).filter(|it| it.is_absolute()).ok_or(problem))
        };
        list.iter().map(folder).collect()
    }

    /// The files that decide what is approved, now or with the default configuration.
    pub(crate) fn own_settings(&self) -> impl Iterator<Item = PathBuf> {
        let others = places::default_config().into_iter().chain(env::current_exe());
        others.chain(self.files().map(Path::to_owned))
    }

    /// The files that hold what agents have asked for, now or with the default configuration.
    pub(crate) fn own_data(&self) -> impl Iterator<Item = PathBuf> {
        [self.sqlite_path(), places::data_folder()].into_iter().flatten()
    }

    fn place(file: Option<&Path>) -> Result<PathBuf> {
        let absolute = |path| path::absolute(path).context("the configuration file");
        file.map_or_else(places::default_config, absolute)
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Config").field("path", &self.path()).finish_non_exhaustive()
    }
}
