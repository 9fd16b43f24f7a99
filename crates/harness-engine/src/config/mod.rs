//! Finds and reads the configuration file, and opens the store that it names.

pub(crate) mod places;
pub(crate) mod schema;

use std::fmt::{self, Display};
use std::io::Write;
use std::ops::Range;
use std::path::{self, Path, PathBuf};
use std::sync::Arc;
use std::{env, fs, io};

use harness_classifiers::Level;
use harness_gate::Digest;
use harness_rig::store::{MemoryStore, Store};
use harness_rig::{Answer, Ledger};
use harness_store::SqliteStore;
use toml::Spanned;

use self::schema::{File, Text};
use crate::error::{Context, Error, Result};
use crate::{text, user};

const MAX_MIB: u64 = 1;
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
    /// Absolute. There need not be a file there, if it is the default.
    path: PathBuf,
    /// `None` if there is no file.
    text: Option<String>,
    level: Option<Level>,
    skips_model: bool,
    forces_sandbox: bool,
}

impl Config {
    /// Reads this file, or with `None` the user's `~/.config/harness-rig/config.toml`, if there is one.
    ///
    /// Never name a file in the agent's workspace that came with a clone: it would approve itself.
    ///
    /// # Errors
    /// If the file cannot be read, or has an unknown key or a bad value. The error gives its line.
    pub fn load(file: Option<&Path>) -> Result<Self> {
        let path = Self::place(file)?;
        let text = read(&path, file.is_none())?;
        Self::parse(path, text)
    }

    /// Writes a file that has an example of every key, where [`load`](Self::load) would look, and
    /// gives its path.
    ///
    /// # Errors
    /// If there is a file already, or none can be written.
    pub fn create(file: Option<&Path>, level: Level) -> Result<PathBuf> {
        let path = Self::place(file)?;
        let text = TEMPLATE.replacen("level = \"read\"", &format!("level = \"{level}\""), 1);
        let folder = fs::create_dir_all(path.with_file_name(""));
        match folder.and_then(|()| fs::File::create_new(&path)?.write_all(text.as_bytes())) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists && path.exists() => {
                Err(Error::new(format_args!(
                    "{} exists already, and was left as it is",
                    path.display()
                )))
            }
            created => created.context(path.display()).map(|()| path),
        }
    }

    /// Approves up to this level, whatever the file says.
    pub fn with_level(self, level: Level) -> Self {
        Self { level: Some(level), ..self }
    }

    /// Passes over the file's `[model]`, so that nothing is sent anywhere.
    pub fn without_model(self) -> Self {
        Self { skips_model: true, ..self }
    }

    /// Turns the sandbox on, whatever the file says.
    pub fn with_sandbox(self) -> Self {
        Self { forces_sandbox: true, ..self }
    }

    /// Whether review is to approve commands only to run confined.
    pub fn has_sandbox(&self) -> bool {
        self.forces_sandbox || self.file.sandbox.enabled
    }

    /// How much is approved without a person.
    pub fn level(&self) -> Level {
        self.level.unwrap_or(self.file.level)
    }

    /// The environment variables that hold the model's key and the store's URL. Keep them from the
    /// programs that you start.
    pub fn secret_variables(&self) -> impl Iterator<Item = &str> {
        let key = self.file.model.as_ref().and_then(|model| model.api_key_env.as_ref());
        key.into_iter().chain(&self.file.store.postgres_url_env).map(|name| &**name.get_ref())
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

    /// A store that does not exist yet reads as empty.
    pub(crate) async fn ledger(&self) -> Result<Ledger> {
        let store = self.existing_store().await?;
        Ok(store.map_or_else(|| Ledger::new(MemoryStore::new()), Ledger::new))
    }

    /// The file as it is now, if that is different. One that has gone is an error, not an empty file.
    pub(crate) fn changed(&self) -> Result<Option<Self>> {
        let text = read(&self.path, self.text.is_none())?;
        if text == self.text {
            return Ok(None);
        }
        self.with_text(text).map(Some)
    }

    /// A copy.
    pub(crate) fn again(&self) -> Result<Self> {
        self.with_text(self.text.clone())
    }

    fn with_text(&self, text: Option<String>) -> Result<Self> {
        let Self { level, skips_model, forces_sandbox, .. } = *self;
        Ok(Self { level, skips_model, forces_sandbox, ..Self::parse(self.path.clone(), text)? })
    }

    /// Changes whenever the file does.
    pub(crate) fn revision(&self) -> Digest {
        Digest::of_fields([self.text.as_deref().unwrap_or("")])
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
        let before = self.text.iter().flat_map(|text| text.bytes()).take(at.start);
        let line = before.filter(|byte| *byte == b'\n').count() + 1;
        Error::new(format_args!("{}, line {line}: {problem}", self.path.display()))
    }

    /// The value of the environment variable that a key names.
    #[cfg(any(feature = "model", feature = "postgres"))]
    pub(crate) fn variable(&self, name: &Text) -> Result<String> {
        // The name is not quoted, in case it is the secret itself.
        let unset = "expected the name of an environment variable that is set";
        self.check(name, env::var(name.get_ref()).map_err(|_| unset))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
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
        others.chain([self.path.clone()])
    }

    /// The files that hold what agents have asked for, now or with the default configuration.
    pub(crate) fn own_data(&self) -> impl Iterator<Item = PathBuf> {
        [self.sqlite_path(), places::data_folder()].into_iter().flatten()
    }

    /// Opens the store, and creates it if need be.
    pub(crate) async fn open_store(&self) -> Result<Arc<dyn Store>> {
        match (&self.file.store.postgres_url_env, &self.file.store.path) {
            (Some(name), None) => self.connect(name).await,
            (Some(name), Some(_)) => {
                Err(self.fault(name.span(), "expected `path` or `postgres_url_env`, not both"))
            }
            (None, _) => {
                let path = self.sqlite_path()?;
                Ok(Arc::new(SqliteStore::open(&path).await.context(path.display())?))
            }
        }
    }

    /// Opens the store, unless that would create a file.
    pub(crate) async fn existing_store(&self) -> Result<Option<Arc<dyn Store>>> {
        if self.file.store.postgres_url_env.is_none() && !self.sqlite_path()?.exists() {
            return Ok(None);
        }
        self.open_store().await.map(Some)
    }

    #[cfg(feature = "postgres")]
    async fn connect(&self, name: &Text) -> Result<Arc<dyn Store>> {
        let url = self.variable(name)?;
        Ok(Arc::new(harness_store::PostgresStore::connect(&url).await.context("PostgreSQL")?))
    }

    #[cfg(not(feature = "postgres"))]
    async fn connect(&self, name: &Text) -> Result<Arc<dyn Store>> {
        Err(self.fault(name.span(), "this needs harness-engine's feature `postgres`"))
    }

    fn place(file: Option<&Path>) -> Result<PathBuf> {
        let absolute = |path| path::absolute(path).context("the configuration file");
        file.map_or_else(places::default_config, absolute)
    }

    fn parse(path: PathBuf, text: Option<String>) -> Result<Self> {
        let (file, level) = (File::default(), None);
        let empty = Self { file, path, text, level, skips_model: false, forces_sandbox: false };
        let text = empty.text.as_deref().unwrap_or("");
        let error = match toml::from_str(text) {
            Ok(file) => return Ok(Self { file, ..empty }),
            Err(error) => error,
        };
        let at = error.span().unwrap_or_default();
        let advice = match (error.message(), text.get(at.clone())) {
            ("duplicate key", Some("sandbox")) => ": a `[sandbox]` table replaces `sandbox = true`",
            _ => "",
        };
        Err(empty.fault(at, format_args!("{}{advice}", error.message())))
    }

    pub(crate) fn sqlite_path(&self) -> Result<PathBuf> {
        let Some(path) = &self.file.store.path else { return places::default_store() };
        Ok(self.path.with_file_name("").join(places::expand_home(path.get_ref())))
    }
}

fn read(path: &Path, may_be_missing: bool) -> Result<Option<String>> {
    match fs::File::open(path).and_then(|file| text::read_all(file, MAX_MIB)) {
        // A broken link is a lost configuration, and its deny rules with it.
        Err(error)
            if error.kind() == io::ErrorKind::NotFound && may_be_missing && !path.is_symlink() =>
        {
            Ok(None)
        }
        read => read.map(Some).context(path.display()),
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Config").field("path", &self.path).finish_non_exhaustive()
    }
}
