//! Finds and reads the configuration file, and opens the store that it names.

pub(crate) mod places;
pub(crate) mod schema;

use std::fmt::Display;
use std::ops::Range;
use std::path::{self, Path, PathBuf};
use std::sync::Arc;
use std::{env, fs, io};

use harness_gate::Digest;
use harness_rig::store::Store;
use harness_store::{PostgresStore, SqliteStore};
use toml::Spanned;

use self::schema::{File, Text};
use crate::error::{Context, Error, Result};
use crate::text;

const MAX_MIB: u64 = 1;

pub(crate) struct Config {
    pub(crate) file: File,
    /// Absolute. There need not be a file there, if it is the default.
    path: PathBuf,
    text: String,
}

impl Config {
    /// Reads the file that was asked for, or else the user's, if there is one.
    pub(crate) fn load(asked_for: Option<&Path>) -> Result<Self> {
        let path = match asked_for {
            Some(path) => path::absolute(path).context("--config")?,
            None => places::default_config()?,
        };
        let text = match fs::File::open(&path).and_then(|file| text::read_all(file, MAX_MIB)) {
            // A broken link is a lost configuration, and its deny rules with it.
            Err(error)
                if error.kind() == io::ErrorKind::NotFound
                    && asked_for.is_none()
                    && !path.is_symlink() =>
            {
                String::new()
            }
            read => read.context(path.display())?,
        };
        let empty = Self { file: File::default(), path, text };
        match toml::from_str(&empty.text) {
            Ok(file) => Ok(Self { file, ..empty }),
            Err(error) => Err(empty.fault(error.span().unwrap_or_default(), error.message())),
        }
    }

    /// Changes whenever the file does.
    pub(crate) fn revision(&self) -> Digest {
        Digest::of_fields([&self.text])
    }

    /// Puts the file and line of `value` on an error.
    pub(crate) fn check<T, V>(
        &self,
        value: &Spanned<V>,
        result: Result<T, impl Display>,
    ) -> Result<T> {
        result.map_err(|error| self.fault(value.span(), error))
    }

    /// The value of the environment variable that a key names.
    pub(crate) fn variable(&self, name: &Text) -> Result<String> {
        // The name is not quoted, in case it is the secret itself.
        let unset = "expected the name of an environment variable that is set";
        self.check(name, env::var(name.get_ref()).map_err(|_| unset))
    }

    /// The files that decide what is approved, now or in a run without `--config`.
    pub(crate) fn own_files(&self) -> Vec<PathBuf> {
        let others = [self.sqlite_path(), places::default_config(), places::data_folder()];
        others
            .into_iter()
            .chain([places::waiting_calls()])
            .flatten()
            .chain([self.path.clone()])
            .collect()
    }

    /// Opens the store, and creates it if need be.
    pub(crate) async fn open_store(&self) -> Result<Arc<dyn Store>> {
        let store = &self.file.store;
        match (&store.postgres_url_env, &store.path) {
            (Some(name), None) => {
                let url = self.variable(name)?;
                Ok(Arc::new(PostgresStore::connect(&url).await.context("PostgreSQL")?))
            }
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

    fn sqlite_path(&self) -> Result<PathBuf> {
        let Some(path) = &self.file.store.path else { return places::default_store() };
        Ok(self.path.with_file_name("").join(places::expand_home(path.get_ref())))
    }

    fn fault(&self, at: Range<usize>, problem: impl Display) -> Error {
        let line = self.text.bytes().take(at.start).filter(|byte| *byte == b'\n').count() + 1;
        Error::new(format_args!("{}, line {line}: {problem}", self.path.display()))
    }
}
