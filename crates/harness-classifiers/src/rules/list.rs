//! The shell rules that have one effect.
//!
//! A hook reads every rule for each call, and few bear on it. So a plain one is parsed only when it does.

use std::ops::Range;
use std::sync::OnceLock;

use harness_gate::{RuleEffect, RuleMatch};

use super::hit::Hit;
use super::index::{Index, Key};
use super::pattern::Pattern;
use crate::error::SettingError;
use crate::shell::{Token, Trace};

#[derive(Debug)]
pub(super) struct List {
    effect: RuleEffect,
    /// Each rule as it was written, and a NUL, which none can hold.
    texts: String,
    rules: Vec<Rule>,
    index: OnceLock<Index>,
}

/// One reading of a text.
#[derive(Debug)]
struct Rule {
    text: Range<usize>,
    pattern: OnceLock<Option<Box<Pattern>>>,
}

impl List {
    pub(super) fn new(effect: RuleEffect) -> Self {
        Self { effect, texts: String::new(), rules: Vec::new(), index: OnceLock::new() }
    }

    pub(super) fn add(&mut self, written: &str) -> Result<(), SettingError> {
        let text = self.texts.len()..self.texts.len() + written.len();
        self.texts.extend([written, "\0"]);
        self.index.take();
        let rule = |pattern| Rule { text: text.clone(), pattern };
        let parsed = |pattern: Pattern| rule(Some(pattern.into()).into());
        match self.effect {
            _ if Pattern::is_plain(written) => self.rules.push(rule(OnceLock::new())),
            RuleEffect::Allow => self.rules.push(parsed(Pattern::parse(written)?)),
            _ => self.rules.extend(Pattern::readings(written)?.into_iter().map(parsed)),
        }
        Ok(())
    }

    pub(super) fn texts(&self) -> &str {
        &self.texts
    }

    /// The name of the rule.
    pub(super) fn covering_command(&self, words: &[Token]) -> Option<String> {
        self.first(&self.index().of_words(words), |pattern| pattern.covers_command(words))
    }

    pub(super) fn covering_redirect(&self, is_write: bool, file: &Token) -> Option<String> {
        self.first(&self.index().redirects, |pattern| pattern.covers_redirect(is_write, file))
    }

    pub(super) fn objection(&self, trace: &Trace) -> RuleMatch {
        let mut candidates = self.index().of_invocations(&trace.invocations);
        candidates.extend(self.index().redirects.iter().filter(|_| !trace.redirects.is_empty()));
        candidates.extend(trace.hides_commands.then_some(0));
        candidates.sort_unstable();
        self.objection_among(&candidates, trace)
    }

    fn objection_among(&self, candidates: &[usize], trace: &Trace) -> RuleMatch {
        let hit = |pattern: &Pattern| {
            let commands = trace.invocations.iter().map(|each| pattern.hits_command(each));
            let files =
                trace.redirects.iter().map(|(writes, to)| pattern.hits_redirect(*writes, to));
            let unseen = if trace.hides_commands { Hit::Maybe } else { Hit::No };
            commands.chain(files).fold(unseen, Hit::max)
        };
        let mut doubt = None;
        for rule in candidates.iter().filter_map(|&at| self.rules.get(at)) {
            match self.pattern(rule).map_or(Hit::Maybe, hit) {
                Hit::Yes => return RuleMatch::Yes(self.name(rule).into()),
                Hit::Maybe => doubt = doubt.or(Some(rule)),
                Hit::No => {}
            }
        }
        doubt.map_or(RuleMatch::No, |rule| RuleMatch::CannotTell(self.name(rule).into()))
    }

    fn first(&self, candidates: &[usize], covers: impl Fn(&Pattern) -> bool) -> Option<String> {
        let mut rules = candidates.iter().filter_map(|&at| self.rules.get(at));
        rules.find(|rule| self.pattern(rule).is_some_and(&covers)).map(|rule| self.name(rule))
    }

    fn index(&self) -> &Index {
        let key = |rule: &Rule| match rule.pattern.get() {
            Some(Some(pattern)) => Key::of(pattern),
            _ => Key::of_plain(self.text(rule)),
        };
        self.index.get_or_init(|| Index::new(self.rules.iter().map(key)))
    }

    fn pattern<'a>(&self, rule: &'a Rule) -> Option<&'a Pattern> {
        rule.pattern.get_or_init(|| Pattern::parse(self.text(rule)).ok().map(Box::new)).as_deref()
    }

    fn name(&self, rule: &Rule) -> String {
        [self.effect.as_str(), " ", self.text(rule)].concat()
    }

    fn text(&self, rule: &Rule) -> &str {
        self.texts.get(rule.text.clone()).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    use super::{Key, List, Pattern, RuleEffect};
    use crate::{Settings, shell};

    const PROGRAMS: &[&str] =
        &["git", "git", "GIT", "/bin/git", "g*", "rm", "frob", "xargs", "sudo"];
    const WORDS: &[&str] = &[
        "push",
        "commit",
        "git",
        "a",
        "./a",
        "A/",
        "a*",
        "*",
        "-f",
        "--force",
        "-m",
        "-ma",
        "-qma",
        "--message=a",
        "+a",
        "'git push'",
        "-",
    ];
    const ENDS: &[&str] = &["", "", "", " $X", " > a", "; $X a", " | sh", "; rm a"];

    fn line() -> impl Strategy<Value = String> {
        (select(PROGRAMS), prop::collection::vec(select(WORDS), 0..4))
            .prop_map(|(program, words)| [vec![program], words].concat().join(" "))
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), cases: 4096, ..ProptestConfig::default() })]

        #[test]
        fn the_index_finds_what_trying_every_rule_does(
            rules in prop::collection::vec(prop_oneof![9 => line(), 1 => Just("> a".to_owned())], 1..6),
            command in (line(), select(ENDS)).prop_map(|(line, end)| line + end),
        ) {
            let mut list = List::new(RuleEffect::Deny);
            rules.iter().for_each(|rule| list.add(rule).unwrap());
            let (trace, all) = (shell::trace(&Settings::default(), &command, "/ws").1, Vec::from_iter(0..list.rules.len()));
            prop_assert_eq!(list.objection(&trace), list.objection_among(&all, &trace));
            for part in &trace.parts {
                let scanned = list.first(&all, |pattern| pattern.covers_command(&part.words));
                prop_assert_eq!(list.covering_command(&part.words), scanned);
            }
        }
    }

    #[test]
    fn a_plain_rule_has_one_reading_which_is_filed_as_its_text_is() {
        let ascii = || (' '..='~').map(String::from).chain([String::new()]);
        let pairs = ascii().flat_map(|first| ascii().map(move |second| first.clone() + &second));
        let reserved =
            "case coproc do done elif else esac fi for function if in select then time until while";
        for word in pairs.chain(reserved.split(' ').map(str::to_owned)) {
            for shape in ["W", "W a", "aW", "a W", "a Wb", "a bW", "a W *"] {
                let text = shape.replace('W', &word).trim().to_owned();
                if Pattern::is_plain(&text) {
                    let parsed = Pattern::parse(&text).expect(&text);
                    assert_eq!(Pattern::readings(&text).unwrap().len(), 1, "{text}");
                    assert_eq!(Key::of(&parsed), Key::of_plain(&text), "{text}");
                }
            }
        }
    }
}
