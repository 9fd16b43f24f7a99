//! Patterns for the names in a path, which match at any depth.

use crate::wildcard;

/// One or more folded names, in which `*` stands for any text within a name.
#[derive(Clone, Debug, Eq, PartialEq)]
pub(crate) struct NamePattern {
    /// The first and last byte of `last`. They rule out most names without a look at the text.
    ends: [u8; 2],
    last: Box<str>,
    /// Innermost first.
    folders: Vec<Box<str>>,
}

impl NamePattern {
    pub(crate) fn new(pattern: &str) -> Self {
        let mut names = pattern.rsplit(['/']).map(Box::<str>::from);
        let last = names.next().unwrap_or_default();
        Self { ends: ends(&last), last, folders: names.collect() }
    }

    /// From patterns that are separated by white space.
    pub(crate) fn list(patterns: &str) -> Vec<Self> {
        patterns.split_ascii_whitespace().map(Self::new).collect()
    }

    /// Those of `patterns` whose last name matches.
    pub(crate) fn ending_in<'a>(
        patterns: &'a [Self],
        name: &str,
    ) -> impl Iterator<Item = &'a Self> {
        let [first, last] = ends(name);
        patterns.iter().filter(move |pattern| {
            let [start, end] = pattern.ends;
            (start == first || start == b'*')
                && (end == last || end == b'*')
                && wildcard::matches(&pattern.last, name)
        })
    }

    pub(crate) fn last(&self) -> &str {
        &self.last
    }

    /// Whether the folders that it names are the last of these.
    pub(crate) fn is_in(&self, folders: &[&str], matches: impl Fn(&str, &str) -> bool) -> bool {
        let mut pairs = self.folders.iter().zip(folders.iter().rev());
        self.folders.len() <= folders.len() && pairs.all(|(own, name)| matches(own, name))
    }

    /// Those of `patterns` that match the end of a path.
    pub(crate) fn ending<'a>(
        patterns: &'a [Self],
        names: &[&str],
    ) -> impl Iterator<Item = &'a Self> {
        names.split_last().into_iter().flat_map(move |(name, folders)| {
            Self::ending_in(patterns, name).filter(|it| it.is_in(folders, wildcard::matches))
        })
    }

    /// Adds it to the text, as it was given.
    pub(crate) fn write_line(&self, text: &mut String) {
        self.folders.iter().rev().for_each(|folder| text.extend([folder, "/"]));
        text.extend([&self.last, "\n"]);
    }
}

fn ends(name: &str) -> [u8; 2] {
    [name.bytes().next().unwrap_or(0), name.bytes().next_back().unwrap_or(0)]
}
