//! The pattern of one rule for paths. It is read narrowly to allow, and in every way that its
//! author could have meant to deny or ask.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::OnceLock;

use globset::{GlobBuilder, GlobSet};

use super::pasted;
use crate::error::SettingError;
use crate::paths;
use crate::wildcard::{self, fold};

/// A glob for absolute paths. Of many rules few come close to a path, so each is compiled late.
#[derive(Debug)]
pub(super) struct PathGlob {
    source: String,
    /// Text that every match holds, or `None` if it has no wildcard.
    needle: Option<String>,
    is_wide: bool,
    compiled: OnceLock<Option<GlobSet>>,
}

/// Where patterns start.
pub(super) struct Places {
    /// As it is named, and as it really is.
    roots: Vec<String>,
    home: Option<String>,
    /// Whether each path that was looked at is a link, or `None` if it is missing.
    seen: HashMap<String, Option<bool>>,
}

const FIELD: &str = "path rule";
const MAX_BYTES: usize = 4096;
const SPECIAL: [char; 5] = ['*', '?', '[', '{', '\\'];

impl Places {
    pub(super) fn new(root: &str, home: Option<&str>) -> Self {
        let mut roots: Vec<_> =
            [paths::clean(root)].into_iter().chain(paths::physical(root)).collect();
        roots.dedup();
        Self { roots, home: home.map(str::to_owned), seen: HashMap::new() }
    }

    pub(super) fn allowing(&mut self, pattern: &str) -> Result<Vec<PathGlob>, SettingError> {
        let pattern = checked(pattern.trim())?;
        let pattern =
            if pattern.ends_with('/') { format!("{pattern}**") } else { pattern.to_owned() };
        let mut globs = Vec::new();
        for (start, rest) in self.starts(&pattern)? {
            // A link in the workspace may have come with a clone, and must not widen a rule.
            let real = self.resolved(&start, rest).filter(|_| !self.is_in_workspace(&start, rest));
            globs.extend([joined(&start, rest)].into_iter().chain(real));
        }
        globs.into_iter().map(|glob| PathGlob::new(glob, false)).collect()
    }

    pub(super) fn objecting(&mut self, pattern: &str) -> Result<Vec<PathGlob>, SettingError> {
        let plain = pasted::plain(pattern);
        let pattern = checked(pasted::unwrapped(&plain, &["Read", "Edit", "Write"]))?;
        PathGlob::new(pattern.to_owned(), true)
            .or_else(|_| PathGlob::new(pattern.replace('\\', "/"), true))?;
        // A backslash may part folders, and brackets may be in a name, as in `app/[id]`.
        let mut readings = vec![pattern.to_owned(), pattern.replace('\\', "/")];
        readings.push(
            pattern.replace('\\', "/").replace('[', "\\[").replace('{', "\\{").replace('}', "\\}"),
        );
        // Without letter case, `[!a-z]` would match less than it did.
        readings.extend(
            (pattern.contains("[!") || pattern.contains("[^")).then(|| wildcard::widen(pattern)),
        );
        readings.dedup();
        let mut globs = Vec::new();
        for reading in &readings {
            globs.extend(self.wide_globs(reading)?);
        }
        globs.sort_unstable();
        globs.dedup();
        // A reading that is malformed is not the one that was meant.
        Ok(globs.iter().filter_map(|glob| PathGlob::new(folded(glob), true).ok()).collect())
    }

    /// The paths up to the first wildcard of a pattern that [`objecting`](Self::objecting) has taken.
    pub(super) fn fixed_parts(&mut self, pattern: &str) -> Vec<String> {
        let plain = pasted::plain(pattern).replace('\\', "/");
        let globs = self.wide_globs(pasted::unwrapped(&plain, &["Read", "Edit", "Write"]));
        let fixed = globs.iter().flatten().map(|glob| split_literal("/", glob).0);
        fixed.filter(|path| path != "/").collect()
    }

    fn wide_globs(&mut self, pattern: &str) -> Result<Vec<String>, SettingError> {
        let name = pattern.trim_end_matches('/');
        let folder = name.strip_suffix("/**").filter(|it| !it.is_empty()).unwrap_or(name);
        if pattern.starts_with('*') {
            return Ok(vec![folder.to_owned()]);
        }
        let mut starts = self.starts(if folder.is_empty() { "/" } else { folder })?;
        let mut globs = Vec::new();
        if pattern.starts_with('/') && !pattern.starts_with("//") {
            // In gitignore, this is how a pattern starts from the top.
            starts.extend(self.roots.iter().map(|root| (root.clone(), folder)));
        } else if !name.contains('/') && !matches!(name, "." | ".." | "~") {
            globs.extend(self.roots.iter().map(|root| joined(root, &format!("**/{name}"))));
        }
        for (start, rest) in starts {
            globs.extend([joined(&start, rest)].into_iter().chain(self.resolved(&start, rest)));
        }
        Ok(globs)
    }

    /// Each folder from which the pattern starts, with the rest of it.
    fn starts<'p>(&self, pattern: &'p str) -> Result<Vec<(String, &'p str)>, SettingError> {
        let in_home =
            |start| pattern.strip_prefix(start).filter(|it| it.is_empty() || it.starts_with('/'));
        match ["~", "$HOME", "${HOME}", "$\\{HOME\\}"].into_iter().find_map(in_home) {
            Some(rest) => {
                let rule = "starts with `~`, but there is no home folder; give the whole path";
                Ok(vec![(self.home.clone().ok_or(SettingError::new(FIELD, rule))?, rest)])
            }
            None if pattern.starts_with('/') => Ok(vec![("/".to_owned(), pattern)]),
            None => Ok(self.roots.iter().map(|root| (root.clone(), pattern)).collect()),
        }
    }

    /// The pattern by where its names before any wildcard lead, if there is a link among them.
    fn resolved(&mut self, start: &str, rest: &str) -> Option<String> {
        let (literal, wild) = split_literal(start, rest);
        let ends = literal.match_indices('/').map(|(at, _)| at).skip(1).chain([literal.len()]);
        let is_link = |end| {
            let path = literal.split_at(end).0;
            let look = || Some(std::fs::symlink_metadata(path).ok()?.is_symlink());
            self.seen
                .get(path)
                .copied()
                .unwrap_or_else(|| *self.seen.entry(path.into()).or_insert_with(look))
        };
        let has_link = ends.map_while(is_link).any(|is_link| is_link);
        Some(joined(&paths::physical(Some(&literal).filter(|_| has_link)?)?, wild))
    }

    fn is_in_workspace(&self, start: &str, rest: &str) -> bool {
        let literal = split_literal(start, rest).0;
        self.roots.iter().any(|root| paths::after(root, &literal).is_some())
    }
}

impl PathGlob {
    fn new(source: String, is_wide: bool) -> Result<Self, SettingError> {
        if source.contains(['[', '{', '}', '\\']) && builder(&source, is_wide).build().is_err() {
            let rule = "must be a well-formed glob, with `\\` before a `[`, `{` or `}` of a name";
            return Err(SettingError::new(FIELD, rule));
        }
        let needle = source.contains(SPECIAL).then(|| {
            // From the first bracket on, text may be optional.
            let fixed = source.split(['[', '{']).next().unwrap_or_default();
            let pieces = fixed.split(['*', '?', '\\']).map(|piece| piece.trim_matches('/'));
            pieces.rev().find(|piece| !piece.is_empty()).unwrap_or_default().to_owned()
        });
        Ok(Self { source, needle, is_wide, compiled: OnceLock::new() })
    }

    /// `path` is clean, and for a deny or ask rule it has been through [`folded`].
    pub(super) fn matches(&self, path: &str) -> bool {
        let Some(needle) = &self.needle else {
            return path == self.source
                || (self.is_wide && paths::after(&self.source, path).is_some());
        };
        if !path.contains(needle) {
            return false;
        }
        // To globset, `?` and `[…]` are one byte. An allow rule then matches less.
        let narrows = self.is_wide && self.source.contains(['?', '[']);
        let narrowed = |text| if narrows { one_byte_each(text) } else { Cow::Borrowed(text) };
        let compile = || {
            let source = narrowed(&self.source);
            let below = self.is_wide.then(|| format!("{source}/**"));
            let globs = [&*source].into_iter().chain(below.as_deref());
            let globs: Result<Vec<_>, _> =
                globs.map(|it| builder(it, self.is_wide).build()).collect();
            GlobSet::new(globs.ok()?).ok()
        };
        // One that is too large to compile objects to all that comes close, and allows nothing.
        self.compiled
            .get_or_init(compile)
            .as_ref()
            .map_or(self.is_wide, |it| it.is_match(&*narrowed(path)))
    }
}

/// One spelling for the paths that a deny or ask rule takes as the same.
pub(super) fn folded(path: &str) -> String {
    if path.is_ascii() {
        path.to_ascii_lowercase()
    } else {
        fold(&pasted::plain(path)).into_owned()
    }
}

fn one_byte_each(text: &str) -> Cow<'_, str> {
    text.chars().map(|c| if c.is_ascii() { c } else { '\0' }).collect()
}

fn builder(glob: &str, is_wide: bool) -> GlobBuilder<'_> {
    let mut builder = GlobBuilder::new(glob);
    builder.literal_separator(!is_wide).backslash_escape(true).empty_alternates(true);
    builder
}

/// The clean path up to the first name with a wildcard, and the pattern from there.
fn split_literal<'p>(start: &str, rest: &'p str) -> (String, &'p str) {
    let wild = rest.find(SPECIAL).map(|at| rest.split_at(at).0.rfind('/').map_or(0, |at| at + 1));
    let (literal, wild) = rest.split_at(wild.unwrap_or(rest.len()));
    (paths::clean(&[start, "/", literal].concat()), wild)
}

/// A glob for `rest` below the folder `start`, whose own name may look like a pattern.
fn joined(start: &str, rest: &str) -> String {
    let escape = |c| r"*?[]{}\".contains(c).then_some('\\');
    let start: String = start.chars().flat_map(|c| escape(c).into_iter().chain([c])).collect();
    paths::clean(&[&start, "/", rest].concat())
}

/// Refuses the spellings of other tools that could match nothing here.
fn checked(pattern: &str) -> Result<&str, SettingError> {
    let is_home = ["$HOME", "${HOME}"].iter().any(|home| pattern.starts_with(home));
    let is_variable = pattern.starts_with("${")
        || pattern.strip_prefix(['$', '%']).is_some_and(|name| {
            let name = name.split(['/', '\\', '%']).next().unwrap_or_default();
            name.len() > 2 && name.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_')
        });
    let rule = match pattern.as_bytes() {
        [] => "must not be empty; `**` is every path",
        bytes if bytes.len() > MAX_BYTES => "must have at most 4 KiB",
        bytes if bytes.iter().any(u8::is_ascii_control) => {
            "must have no control character; write a path with `/`, as in `payroll/notes`"
        }
        [b'!', ..] => "cannot make an exception with `!`; list the paths that it covers",
        [b'^', ..] | [.., b'$'] => "must be a glob such as `payroll/**`, not a regular expression",
        [b'~', next, ..] if next.is_ascii_alphabetic() => {
            "must have `~/` or a whole path, not `~name`"
        }
        [drive, b':', b'/' | b'\\', ..] if drive.is_ascii_alphabetic() => {
            "must start from the workspace, `~/` or `/`, with no drive letter"
        }
        _ if is_variable && !is_home => {
            "must have no variable; a path such as `payroll/**` starts from the workspace"
        }
        _ => return Ok(pattern),
    };
    Err(SettingError::new(FIELD, rule))
}
