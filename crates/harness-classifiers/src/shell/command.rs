//! One simple command: its assignments, its redirects, and `cd`.

use super::site::Site;
use super::state::{After, State};
use super::trace::Carries;
use super::variables;
use super::walk::{NULL_DEVICE, Walker};
use crate::finding::Concern;
use crate::level::Level;
use crate::path_use::Purpose;
use crate::syntax::{Command, Redirect, RedirectKind, Unknown, Word};

impl Walker<'_> {
    pub(super) fn command(&mut self, command: &Command, state: &State) -> After {
        let Command { assignments, words, redirects } = command;
        self.commands += 1;
        if words.is_empty() && redirects.is_empty() {
            let state = assignments.iter().fold(state.clone(), |it, word| self.set(word, &it));
            return After::staying(&state);
        }
        // A substitution has the shell's input, and not that of the command around it.
        let (assignments, words) =
            (self.expand_all(assignments, state), self.expand_all(words, state));
        redirects.iter().for_each(|redirect| self.redirect(redirect, state));
        assignments.iter().for_each(|word| self.assignment(word));
        self.with_input(redirects, |walker| walker.program(&words, state))
    }

    /// An assignment that holds for one command.
    pub(super) fn assignment(&mut self, word: &Word) {
        if variables::loads_project_code(&word.text) {
            self.need(Level::Build, &word.text);
            self.note(|trace| trace.is_open_ended = true);
        } else if !word.is_literal() || !variables::is_harmless(&word.text) {
            self.open_ended(Concern::Variable, word.text.split('=').next().unwrap_or_default());
        }
    }

    pub(super) fn redirect(&mut self, redirect: &Redirect, state: &State) {
        // Text is taken as it is, but a file's name is split and expanded as any word is.
        let target = &self.expand(&redirect.target, state, redirect.kind != RedirectKind::Text);
        let purpose = match redirect.kind {
            RedirectKind::Text | RedirectKind::Merge => return,
            RedirectKind::Read => Purpose::Read,
            RedirectKind::Write => Purpose::Write,
            RedirectKind::Other => {
                self.open_ended(Concern::Construct("an unusual redirect"), "");
                Purpose::Mention
            }
        };
        let is_followed = match target.unknown {
            None => target.glob.is_none(),
            Some(Unknown::Match) => target.is_single,
            Some(Unknown::LikeMatch) => target.is_single && purpose == Purpose::Read,
            Some(Unknown::Digits | Unknown::Text) => false,
        };
        if !is_followed {
            self.open_ended(Concern::Dynamic, &target.text);
        }
        if target.text != NULL_DEVICE {
            // After a `cd`, a relative target is no longer the file that a rule names.
            let has_moved = self.trace.as_ref().is_some_and(|trace| trace.changes_folder);
            self.unless_ruled(
                |walker| walker.use_path(purpose, &state.folders, &target.text, target.glob),
                |_, allowed| {
                    !has_moved && allowed.covers_redirect(purpose != Purpose::Read, &target.into())
                },
            );
            self.note(|trace| trace.redirects.push((purpose != Purpose::Read, target.into())));
        }
    }

    fn program(&mut self, words: &[Word], state: &State) -> After {
        match words {
            // To zsh, a bare redirect starts a pager.
            [] => self.open_ended(Concern::Construct("a redirect with no program"), ""),
            [cd, target] if cd.is_literal() && cd.text == "cd" && is_plain_folder(target) => {
                self.leaf(words, Carries::No);
                self.note(|trace| trace.changes_folder = true);
                let success = state.within(self.enter(&state.folders, &target.text));
                return After { success, failure: state.clone() };
            }
            _ => self.simple_command(words, |walker| walker.call(Site::new(words, &state.folders))),
        }
        After::staying(state)
    }
}

/// `cd -` goes back, and to zsh so does `cd +1`.
fn is_plain_folder(word: &Word) -> bool {
    word.is_literal() && !word.text.is_empty() && !word.text.starts_with(['-', '+'])
}
