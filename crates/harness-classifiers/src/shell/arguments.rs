//! Turns the arguments of a call that fits its entry into uses of paths.

use std::borrow::Cow;

use super::site::Folders;
use super::walk::{NULL_DEVICE, Walker};
use super::{git, searches};
use crate::finding::Concern;
use crate::level::Level;
use crate::path_use::Purpose;
use crate::programs::{Argument, Call, Form, Place, Role, endpoint_path};
use crate::survey::{self, Search, Survey};
use crate::syntax::Word;
use crate::{paths, wildcard};

/// What the arguments of one call have in common.
#[derive(Clone, Copy)]
struct Usage<'a> {
    search: Option<&'a Search>,
    level: Level,
    folders: &'a Folders,
}

impl Walker<'_> {
    /// Gives the folders in which the program goes on.
    pub(super) fn arguments(
        &mut self,
        name: &str,
        form: &Form,
        call: &Call<'_>,
        folders: &Folders,
    ) -> Folders {
        let with = |role: Role| call.arguments.iter().filter(move |each| *each.role == role);
        let folders =
            with(Role::Directory).fold(folders.clone(), |from, to| self.enter(&from, to.text));
        let has_tree = form.has_operand(|role| *role == Role::Tree);
        let follows_links = has_tree || with(Role::Tree).next().is_some();
        let search = searches::of_call(name, call, follows_links, self.expands_braces);
        let usage = Usage { search: search.as_ref(), level: form.level, folders: &folders };
        for argument in &call.arguments {
            if argument.place != Place::Operand && !argument.word.is_single {
                self.argument(argument, None, usage);
                // A file named like the flag would take the place of an exclusion.
                let is_expanded = |(text, glob): &(Cow<'_, str>, Option<_>)| {
                    glob.is_some() && wildcard::is_glob(text)
                };
                for (text, _) in argument.word.spellings().filter(is_expanded) {
                    self.use_path(Purpose::List, &folders, &text, Some(0));
                }
                continue;
            }
            if argument.word.is_single {
                // A flag may come before the value.
                let skipped = argument.word.text.len() - argument.text.len();
                let glob = argument.word.glob.map(|at| at.saturating_sub(skipped));
                self.argument(argument, glob, usage);
                continue;
            }
            for (text, glob) in argument.word.spellings() {
                self.argument(&Argument { text: &text, ..*argument }, glob, usage);
            }
        }
        let is_given =
            |it: &Argument<'_>| it.place == Place::Operand && searches::is_searched(it.role);
        if (has_tree || (search.is_some() && form.has_operand(searches::is_searched)))
            && !call.arguments.iter().any(is_given)
            && !searches::reads_input(name, call, self.is_piped)
        {
            self.search(has_tree, ".", None, usage);
        }
        for destination in with(Role::Destination) {
            with(Role::Read).for_each(|source| self.copy(source.word, destination.text, &folders));
        }
        for suffix in with(Role::Backup) {
            for (text, glob) in with(Role::Write).flat_map(|file| file.word.spellings()) {
                self.use_path(Purpose::Write, &folders, &[&text, suffix.text].concat(), glob);
            }
        }
        folders
    }

    /// What the program obeys or prints without being given its path.
    pub(super) fn surroundings(
        &mut self,
        name: &str,
        form: &Form,
        call: &Call<'_>,
        folders: &Folders,
    ) {
        let (program, subcommand) = name.split_once(' ').unwrap_or((name, ""));
        if program == "git" && !matches!(subcommand, "" | "version") {
            self.survey_path(Purpose::Repository, folders, "", None, |_| Some(Survey::GitSettings));
            for read in git::reads(subcommand, call) {
                self.survey_here(folders, &Survey::GitRead(read));
            }
        }
        // At level `build`, the project's code runs anyway.
        if form.level < Level::Build && survey::obeys_project(program) {
            self.survey_here(folders, &Survey::Launcher(program.into()));
        }
    }

    /// If the destination is a folder, each source keeps its name in it.
    fn copy(&mut self, source: &Word, destination: &str, folders: &Folders) {
        for (text, glob) in source.spellings() {
            let name = paths::base_name(&text);
            let in_name = glob.and(name.find(['*', '?', '['])).map(|at| destination.len() + 1 + at);
            self.use_path(Purpose::Write, folders, &[destination, "/", name].concat(), in_name);
            // Only the files that the glob matches know the names that they bring.
            if in_name.is_some() {
                self.use_path(Purpose::Mention, folders, &text, glob);
            }
        }
    }

    /// A path below which files are read, or with `is_tree` at least listed through links.
    fn search(&mut self, is_tree: bool, text: &str, glob: Option<usize>, usage: Usage<'_>) {
        if is_tree && usage.search.is_none_or(|search| !search.follows_links) {
            self.use_path(Purpose::Tree, usage.folders, text, glob);
        }
        if let Some(search) = usage.search {
            let written = glob.is_none().then_some(text);
            self.survey_path(Purpose::Read, usage.folders, text, glob, |folder| {
                Some(Survey::Search(search.clone().of_operand(written, folder)))
            });
        }
    }

    fn argument(&mut self, argument: &Argument<'_>, glob: Option<usize>, usage: Usage<'_>) {
        let (&Argument { role, text, place, .. }, folders) = (argument, usage.folders);
        let purpose = match role {
            Role::Read | Role::Tree if text == NULL_DEVICE => return,
            Role::Write if text == NULL_DEVICE && place != Place::Operand => return,
            Role::List => Purpose::List,
            Role::Remove => Purpose::Remove,
            // The API gives a repository's files by their paths.
            Role::Endpoint => return self.pattern(endpoint_path(text), folders),
            Role::Anything if glob.is_some() && argument.word.multiplies() => Purpose::List,
            Role::Read if place == Place::Operand && usage.search.is_some() => {
                return self.search(false, text, glob, usage);
            }
            Role::Read | Role::Local => Purpose::Read,
            Role::Tree => return self.search(true, text, glob, usage),
            // A formatter or linter goes through a folder.
            Role::Write if usage.level == Level::Build => Purpose::Rewrite,
            Role::Write | Role::Destination | Role::SedOrFile => Purpose::Write,
            Role::Rewrite => {
                self.search(true, text, glob, usage);
                Purpose::Rewrite
            }
            Role::Text if place == Place::LateFlag => Purpose::Pattern,
            Role::Pattern => return self.pattern(text, folders),
            Role::Revision if is_exclusion(text) => return,
            Role::Revision => {
                // The file of `revision:file`, or of `first,last:file`.
                for (colon, _) in text.match_indices(':') {
                    let file = text.split_at(colon + 1).1;
                    // The copy in the working tree shows whether such a file holds a secret.
                    let is_opened = self.settings.protected.depends_on_content(file);
                    let purpose = if is_opened { Purpose::Read } else { Purpose::Pattern };
                    self.use_path(purpose, folders, file, None);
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
