//! The pattern of one rule for paths. It is read narrowly to allow, and in every way that its
//! author could have meant to deny or ask.

use std::borrow::Cow;
use std::sync::OnceLock;

use globset::{GlobBuilder, GlobSet};

use super::links::Links;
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
#[derive(Debug)]
pub(super) struct Places {
    /// As it is named, and as it really is.
    roots: Vec<String>,
    home: Option<String>,
}

/// Whether there is a link in an absolute path.
pub(super) type HasLink<'a> = &'a mut dyn FnMut(&str) -> bool;

const FIELD: &str = "path rule";
const MAX_BYTES: usize = 4096;
const SPECIAL: [char; 5] = ['*', '?', '[', '{', '\\'];

impl Places {
    pub(super) fn new(root: &str, home: Option<&str>) -> Self {
        let mut roots: Vec<_> =
            [paths::clean(root)].into_iter().chain(paths::physical(root)).collect();
        roots.dedup();
        Self { roots, home: home.map(str::to_owned) }
    }

    /// Whether it is surely valid, has one reading, and leads through no link. Every path that it matches
    /// then holds each piece of it between its slashes and stars, but for a first `~`.
    pub(super) fn is_plain(&self, pattern: &str, is_wide: bool, links: &mut Links) -> bool {
        let in_home = pattern.strip_prefix("~/");
        let rest = in_home.unwrap_or(pattern);
        let is_plain =
            |byte: u8| matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'-'..=b'9' | b'*' | b'_' | b' ');
        if !(1..=MAX_BYTES).contains(&pattern.len()) || !rest.bytes().all(is_plain) {
            return false;
        }
        let literal = before_wildcard(rest).0;
        let mut is_direct = |start: &String| !links.is_one_in(start, literal);
        match (in_home, &self.home) {
            _ if rest.as_bytes().array_windows().any(|pair| pair == b"..") => false,
            (Some(_), home) => home.as_ref().is_some_and(|it| !paths::climbs(it) && is_direct(it)),
            _ if !pattern.starts_with('/') => self.roots.iter().all(is_direct),
            _ => (!is_wide || self.roots.iter().all(is_direct)) && !links.is_one_in("/", literal),
        }
    }

    pub(super) fn allowing(
        &self,
        pattern: &str,
        has_link: HasLink<'_>,
    ) -> Result<Vec<PathGlob>, SettingError> {
        let pattern = checked(pattern.trim())?;
        let pattern =
            if pattern.ends_with('/') { format!("{pattern}**") } else { pattern.to_owned() };
        let mut globs = Vec::new();
        for (start, rest) in self.starts(&pattern)? {
            // A link in the workspace may have come with a clone, and must not widen a rule.
            let real =
                resolved(&start, rest, has_link).filter(|_| !self.is_in_workspace(&start, rest));
            globs.extend([joined(&start, rest)].into_iter().chain(real));
        }
        globs.into_iter().map(|glob| PathGlob::new(glob, false)).collect()
    }

    pub(super) fn objecting(
        &self,
        pattern: &str,
        has_link: HasLink<'_>,
    ) -> Result<Vec<PathGlob>, SettingError> {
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
            globs.extend(self.wide_globs(reading, has_link)?);
        }
        globs.sort_unstable();
        globs.dedup();
        // A reading that is malformed is not the one that was meant.
        Ok(globs.iter().filter_map(|glob| PathGlob::new(folded(glob), true).ok()).collect())
    }

    /// The paths up to the first wildcard of a pattern that [`objecting`](Self::objecting) has taken.
    pub(super) fn fixed_parts(&self, pattern: &str, has_link: HasLink<'_>) -> Vec<String> {
        let plain = pasted::plain(pattern).replace('\\', "/");
        let globs =
            self.wide_globs(pasted::unwrapped(&plain, &["Read", "Edit", "Write"]), has_link);
        let fixed = globs.iter().flatten().map(|glob| split_literal("/", glob).0);
        fixed.filter(|path| path != "/").collect()
    }

    fn wide_globs(
        &self,
        pattern: &str,
        has_link: HasLink<'_>,
    ) -> Result<Vec<String>, SettingError> {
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
            globs
                .extend([joined(&start, rest)].into_iter().chain(resolved(&start, rest, has_link)));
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

/// The pattern by where its names before any wildcard lead, if there is a link among them.
fn resolved(start: &str, rest: &str, has_link: HasLink<'_>) -> Option<String> {
    let (literal, wild) = split_literal(start, rest);
    Some(joined(&paths::physical(Some(&literal).filter(|it| has_link(it))?)?, wild))
}

/// The clean path up to the first name with a wildcard, and the pattern from there.
fn split_literal<'p>(start: &str, rest: &'p str) -> (String, &'p str) {
    let (literal, wild) = before_wildcard(rest);
    (paths::clean(&[start, "/", literal].concat()), wild)
}

fn before_wildcard(pattern: &str) -> (&str, &str) {
    let start_of_name = |at| pattern.split_at(at).0.rfind(['/']).map_or(0, |slash| slash + 1);
    let wildcard = pattern.bytes().position(|byte| SPECIAL.contains(&byte.into()));
    pattern.split_at(wildcard.map_or(pattern.len(), start_of_name))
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
