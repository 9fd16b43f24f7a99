//! The rules for reading or for writing paths, and which of them match a path.
//!
//! A hook reads every rule for each call, and a search asks about every file. So a plain rule is kept as its
//! text and a sketch of that, and becomes globs only when a path comes close.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use harness_gate::RuleEffect;

use super::links::Links;
use super::path_pattern::{HasLink, PathGlob, Places};
use crate::error::SettingError;

#[derive(Debug)]
pub(super) struct PathList {
    verb: &'static str,
    places: Arc<Places>,
    texts: String,
    rules: Vec<Entry>,
}

#[derive(Debug)]
struct Entry {
    effect: RuleEffect,
    text: Range<usize>,
    /// Of text that every match holds.
    sketch: Sketch,
    globs: OnceLock<Box<[PathGlob]>>,
}

#[derive(Clone, Copy)]
pub(super) struct Rule<'a>(&'a PathList, &'a Entry);

/// A bit for each run of three letters in some texts, in any ASCII case.
#[derive(Clone, Copy, Debug, Default)]
struct Sketch([u64; 4]);

impl PathList {
    pub(super) fn new(verb: &'static str, places: &Arc<Places>) -> Self {
        Self { verb, places: places.clone(), texts: String::new(), rules: Vec::new() }
    }

    pub(super) fn add(
        &mut self,
        effect: RuleEffect,
        pattern: &str,
        links: &mut Links,
    ) -> Result<(), SettingError> {
        let pattern = pattern.trim();
        let (sketch, globs) = if self.places.is_plain(pattern, effect != RuleEffect::Allow, links) {
            (Sketch::default().with(pattern), OnceLock::new())
        } else {
            let globs = self.globs(effect, pattern, &mut |path| links.is_one_in("/", path))?;
            (Sketch::default(), globs.into())
        };
        let text = self.texts.len()..self.texts.len() + pattern.len();
        self.texts.push_str(pattern);
        self.rules.push(Entry { effect, text, sketch, globs });
        Ok(())
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = Rule<'_>> {
        self.rules.iter().map(|entry| Rule(self, entry))
    }

    /// In order, those that match any of these paths, each as [`PathGlob::matches`] takes one.
    pub(super) fn matching(&self, paths: &[String]) -> impl Iterator<Item = Rule<'_>> {
        let sketch = paths.iter().fold(Sketch::default(), |all, path| all.with(path));
        let close = self.iter().filter(move |rule| rule.1.sketch.is_within(&sketch));
        close.filter(|rule| paths.iter().any(|path| rule.matches(path)))
    }

    fn globs(
        &self,
        effect: RuleEffect,
        pattern: &str,
        has_link: HasLink<'_>,
    ) -> Result<Box<[PathGlob]>, SettingError> {
        match effect {
            RuleEffect::Allow => self.places.allowing(pattern, has_link),
            _ => self.places.objecting(pattern, has_link),
        }
        .map(Into::into)
    }
}

impl<'a> Rule<'a> {
    pub(super) fn effect(self) -> RuleEffect {
        self.1.effect
    }

    pub(super) fn pattern(self) -> &'a str {
        self.0.texts.get(self.1.text.clone()).unwrap_or_default()
    }

    pub(super) fn name(self) -> Arc<str> {
        format!("{} {} {}", self.effect(), self.0.verb, self.pattern()).into()
    }

    fn matches(self, path: &str) -> bool {
        // It had no link when it was added, and one that has been made since must not widen it.
        let compile = || self.0.globs(self.effect(), self.pattern(), &mut |_| false);
        let globs = self.1.globs.get_or_init(|| compile().unwrap_or_default());
        // Only a fault could leave it with none.
        (globs.is_empty() && self.effect() != RuleEffect::Allow)
            || globs.iter().any(|glob| glob.matches(path))
    }
}

impl Sketch {
    /// No run spans a slash or a star.
    fn with(mut self, text: &str) -> Self {
        let (mut run, mut length) = (0_u32, 0);
        for byte in text.bytes() {
            run = (run << 8 | u32::from(byte.to_ascii_lowercase())) & 0xff_ffff;
            length = if matches!(byte, b'/' | b'*') { 0 } else { length + 1 };
            let [bit, ..] = run.wrapping_mul(0x9e37_79b1).to_be_bytes();
            if let Some(word) = self.0.get_mut(usize::from(bit / 64)) {
                *word |= u64::from(length >= 3) << (bit % 64);
            }
        }
        self
    }

    fn is_within(&self, other: &Self) -> bool {
        self.0.iter().zip(other.0).fold(0, |missing, (own, other)| missing | own & !other) == 0
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::{Links, PathList, Places, RuleEffect};
    use crate::rules::path_pattern::folded;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), cases: 4096, ..ProptestConfig::default() })]

        #[test]
        fn a_rule_that_is_compiled_late_matches_what_it_would_have(
            pattern in "(|/|//|~/|~|\\./|\\*\\*/)((abc|Abcd|a b|\\.|\\.\\.|\\.\\.\\.|\\*|\\*\\*|\\*bcd|a\\*c|[ -~])/{0,2}){0,3}",
            path in "(/no-root|/no-home|)(/(abc|abcd|Abcd|a b|\\.\\.\\.|x)){1,3}",
            effect in prop::sample::select(&[RuleEffect::Allow, RuleEffect::Deny][..]),
        ) {
            let mut list = PathList::new("read", &Places::new("/no-root", Some("/no-home")).into());
            let at_once = list.globs(effect, &pattern, &mut |_| false);
            prop_assert_eq!(list.add(effect, &pattern, &mut Links::default()).is_ok(), at_once.is_ok());
            let path = if effect == RuleEffect::Allow { path } else { folded(&path) };
            let matches = at_once.iter().flatten().any(|glob| glob.matches(&path));
            prop_assert_eq!(list.matching(&[path]).count(), usize::from(matches));
        }
    }
}
