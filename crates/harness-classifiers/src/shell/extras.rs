//! The calls of git and gh that an extra covers.

use super::site::Folders;
use super::walk::Walker;
use crate::extra::Extra;
use crate::level::Level;
use crate::programs::{Call, Place};
use crate::survey::{Does, GitChange, Survey, Takes};

impl Walker<'_> {
    /// Rules must read a command in one way whatever is on, and git's state is beyond a sandbox.
    pub(super) fn applies(&self, extra: Option<Extra>) -> bool {
        extra.is_none_or(|extra| {
            let is_scratch = extra == Extra::Scratch && self.settings.level > Level::Read;
            let fits = is_scratch || !self.effects.is_confined;
            self.settings.has(extra) && self.trace.is_none() && fits
        })
    }

    /// Whether a program or subcommand has an entry that applies, or begins the name of one.
    pub(super) fn knows(&self, name: &str) -> bool {
        self.settings.programs.knows_with(name, |extra| self.applies(extra))
    }

    pub(super) fn change(&mut self, name: &str, call: &Call<'_>, folders: &Folders) {
        let operands = call.arguments.iter().filter(|argument| argument.place == Place::Operand);
        let has_globs = operands.clone().any(|operand| operand.word.glob.is_some());
        let mut operands: Vec<_> = operands.map(|operand| operand.text.to_owned()).collect();
        let (does, takes) = match name {
            "git add" if call.has("-u --update") => (Does::Add, Takes::Changed),
            "git add" => (Does::Add, Takes::Untracked),
            "git commit" if operands.is_empty() && !call.has("-a --all") => {
                (Does::Commit, Takes::Staged)
            }
            "git commit" => (Does::Commit, Takes::Changed),
            "git stash" | "git stash push" if call.has("-u --include-untracked") => {
                (Does::Stash, Takes::Untracked)
            }
            "git stash" | "git stash push" => (Does::Stash, Takes::Changed),
            "git fetch" => (Does::Fetch, Takes::Nothing),
            _ if name.starts_with("git ") => (Does::Branch, Takes::Nothing),
            _ => (Does::LookUp, Takes::Nothing),
        };
        self.stashes += usize::from(does == Does::Stash);
        // git reads a glob in its own way, and the shell may expand one to a folder.
        operands.truncate(match does {
            Does::Fetch => 1,
            _ if takes == Takes::Nothing || has_globs => 0,
            _ => usize::MAX,
        });
        // The agent may have written what a hook runs. Level `build` accepts that, and a sandbox does not.
        let may_run_hooks = does != Does::Fetch && self.settings.sandboxed.is_none();
        let change = GitChange { root: self.root.to_owned(), does, takes, operands, may_run_hooks };
        self.survey_here(folders, &Survey::GitChange(change));
    }
}
