//! The shell rules that have one effect.

use std::sync::Arc;

use harness_gate::RuleMatch;

use super::hit::Hit;
use super::index::Index;
use super::pattern::Pattern;
use crate::shell::{Token, Trace};

#[derive(Debug, Default)]
pub(super) struct List {
    rules: Vec<(Arc<str>, Pattern)>,
    index: Index,
}

impl List {
    pub(super) fn add(&mut self, name: Arc<str>, pattern: Pattern) {
        self.index.add(self.rules.len(), &pattern);
        self.rules.push((name, pattern));
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.rules.iter().map(|(name, _)| &**name)
    }

    pub(super) fn covering_command(&self, words: &[Token]) -> Option<&str> {
        self.first(&self.index.of_words(words), |pattern| pattern.covers_command(words))
    }

    pub(super) fn covering_redirect(&self, is_write: bool, file: &Token) -> Option<&str> {
        self.first(&self.index.redirects, |pattern| pattern.covers_redirect(is_write, file))
    }

    pub(super) fn objection(&self, trace: &Trace) -> RuleMatch {
        let mut candidates = self.index.of_invocations(&trace.invocations);
        candidates.extend(self.index.redirects.iter().filter(|_| !trace.redirects.is_empty()));
        candidates.extend(trace.hides_commands.then_some(0));
        candidates.sort_unstable();
        self.objection_among(&candidates, trace)
    }

    fn objection_among(&self, candidates: &[usize], trace: &Trace) -> RuleMatch {
        let mut doubt = None;
        for (name, pattern) in candidates.iter().filter_map(|&at| self.rules.get(at)) {
            let commands = trace.invocations.iter().map(|each| pattern.hits_command(each));
            let files =
                trace.redirects.iter().map(|(writes, to)| pattern.hits_redirect(*writes, to));
            let unseen = if trace.hides_commands { Hit::Maybe } else { Hit::No };
            match commands.chain(files).fold(unseen, Hit::max) {
                Hit::Yes => return RuleMatch::Yes(name.clone()),
                Hit::Maybe => doubt = doubt.or(Some(name)),
                Hit::No => {}
            }
        }
        doubt.cloned().map_or(RuleMatch::No, RuleMatch::CannotTell)
    }

    fn first(&self, candidates: &[usize], covers: impl Fn(&Pattern) -> bool) -> Option<&str> {
        let mut rules = candidates.iter().filter_map(|&at| self.rules.get(at));
        rules.find(|(_, pattern)| covers(pattern)).map(|(name, _)| &**name)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    use super::{List, Pattern};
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
            let mut list = List::default();
            for (at, rule) in rules.iter().enumerate() {
                list.add(format!("{at}").into(), Pattern::parse(rule).unwrap());
            }
            let (trace, all) = (shell::trace(&Settings::default(), &command, "/ws").1, Vec::from_iter(0..rules.len()));
            prop_assert_eq!(list.objection(&trace), list.objection_among(&all, &trace));
            for part in &trace.parts {
                let scanned = list.first(&all, |pattern| pattern.covers_command(&part.words));
                prop_assert_eq!(list.covering_command(&part.words), scanned);
            }
        }
    }
}
