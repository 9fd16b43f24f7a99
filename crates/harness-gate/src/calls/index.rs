//! Finds the few of one tool's rules that could match a call, however many there are.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use super::rule::CallRule;

/// Rules by their places in the whole list.
#[derive(Default)]
pub(super) struct Index {
    unfiled: Vec<usize>,
    /// By an argument's name and whether a number is needed there, and then by the value.
    filed: BTreeMap<(String, bool), HashMap<String, Vec<usize>>>,
}

impl Index {
    pub(super) fn new(rules: &[(usize, &CallRule)]) -> Self {
        let needs = |rule: &CallRule| -> Vec<_> {
            let needs = rule.when.needs().iter();
            needs
                .filter_map(|(name, it)| Some(((name.clone(), it.is_number()), key(it)?)))
                .collect()
        };
        let mut uses = HashMap::<_, usize>::new();
        for need in rules.iter().flat_map(|(_, rule)| needs(rule)) {
            *uses.entry(need).or_default() += 1;
        }
        let mut index = Self::default();
        for (place, rule) in rules {
            match needs(rule).into_iter().min_by_key(|need| uses.get(need)) {
                Some((name, value)) => {
                    index.filed.entry(name).or_default().entry(value).or_default()
                }
                None => &mut index.unfiled,
            }
            .push(*place);
        }
        index
    }

    /// In rising order.
    pub(super) fn candidates(&self, arguments: Option<&Value>) -> Vec<usize> {
        let mut places = self.unfiled.clone();
        for ((name, is_number), by_value) in &self.filed {
            let given = arguments.and_then(|it| it.get(name));
            match given.filter(|it| it.is_number() == *is_number).and_then(key) {
                Some(value) => places.extend(by_value.get(&value).into_iter().flatten()),
                None => places.extend(by_value.values().flatten()),
            }
        }
        places.sort_unstable();
        places
    }
}

fn key(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned).or_else(|| value.as_i64().map(|it| it.to_string()))
}
