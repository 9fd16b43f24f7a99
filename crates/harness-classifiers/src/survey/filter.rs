//! Which files a searching program passes over, by its own options.
//!
//! Invariant: a file counts as passed over only if every version of the program passes over it.

use std::cell::OnceCell;
use std::path::Path;

use ignore::Match;
use ignore::overrides::{Override, OverrideBuilder};
use ignore::types::{Types, TypesBuilder};
use serde::{Deserialize, Serialize};

use super::ignores::{Ignores, Verdict};
use crate::{paths, wildcard};

#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Filter {
    /// It reads every file.
    #[default]
    None,
    /// In the order given.
    Grep(Vec<Selection>),
    /// The patterns of `--exclude`.
    Diff(Vec<String>),
    Ripgrep(Ripgrep),
}

/// One of grep's options that select by name.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Selection {
    Include(String),
    Exclude(String),
    ExcludeFolder(String),
}

#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
pub(crate) struct Ripgrep {
    pub(crate) hidden: bool,
    pub(crate) ignoring: Ignoring,
    /// Each with whether it ignores case.
    pub(crate) globs: Vec<(String, bool)>,
    pub(crate) types: Vec<String>,
    /// The searched folder as the globs see it.
    pub(crate) shown_as: String,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Ignoring {
    /// Some or all kinds of ignore file are switched off.
    #[default]
    Loosened,
    AsUsual,
}

/// A filter whose globs are compiled when they are first needed.
pub(super) struct Sieve<'a> {
    filter: &'a Filter,
    /// `None` if this version of the matchers refuses one.
    compiled: OnceCell<Option<(Override, Types)>>,
}

impl Ripgrep {
    /// A glob with a `/` in it is matched against the path as it was written. Unless that is a plain
    /// relative one, such a glob is made to select more.
    pub(super) fn start_at(&mut self, written: Option<&str>, folder: &str) {
        let written = written.filter(|path| !paths::climbs(path));
        let shown = written.map(|path| paths::after(folder, path).unwrap_or(path));
        self.shown_as = paths::names(shown.unwrap_or_default()).collect::<Vec<_>>().join("/");
        let is_plain = |path: &str| {
            path == "."
                || path.strip_prefix("./").unwrap_or(path).trim_end_matches('/') == self.shown_as
        };
        if written.is_some_and(|path| !path.starts_with('/') && is_plain(path)) {
            return;
        }
        let has_path =
            |glob: &str| glob.trim_start_matches("**/").trim_end_matches('/').contains('/');
        self.globs.retain_mut(|(glob, _)| match glob.strip_prefix('!') {
            Some(excluded) => excluded.starts_with("**/") || !has_path(excluded),
            None if !has_path(glob) => true,
            None => {
                *glob = match written {
                    Some(_) if !glob.starts_with('/') => format!("**/{glob}"),
                    _ if glob.contains('{') => "*".to_owned(),
                    _ => paths::base_name(glob).to_owned(),
                };
                true
            }
        });
    }
}

impl<'a> Sieve<'a> {
    pub(super) fn new(filter: &'a Filter) -> Self {
        Self { filter, compiled: OnceCell::new() }
    }

    /// Whether the program passes over `path`, which is `below` the searched folder.
    pub(super) fn skips(
        &self,
        path: &Path,
        below: &Path,
        is_folder: bool,
        rules: &Ignores,
    ) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        match self.filter {
            Filter::None => false,
            Filter::Diff(patterns) => patterns.iter().any(|pattern| surely(pattern, &name)),
            Filter::Grep(options) => grep_skips(options, &name, is_folder),
            Filter::Ripgrep(options) => {
                let compiled = self.compiled.get_or_init(|| compile(options).ok());
                let Some((globs, types)) = compiled else { return false };
                match globs.matched(Path::new(&options.shown_as).join(below), is_folder) {
                    Match::None => {}
                    decided => return decided.is_ignore(),
                }
                let listed = rules.verdict(path, is_folder, options.ignoring == Ignoring::AsUsual);
                let typed = types.matched(path, is_folder);
                let is_wanted = listed == Some(Verdict::Wanted) || typed.is_whitelist();
                listed == Some(Verdict::Ignored)
                    || typed.is_ignore()
                    || (name.starts_with('.') && !options.hidden && !is_wanted)
            }
        }
    }
}

/// The last option that matches decides. If none does, a first `--include` leaves the file out.
fn grep_skips(options: &[Selection], name: &str, is_folder: bool) -> bool {
    let mut for_files = options.iter().filter(|it| !matches!(it, Selection::ExcludeFolder(_)));
    let decides = |option: &Selection| match option {
        Selection::ExcludeFolder(it) if is_folder && surely(it.trim_end_matches('/'), name) => {
            Some(true)
        }
        Selection::Exclude(pattern) if !is_folder && surely(pattern, name) => Some(true),
        Selection::Include(pattern) if !is_folder && possibly(pattern, name) => Some(false),
        _ => None,
    };
    let by_default = !is_folder && matches!(for_files.next(), Some(Selection::Include(_)));
    options.iter().rev().find_map(decides).unwrap_or(by_default)
}

/// What `?` and `[…]` match depends on the locale.
fn surely(pattern: &str, name: &str) -> bool {
    !pattern.contains(['?', '[', '\\']) && wildcard::matches(pattern, name)
}

/// BSD grep matches the whole path, so only what follows a `/` is held against the name.
fn possibly(pattern: &str, name: &str) -> bool {
    let last = pattern.rsplit('/').next().unwrap_or_default().replace('\\', "");
    wildcard::matches(&wildcard::widen(&last), name)
}

fn compile(options: &Ripgrep) -> Result<(Override, Types), ignore::Error> {
    let mut globs = OverrideBuilder::new(".");
    // ripgrep puts those that ignore case last, where they win.
    for ignores_case in [false, true] {
        globs.case_insensitive(ignores_case)?;
        for (glob, _) in options.globs.iter().filter(|(_, it)| *it == ignores_case) {
            globs.add(glob)?;
        }
    }
    let mut types = TypesBuilder::new();
    if !options.types.is_empty() {
        options.types.iter().fold(types.add_defaults(), |types, name| types.select(name));
    }
    Ok((globs.build()?, types.build()?))
}
