//! The one configuration that classifiers, rules and evidence share.

use std::path::Path;

use harness_gate::Digest;

use crate::programs::Programs;
use crate::wildcard::fold;
use crate::{Level, Program, ProtectedFiles, SettingError, Wrapper, paths};

/// What may be approved. The default is level `read`, with the default protected files.
///
/// ```
/// use harness_classifiers::{Level, Settings};
///
/// let settings = Settings::new(Level::Edit)
///     .wrapper("mise exec --".parse()?)
///     .guard_path("/var/lib/my-agent/store.db")?
///     .guard_program("my-agent");
/// # Ok::<(), harness_classifiers::SettingError>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Settings {
    pub(crate) level: Level,
    pub(crate) protected: ProtectedFiles,
    pub(crate) programs: Programs,
    guarded_paths: Vec<String>,
    guarded_programs: Vec<String>,
}

impl Settings {
    /// Settings that approve up to `level`.
    pub fn new(level: Level) -> Self {
        Self { level, ..Self::default() }
    }

    /// Replaces the protected files.
    pub fn protected_files(self, protected: ProtectedFiles) -> Self {
        Self { protected, ..self }
    }

    /// Adds a way to call a program. It is tried before the built-in ones.
    pub fn program(mut self, program: Program) -> Self {
        self.programs.add(program);
        self
    }

    /// Adds a wrapper to look through.
    pub fn wrapper(self, wrapper: Wrapper) -> Self {
        self.program(wrapper.into_program())
    }

    /// Names a file or folder that no call may change without a person, such as the host's own
    /// configuration or store. It need not exist. Files beside it whose names continue with `-`,
    /// as SQLite's journals do, are guarded too.
    ///
    /// # Errors
    /// If the path is not UTF-8, or cannot be made absolute.
    pub fn guard_path(mut self, path: impl AsRef<Path>) -> Result<Self, SettingError> {
        let path = std::path::absolute(path).ok();
        let invalid = SettingError::new("guarded path", "must be UTF-8 and not empty");
        let path = path.as_deref().and_then(Path::to_str).ok_or(invalid)?;
        for spelling in [Some(paths::clean(path)), paths::physical(path)].into_iter().flatten() {
            self.guarded_paths.push(fold(&spelling).into_owned());
        }
        self.guarded_paths.dedup();
        Ok(self)
    }

    /// Names a program that never runs without a person, such as one that answers prompts.
    pub fn guard_program(mut self, name: &str) -> Self {
        self.guarded_programs.push(fold(paths::base_name(name)).into_owned());
        self
    }

    /// The highest level that is approved.
    pub fn level(&self) -> Level {
        self.level
    }

    /// Changes with every setting, with the built-in tables and with this crate's version.
    /// Put it in the access revision.
    pub fn revision(&self) -> Digest {
        let own = [
            env!("CARGO_PKG_VERSION").to_owned(),
            self.level.to_string(),
            self.protected.describe(),
            self.guarded_paths.join("\0"),
            self.guarded_programs.join("\0"),
        ];
        Digest::of_fields(own.into_iter().chain(self.programs.describe()))
    }

    /// Whether changing this absolute path, or all that is below it, changes a guarded one.
    pub(crate) fn guards_path(&self, path: &str) -> bool {
        self.guarded_paths.iter().any(|guarded| {
            let path = paths::clean(&fold(path));
            paths::after(guarded, &path).or(paths::after(&path, guarded)).is_some()
                || path
                    .strip_prefix(guarded)
                    .is_some_and(|r| r.starts_with('-') && !r.contains('/'))
        })
    }

    pub(crate) fn guards_program(&self, word: &str) -> bool {
        self.guarded_programs.iter().any(|guarded| *guarded == fold(paths::base_name(word)))
    }
}
