//! The one configuration that classifiers, rules and evidence share.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use harness_gate::{Digest, Request};

use crate::configuration::CONFIGURATION;
use crate::error::SettingError;
use crate::extra::Extra;
use crate::level::Level;
use crate::placement::Placement;
use crate::programs::{Program, Programs, Wrapper};
use crate::protected::ProtectedFiles;
use crate::sandboxed::Sandboxed;
use crate::survey::{self, Sought, Stamps, Surveyor};
use crate::wildcard::fold;
use crate::{paths, scratch, secrets, worktrees};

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
    extras: BTreeSet<Extra>,
    /// Absolute, or from the workspace.
    folders: Vec<String>,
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
            extras: BTreeSet::new(),
            folders: Vec::new(),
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

    /// Also approves what this extra covers.
    pub fn extra(mut self, extra: Extra) -> Self {
        self.extras.insert(extra);
        self
    }

    /// Makes a folder part of every workspace. A relative path starts from the workspace, and counts only
    /// if there is no link in it.
    ///
    /// # Errors
    /// If the path is not UTF-8, or is the home folder or above it.
    pub fn folder(mut self, path: impl AsRef<Path>) -> Result<Self, SettingError> {
        let is_narrow = |path: &&str| {
            !path.starts_with('/') || !paths::physical(path).is_none_or(|it| self.is_too_wide(&it))
        };
        let path = path.as_ref().to_str().filter(|path| !path.is_empty()).filter(is_narrow);
        let rule = "must be a path in UTF-8 that is neither the home folder nor above it";
        let path = path.ok_or(SettingError::new("folder", rule))?.to_owned();
        self.folders.push(path);
        Ok(self)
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
        let temporary = texts(&scratch::folders());
        let sandboxed =
            Sandboxed { readable: texts(readable), writable: texts(writable), temporary };
        Self { sandboxed: Some(sandboxed), ..self }
    }

    /// The highest level that is approved.
    pub fn level(&self) -> Level {
        self.level
    }

    /// The other folders that are part of the workspace at this absolute root, as they are now and with no
    /// link in them: its repository's linked worktrees, and those given to [`folder`](Self::folder).
    pub fn other_roots(&self, workspace_root: &str) -> Vec<String> {
        let Some(root) = paths::physical(workspace_root) else { return Vec::new() };
        let real = |folder: &String| {
            let path = paths::clean(&paths::join(&root, folder));
            // A link in the workspace may have come with a clone, and must not widen it.
            paths::physical(&path).filter(|real| folder.starts_with('/') || *real == path)
        };
        let mut roots = worktrees::linked(&root);
        roots.extend(self.folders.iter().filter_map(real));
        roots.retain(|other| *other != root && !self.is_too_wide(other));
        roots.sort_unstable();
        roots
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
            self.extras.iter().map(|extra| format!("{extra} ")).collect(),
            self.folders.join("\0"),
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

    pub(crate) fn has(&self, extra: Extra) -> bool {
        self.extras.contains(&extra)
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
        any_covers(&self.guarded_paths, path, |own, path| {
            is_part_of(own, path) || paths::after(path, own).is_some()
        })
    }

    /// Whether this absolute path is a guarded one, or below it.
    pub(crate) fn is_guarded(&self, path: &str) -> bool {
        any_covers(&self.guarded_paths, path, is_part_of)
    }

    /// Whether this absolute path is protected for where it is, whatever its name.
    pub(crate) fn protects_path(&self, path: &str) -> bool {
        any_covers(&self.protected_paths, path, is_part_of)
    }

    pub(crate) fn guards_program(&self, word: &str) -> bool {
        let name = LazyCell::new(|| fold(paths::base_name(word)));
        self.guarded_programs.iter().any(|guarded| *guarded == *name)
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

fn any_covers(own: &[String], path: &str, covers: fn(&str, &str) -> bool) -> bool {
    let path = LazyCell::new(|| paths::clean(&fold(path)));
    own.iter().any(|own| covers(own, &path))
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
