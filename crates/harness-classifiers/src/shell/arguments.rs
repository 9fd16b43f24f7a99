//! Turns the arguments of a call that fits its entry into uses of paths.

use super::walk::{Folders, NULL_DEVICE, Walker};
use crate::finding::Concern;
use crate::path_use::Purpose;
use crate::programs::{Argument, Call, Form, Place, Role};
use crate::{paths, wildcard};

impl Walker<'_> {
    /// Gives the folders in which the program goes on.
    pub(super) fn arguments(&mut self, form: &Form, call: &Call<'_>, folders: &Folders) -> Folders {
        let with = |role: Role| call.arguments.iter().filter(move |each| *each.role == role);
        let folders =
            with(Role::Directory).fold(folders.clone(), |from, to| self.enter(&from, to.text));
        for argument in &call.arguments {
            if argument.place != Place::Operand {
                self.argument(argument, None, &folders);
                continue;
            }
            for (text, glob) in argument.word.spellings() {
                self.argument(&Argument { text: &text, ..*argument }, glob, &folders);
            }
        }
        if form.has_operand(|role| *role == Role::Tree) && with(Role::Tree).next().is_none() {
            self.use_path(Purpose::Tree, &folders, ".", None);
        }
        // If the destination is a folder, each source keeps its name in it.
        for destination in with(Role::Destination) {
            for source in with(Role::Read) {
                let copy = [destination.text, "/", paths::base_name(source.text)].concat();
                self.use_path(Purpose::Write, &folders, &copy, None);
            }
        }
        folders
    }

    fn argument(&mut self, argument: &Argument<'_>, glob: Option<usize>, folders: &Folders) {
        let Argument { role, text, place, .. } = *argument;
        let purpose = match role {
            Role::Read | Role::Tree if text == NULL_DEVICE => return,
            Role::Write if text == NULL_DEVICE && place != Place::Operand => return,
            Role::List => Purpose::List,
            Role::Anything if glob.is_some() => Purpose::List,
            Role::Read | Role::Local => Purpose::Read,
            Role::Tree => Purpose::Tree,
            Role::Write | Role::Destination => Purpose::Write,
            Role::Rewrite => {
                self.use_path(Purpose::Tree, folders, text, glob);
                Purpose::Write
            }
            Role::Text if place == Place::LateFlag => Purpose::Pattern,
            Role::Pattern => return self.pattern(text, folders),
            Role::Revision if is_exclusion(text) => return,
            Role::Revision => {
                // The file of `revision:file`, or of `first,last:file`.
                for (colon, _) in text.match_indices(':') {
                    self.use_path(Purpose::Pattern, folders, text.split_at(colon + 1).1, None);
                }
                // git drops the backslashes of a pathspec.
                if text.contains('\\') {
                    self.use_path(Purpose::Pattern, folders, &text.replace('\\', ""), None);
                }
                Purpose::Read
            }
            _ => return,
        };
        self.use_path(purpose, folders, text, glob);
    }

    /// A glob that selects among the files below the program's operands.
    fn pattern(&mut self, glob: &str, folders: &Folders) {
        match wildcard::alternatives(&glob.replace('\\', "")) {
            _ if glob.starts_with('!') => {}
            Some(globs) => globs.iter().for_each(|glob| {
                self.use_path(Purpose::Pattern, folders, glob.trim_start_matches('/'), None);
            }),
            None => self.effects.object(Concern::Unresolved, glob),
        }
    }
}

fn is_exclusion(pathspec: &str) -> bool {
    (pathspec.starts_with(":!") || pathspec.starts_with(":^")) && !paths::climbs(pathspec)
}
