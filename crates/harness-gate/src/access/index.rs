//! Finds the few patterns that could match a text, however many there are.
//!
//! Each is filed under one piece of text that all its matches hold, and one scan finds those pieces.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use aho_corasick::AhoCorasick;

use super::pattern::Pattern;
use crate::error::{Checked, Violation};

#[derive(Clone, Debug)]
pub(super) struct Index {
    literals: AhoCorasick,
    /// For each literal, the patterns that are filed under it.
    filed: Vec<Vec<Pattern>>,
}

impl Index {
    pub(super) fn new(patterns: Vec<Pattern>) -> Checked<Self> {
        let mut uses = HashMap::<String, usize>::new();
        for literal in patterns.iter().flat_map(Pattern::literals) {
            *uses.entry(literal.to_owned()).or_default() += 1;
        }
        let mut filed = BTreeMap::<String, Vec<Pattern>>::new();
        for pattern in patterns {
            let commonness = |text: &&str| (text.is_empty(), uses.get(*text), Reverse(text.len()));
            let rarest = pattern.literals().min_by_key(commonness).unwrap_or_default();
            filed.entry(rarest.to_owned()).or_default().push(pattern);
        }
        let literals = AhoCorasick::new(filed.keys())
            .map_err(|_| Violation::Must("be fewer").at("rule patterns"))?;
        Ok(Self { literals, filed: filed.into_values().collect() })
    }

    /// The name of a rule that matches.
    pub(super) fn find(&self, text: &str) -> Option<Arc<str>> {
        // A literal can occur many times, and its patterns need only one try.
        let mut tried = BTreeSet::new();
        let found = self.literals.find_overlapping_iter(text).map(|at| at.pattern().as_usize());
        let mut candidates =
            found.filter(|id| tried.insert(*id)).filter_map(|id| self.filed.get(id)).flatten();
        candidates.find(|pattern| pattern.matches(text)).map(|pattern| pattern.rule.clone())
    }

    /// The name of one rule, to stand for all when none can be ruled out.
    pub(super) fn first_rule(&self) -> Arc<str> {
        self.filed.iter().flatten().next().map(|pattern| pattern.rule.clone()).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::RuleEffect;

    #[test]
    fn rules_that_share_most_of_their_text_are_filed_apart() {
        let rule = |n| Pattern::of_rule(RuleEffect::Allow, "fs.read", &format!("/ws/**/{n}.rs"));
        let index = Index::new((0..100).flat_map(|n| rule(n).unwrap()).collect()).unwrap();
        assert_eq!(index.filed.len(), 100);
    }
}
