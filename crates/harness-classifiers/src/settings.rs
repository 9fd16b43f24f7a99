//! The one configuration that classifiers, rules and evidence share.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use harness_gate::{Digest, Request};

use crate::configuration::CONFIGURATION;
use crate::error::SettingError;
use crate::level::Level;
use crate::placement::Placement;
use crate::programs::{Program, Programs, Wrapper};
use crate::protected::ProtectedFiles;
use crate::sandboxed::Sandboxed;
use crate::survey::{self, Sought, Stamps, Surveyor};
use crate::wildcard::fold;
use crate::{paths, secrets};

/// What may be approved. The default is level `read`, with the default protected files.
///
/// Give one value, or clones of it, to every classifier, rule set and evidence bundle of a rig.
/// They then agree on what is protected, and share what they have learnt about a large workspace.
///
/// ```
/// use harness_classifiers::{Level, Settings};
///
/// let settings = Settings::new(Level::Edit)
///     .wrapper("mise exec --".parse()?)
///     .guard_path("/etc/my-agent.toml")?
///     .protect_path("/var/lib/my-agent/store.db")?
///     .guard_program("my-agent");
/// # Ok::<(), harness_classifiers::SettingError>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Settings {
    pub(crate) level: Level,
    pub(crate) protected: ProtectedFiles,
    pub(crate) programs: Programs,
    guarded_paths: Vec<String>,
    guarded_programs: Vec<String>,
    protected_paths: Vec<String>,
    /// The user's home folder, as it is named and as it really is.
    homes: Vec<String>,
    /// `None` if the host has no sandbox.
    pub(crate) sandboxed: Option<Sandboxed>,
    /// It remembers which protected files it found, so it is replaced when those change.
    pub(crate) surveyor: Arc<Surveyor>,
}

impl Settings {
    /// Settings that approve up to `level`.
    pub fn new(level: Level) -> Self {
        let home = std::env::home_dir().and_then(|home| spellings(&home));
        Self {
            level,
            protected: ProtectedFiles::default(),
            programs: Programs::default(),
            guarded_paths: Vec::new(),
            guarded_programs: Vec::new(),
            protected_paths: Vec::new(),
            homes: home.unwrap_or_default(),
            sandboxed: None,
            surveyor: Arc::default(),
        }
    }

    /// Replaces the protected files.
    pub fn protected_files(self, protected: ProtectedFiles) -> Self {
        Self { protected, surveyor: Arc::default(), ..self }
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
        self.guarded_paths.extend(folded_spellings(path.as_ref())?);
        Ok(self)
    }

    /// Like [`guard_path`](Self::guard_path), and no call may read it without a person either. A
    /// store needs this, since it holds the commands of every workspace.
    ///
    /// # Errors
    /// As `guard_path`.
    pub fn protect_path(mut self, path: impl AsRef<Path>) -> Result<Self, SettingError> {
        self.protected_paths.extend(folded_spellings(path.as_ref())?);
        Self { surveyor: Arc::default(), ..self }.guard_path(path)
    }

    /// Names a program that never runs without a person, such as one that answers prompts.
    pub fn guard_program(mut self, name: &str) -> Self {
        self.guarded_programs.push(fold(paths::base_name(name)).into_owned());
        self
    }

    /// Declares that the host has a sandbox, in which a command can also read and write these folders.
    ///
    /// A request then says its [`Placement`](crate::Placement). One that does not is approved up to level
    /// `edit` at most.
    pub fn confining(self, readable: &[PathBuf], writable: &[PathBuf]) -> Self {
        let texts = |all: &[PathBuf]| all.iter().filter_map(|it| spellings(it)).flatten().collect();
        let temporary = texts(&["/tmp".into(), std::env::temp_dir()]);
        let sandboxed =
            Sandboxed { readable: texts(readable), writable: texts(writable), temporary };
        Self { sandboxed: Some(sandboxed), ..self }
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
            self.protection().to_string(),
            CONFIGURATION.to_owned(),
            self.guarded_paths.join("\0"),
            self.guarded_programs.join("\0"),
        ];
        let sandboxed = self.sandboxed.iter().map(Sandboxed::describe);
        Digest::of_fields(own.into_iter().chain(self.programs.describe()).chain(sandboxed))
    }

    /// The text with `[masked]` in place of each secret: tokens of known shapes, private keys,
    /// credentials in URLs, headers, flags and assignments, and text written to a protected file.
    ///
    /// It takes a command, prose or JSON. A secret with no known shape or label is not found.
    ///
    /// ```
    /// let settings = harness_classifiers::Settings::default();
    /// let masked = settings.mask_secrets("curl -H 'Authorization: Bearer abc123' example.com");
    /// assert_eq!(masked, "curl -H 'Authorization: Bearer [masked]' example.com");
    /// assert_eq!(settings.mask_secrets("echo A=b > .env"), "echo [masked] > .env");
    /// ```
    pub fn mask_secrets<'a>(&self, text: &'a str) -> Cow<'a, str> {
        secrets::mask(text, &self.protected)
    }

    /// The highest level for a command. A sandbox that lets it edit holds a build as well.
    pub(crate) fn level_for(&self, is_confined: bool) -> Level {
        match (is_confined, &self.sandboxed) {
            (true, _) if self.level > Level::Read => Level::Build,
            (_, Some(_)) => self.level.min(Level::Edit),
            (_, None) => self.level,
        }
    }

    pub(crate) fn confines(&self, request: &Request) -> bool {
        self.sandboxed.is_some() && Placement::of(request) == Some(Placement::Confined)
    }

    /// Whether a confined command can use this path, which is outside the workspace.
    pub(crate) fn sandbox_gives(&self, path: &str, writes: bool, root: &str) -> bool {
        let own: Vec<_> = self.homes.iter().map(String::as_str).chain([root]).collect();
        self.sandboxed.as_ref().is_some_and(|it| it.gives(path, writes, &own))
    }

    /// Stands for all that is protected.
    pub(crate) fn protection(&self) -> Digest {
        Digest::of_fields([&self.protected.describe()].into_iter().chain(&self.protected_paths))
    }

    /// Whether changing this absolute path, or all that is below it, changes a guarded one.
    pub(crate) fn guards_path(&self, path: &str) -> bool {
        self.guarded_paths.iter().any(|guarded| {
            let path = paths::clean(&fold(path));
            is_part_of(guarded, &path) || paths::after(&path, guarded).is_some()
        })
    }

    /// Whether this absolute path is a guarded one, or below it.
    pub(crate) fn is_guarded(&self, path: &str) -> bool {
        self.guarded_paths.iter().any(|own| is_part_of(own, &paths::clean(&fold(path))))
    }

    /// Whether this absolute path is protected for where it is, whatever its name.
    pub(crate) fn protects_path(&self, path: &str) -> bool {
        self.protected_paths.iter().any(|own| is_part_of(own, &paths::clean(&fold(path))))
    }

    pub(crate) fn guards_program(&self, word: &str) -> bool {
        self.guarded_programs.iter().any(|guarded| *guarded == fold(paths::base_name(word)))
    }

    pub(crate) fn home(&self) -> Option<&str> {
        self.homes.first().map(String::as_str)
    }

    /// Whether all the user's files would be inside a workspace with this root.
    pub(crate) fn is_too_wide(&self, root: &str) -> bool {
        let root = paths::clean(&fold(root));
        root == "/" || self.homes.iter().any(|home| paths::after(&root, &fold(home)).is_some())
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self::new(Level::default())
    }
}

/// The protected files.
impl Sought for Settings {
    fn may_include(&self, name: &str) -> bool {
        let starts = |path: &String| fold(name).starts_with(paths::base_name(path));
        self.protected.may_contain_name(name) || self.protected_paths.iter().any(starts)
    }

    fn includes(&self, path: &str, known: usize, stamps: &mut Stamps) -> bool {
        self.protected.contains_below(path, known)
            || self.protects_path(path)
            || (self.includes_if_secret(path) && survey::holds_secret(path, stamps))
    }

    fn includes_if_secret(&self, path: &str) -> bool {
        self.protected.depends_on_content(path)
    }
}

/// Whether `path` is `own`, is below it, or is one of its journals.
fn is_part_of(own: &str, path: &str) -> bool {
    let is_journal = |rest: &str| rest.starts_with('-') && !rest.contains('/');
    paths::after(own, path).is_some() || path.strip_prefix(own).is_some_and(is_journal)
}

/// A path as it is named, and as it really is if that differs.
fn spellings(path: &Path) -> Option<Vec<String>> {
    let path = std::path::absolute(path).ok()?;
    let path = path.to_str()?;
    let mut both: Vec<_> = [paths::clean(path)].into_iter().chain(paths::physical(path)).collect();
    both.dedup();
    Some(both)
}

fn folded_spellings(path: &Path) -> Result<impl Iterator<Item = String>, SettingError> {
    let both =
        spellings(path).ok_or(SettingError::new("guarded path", "must be UTF-8 and not empty"))?;
    Ok(both.into_iter().map(|path| fold(&path).into_owned()))
}
