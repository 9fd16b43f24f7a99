//! Finds the few of one tool's rules that could match a call, however many there are.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use super::{condition::Need, rule::CallRule};

/// Rules by their places in the whole list. Each is filed under the need that the fewest others share.
#[derive(Default)]
pub(super) struct Index {
    unfiled: Vec<usize>,
    /// By an argument's name, and then by its value.
    texts: BTreeMap<String, HashMap<String, Vec<usize>>>,
    ranges: BTreeMap<String, Vec<(f64, f64, usize)>>,
}

impl Index {
    pub(super) fn new(rules: &[(usize, &CallRule)]) -> Self {
        let mut uses = HashMap::<_, usize>::new();
        for need in rules.iter().flat_map(|(_, rule)| rule.when.needs()) {
            *uses.entry(identity(need)).or_default() += 1;
        }
        let mut index = Self::default();
        for &(place, rule) in rules {
            match rule.when.needs().iter().min_by_key(|need| uses.get(&identity(need))).cloned() {
                Some(Need::Text(name, text)) => {
                    index.texts.entry(name).or_default().entry(text).or_default().push(place)
                }
                Some(Need::Between(name, least, most)) => {
                    index.ranges.entry(name).or_default().push((least, most, place))
                }
                None => index.unfiled.push(place),
            }
        }
        index
    }

    /// In rising order. An argument of another type rules nothing out, since a condition may fail on it.
    pub(super) fn candidates(&self, arguments: Option<&Value>) -> Vec<usize> {
        let (mut places, given) = (self.unfiled.clone(), |name| arguments?.get(name));
        for (name, by_value) in &self.texts {
            match given(name).and_then(Value::as_str) {
                Some(text) => places.extend(by_value.get(text).into_iter().flatten()),
                None => places.extend(by_value.values().flatten()),
            }
        }
        for (name, ranges) in &self.ranges {
            let number = given(name).and_then(Value::as_f64);
            let is_outside = |least, most| number.is_some_and(|it| it < least || it > most);
            places.extend(ranges.iter().filter(|it| !is_outside(it.0, it.1)).map(|it| it.2));
        }
        places.sort_unstable();
        places
    }
}

fn identity(need: &Need) -> (&str, &str, [u64; 2]) {
    match need {
        Need::Text(name, text) => (name, text, [0; 2]),
        Need::Between(name, least, most) => (name, "", [least.to_bits(), most.to_bits()]),
    }
}
