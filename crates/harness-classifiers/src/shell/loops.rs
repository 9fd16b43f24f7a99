//! `for` loops. The body is walked once for each word, and once for all that a glob matches.

use super::state::{After, State, Value};
use super::variables;
use super::walk::Walker;
use crate::finding::Concern;
use crate::path_use::Purpose;
use crate::syntax::{Node, Word};
use crate::wildcard;

/// For all the loops of one command, nested ones too.
const MAX_ROUNDS: usize = 64;

impl Walker<'_> {
    pub(super) fn for_loop(
        &mut self,
        name: &Word,
        words: &[Word],
        body: &Node,
        state: &State,
    ) -> After {
        let words = self.expand_all(words, state);
        let values = self.values(&words, state).filter(|values| {
            let fits = (1..=MAX_ROUNDS.saturating_sub(self.rounds)).contains(&values.len());
            fits && !name.quoted && variables::is_ordinary(&name.text)
        });
        let Some(values) = values.filter(|_| self.is_settled) else {
            self.open_ended(
                Concern::Construct("a loop whose words or variable are not understood"),
                "",
            );
            words.iter().for_each(|word| self.mention(word, &state.folders));
            return self.any_of(std::slice::from_ref(body), state);
        };
        self.rounds += values.len();
        let (assigned, mut reached) = (self.assigned.len(), state.clone());
        for value in values {
            let after =
                self.any_of(std::slice::from_ref(body), &state.with(&name.text, Some(value)));
            reached = self.either(&reached, &after.success);
            // Each round was taken to start as the first did.
            let is_carried_over = |name: &String| state.value(name).is_some();
            if reached.folders != state.folders
                || self.assigned.iter().skip(assigned).any(is_carried_over)
            {
                self.open_ended(
                    Concern::Construct("a loop that changes its folder or a variable"),
                    "",
                );
            }
            if !self.is_settled {
                words.iter().for_each(|word| self.mention(word, &state.folders));
                return self.any_of(std::slice::from_ref(body), &reached);
            }
        }
        self.assigned.push(name.text.clone());
        After::staying(&reached.with(&name.text, None))
    }

    fn values(&mut self, words: &[Word], state: &State) -> Option<Vec<Value>> {
        let (mut values, folders) = (Vec::new(), &state.folders);
        for word in words {
            if word.dynamic {
                return None;
            }
            for (text, glob) in word.spellings() {
                let text = text.into_owned();
                values.push(match glob.filter(|_| wildcard::is_glob(&text)) {
                    Some(glob) => {
                        self.use_path(Purpose::List, folders, &text, Some(glob));
                        Value::Match { text, glob, folders: folders.clone() }
                    }
                    None => Value::Literal(text),
                });
            }
        }
        Some(values)
    }
}
