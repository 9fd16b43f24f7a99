//! Walks a command's tree, following the folders that the shell could be in.

use std::rc::Rc;

use super::site::{Folders, Site};
use super::trace::{Carries, Trace};
use super::{standing, variables};
use crate::effects::Effects;
use crate::finding::Concern;
use crate::level::Level;
use crate::path_use::{PathUse, Purpose};
use crate::paths;
use crate::settings::Settings;
use crate::survey::Survey;
use crate::syntax::{self, Budget, Command, Node, Redirect, RedirectKind, SyntaxError, Word};

pub(crate) fn effects(settings: &Settings, command: &str, root: &str, folder: &str) -> Effects {
    Walker::new(settings, root, false, None).run(command, folder).effects
}

/// What a command visibly needs that its sandbox does not give.
pub(super) fn confined_effects(
    settings: &Settings,
    command: &str,
    root: &str,
    folder: &str,
) -> Effects {
    let mut effects = Walker::new(settings, root, true, None).run(command, folder).effects;
    let count = effects.findings.len();
    effects.findings.retain(standing::stands);
    // What could not be read may do all that the sandbox lets it.
    if effects.findings.len() < count {
        effects.need(settings.level_for(true), Level::Build, "");
    }
    effects
}

/// Rules know no workspace root, so the working directory stands in for it.
pub(crate) fn trace(settings: &Settings, command: &str, folder: &str) -> (Effects, Trace) {
    let walker = Walker::new(settings, folder, false, Some(Trace::default())).run(command, folder);
    (walker.effects, walker.trace.unwrap_or_default())
}

pub(super) struct Walker<'a> {
    pub(super) settings: &'a Settings,
    pub(super) effects: Effects,
    pub(super) trace: Option<Trace>,
    /// How many wrappers and inner shells are open.
    pub(super) depth: usize,
    /// Whether the command's input is a pipe or a here-document.
    pub(super) is_piped: bool,
    /// Not under `sh`, which may be dash.
    pub(super) expands_braces: bool,
    root: &'a str,
    budget: Budget,
    path_bytes: usize,
}

/// Where the shell could be after a command. A `cd` can fail, and the list may still go on.
struct After {
    success: Folders,
    failure: Folders,
}

pub(super) const NULL_DEVICE: &str = "/dev/null";
const MAX_FOLDERS: usize = 16;
const MAX_PATH_BYTES: usize = 1 << 20;

impl<'a> Walker<'a> {
    fn new(settings: &'a Settings, root: &'a str, is_confined: bool, trace: Option<Trace>) -> Self {
        let mut effects = Effects::default();
        effects.is_confined = is_confined;
        Self {
            settings,
            effects,
            trace,
            depth: 0,
            is_piped: false,
            expands_braces: true,
            root,
            budget: Budget::default(),
            path_bytes: 0,
        }
    }

    fn run(mut self, command: &str, folder: &str) -> Self {
        if !folder.starts_with('/') {
            self.open_ended(Concern::Outside, folder);
        } else if folder != self.root {
            self.use_path(Purpose::Enter, &["/".to_owned()], folder, None);
        }
        // A terminal between the host and the shell would act on it, and a person may not see it.
        if command.bytes().any(|byte| byte.is_ascii_control() && !matches!(byte, b'\n' | b'\t')) {
            self.open_ended(Concern::Construct(standing::CONTROL_CHARACTER), "");
        }
        self.script(command, &Folders::from([paths::clean(folder)]));
        self
    }

    /// A script that runs in a shell of its own.
    pub(super) fn script(&mut self, script: &str, folders: &Folders) {
        match syntax::parse_within(script, self.depth, &mut self.budget) {
            Ok(tree) => drop(self.node(&tree, folders)),
            Err(error) => self.unreadable(error),
        }
    }

    pub(super) fn unreadable(&mut self, error: SyntaxError) {
        self.open_ended(Concern::Syntax(error), "");
        self.note(|trace| trace.hides_commands = true);
    }

    /// An objection that no allow rule can meet.
    pub(super) fn open_ended(&mut self, concern: Concern, part: &str) {
        self.effects.object(concern, part);
        self.note(|trace| trace.is_open_ended = true);
    }

    pub(super) fn note(&mut self, record: impl FnOnce(&mut Trace)) {
        if let Some(trace) = &mut self.trace {
            record(trace);
        }
    }

    pub(super) fn need(&mut self, level: Level, part: &str) {
        self.effects.need(level, self.settings.level_for(self.effects.is_confined), part);
    }

    pub(super) fn use_path(
        &mut self,
        purpose: Purpose,
        folders: &[String],
        text: &str,
        glob: Option<usize>,
    ) {
        self.survey_path(purpose, folders, text, glob, |_| None);
    }

    /// Something that the command comes to from the folder in which it runs.
    pub(super) fn survey_here(&mut self, folders: &[String], survey: &Survey) {
        self.survey_path(Purpose::Project, folders, "", None, |_| Some(survey.clone()));
    }

    /// `survey` is given the folder in which the command runs.
    pub(super) fn survey_path(
        &mut self,
        purpose: Purpose,
        folders: &[String],
        text: &str,
        glob: Option<usize>,
        survey: impl Fn(&str) -> Option<Survey>,
    ) {
        let is_confined = self.effects.is_confined;
        let is_given = || is_confined && self.settings.sandbox_gives(text, true, self.root);
        if matches!(purpose, Purpose::Write | Purpose::Rewrite) && !is_given() {
            self.need(Level::Edit, text);
        }
        for folder in folders.iter().take(if text.starts_with('/') { 1 } else { MAX_FOLDERS }) {
            self.path_bytes += folder.len() + text.len();
            if self.path_bytes > MAX_PATH_BYTES {
                return self.unreadable(SyntaxError::TooManyParts);
            }
            let used = PathUse::new(purpose, folder, text, glob);
            let used = survey(folder).into_iter().fold(used, PathUse::surveyed);
            self.effects.uses.push(if is_confined { used.confined() } else { used });
        }
    }

    pub(super) fn enter(&mut self, folders: &Folders, text: &str) -> Folders {
        self.use_path(Purpose::Enter, folders, text, None);
        if self.path_bytes > MAX_PATH_BYTES {
            return folders.clone();
        }
        folders.iter().map(|folder| paths::clean(&paths::join(folder, text))).collect()
    }

    pub(super) fn assignment(&mut self, word: &Word) {
        if variables::loads_project_code(&word.text) {
            self.need(Level::Build, &word.text);
            self.note(|trace| trace.is_open_ended = true);
        } else if !word.is_literal() || !variables::is_harmless(&word.text) {
            self.sets_variable(word);
        }
    }

    fn sets_variable(&mut self, word: &Word) {
        self.open_ended(Concern::Variable, word.text.split('=').next().unwrap_or_default());
    }

    // Lists nest one level for each operator, so this frame is kept small.
    fn node(&mut self, node: &Node, folders: &Folders) -> After {
        match node {
            Node::Command(command) => {
                self.with_input(&command.redirects, |walker| walker.command(command, folders))
            }
            Node::Sequence(nodes) => nodes.iter().fold(After::staying(folders), |after, node| {
                let folders = self.union(&after.success, &after.failure);
                self.node(node, &folders)
            }),
            Node::And(left, right) => {
                let left = self.node(left, folders);
                let right = self.node(right, &left.success);
                After { failure: self.union(&left.failure, &right.failure), ..right }
            }
            Node::Or(left, right) => {
                let left = self.node(left, folders);
                let right = self.node(right, &left.failure);
                After { success: self.union(&left.success, &right.success), ..right }
            }
            Node::Not(body) => {
                let After { success, failure } = self.node(body, folders);
                After { success: failure, failure: success }
            }
            Node::Subshell(body) => {
                self.node(body, folders);
                After::staying(folders)
            }
            // zsh runs the last command of a pipeline in the shell itself.
            Node::Pipeline(nodes) => self.pipeline(nodes, folders),
            Node::Redirected(body, redirects) => {
                redirects.iter().for_each(|redirect| self.redirect(redirect, folders));
                // If a redirect fails the body does not run, and an `if` succeeds with no branch.
                self.with_input(redirects, |walker| {
                    walker.any_of(std::slice::from_ref(body), folders)
                })
            }
            Node::Unsupported { construct, words, body } => {
                self.open_ended(Concern::Construct(construct), "");
                for word in words {
                    self.expansions(word, folders);
                    self.mention(word, folders);
                }
                self.any_of(body, folders)
            }
        }
    }

    fn pipeline(&mut self, nodes: &[Node], folders: &Folders) -> After {
        let (first, rest) = nodes.split_at(nodes.len().min(1));
        let first = self.any_of(first, folders);
        let was_piped = std::mem::replace(&mut self.is_piped, true);
        let rest = self.any_of(rest, folders);
        self.is_piped = was_piped;
        After::staying(&self.union(&first.success, &rest.success))
    }

    fn with_input(
        &mut self,
        redirects: &[Redirect],
        walk: impl FnOnce(&mut Self) -> After,
    ) -> After {
        let has = |kind| redirects.iter().any(|redirect| redirect.kind == kind);
        // A file may be `/dev/null` or a folder, neither of which a search takes for input.
        let is_piped = (self.is_piped || has(RedirectKind::Text)) && !has(RedirectKind::Read);
        let was_piped = std::mem::replace(&mut self.is_piped, is_piped);
        let after = walk(self);
        self.is_piped = was_piped;
        after
    }

    fn any_of(&mut self, nodes: &[Node], folders: &Folders) -> After {
        let reached = nodes.iter().fold(folders.clone(), |reached, node| {
            let after = self.node(node, folders);
            let ends = self.union(&after.success, &after.failure);
            self.union(&reached, &ends)
        });
        After::staying(&reached)
    }

    fn command(&mut self, command: &Command, folders: &Folders) -> After {
        let Command { assignments, words, redirects } = command;
        assignments.iter().chain(words).for_each(|word| self.expansions(word, folders));
        redirects.iter().for_each(|redirect| self.redirect(redirect, folders));
        assignments.iter().for_each(|word| self.assignment(word));
        match words.as_slice() {
            // The variable would outlast the command. To zsh, a bare redirect starts a pager.
            [] => match assignments.first() {
                Some(word) => self.sets_variable(word),
                None => self.open_ended(Concern::Construct("a redirect with no program"), ""),
            },
            [cd, target] if cd.text == "cd" && is_plain_folder(target) => {
                self.leaf(words, Carries::No);
                self.note(|trace| trace.changes_folder = true);
                return After {
                    success: self.enter(folders, &target.text),
                    failure: folders.clone(),
                };
            }
            _ => self.call(Site::new(words, folders)),
        }
        After::staying(folders)
    }

    fn expansions(&mut self, word: &Word, folders: &Folders) {
        if word.dynamic {
            self.open_ended(Concern::Dynamic, &word.text);
            if self.effects.is_confined {
                self.secret_variables(word);
            }
        }
        word.substitutions.iter().for_each(|script| drop(self.node(script, folders)));
    }

    fn redirect(&mut self, redirect: &Redirect, folders: &Folders) {
        let target = &redirect.target;
        self.expansions(target, folders);
        let purpose = match redirect.kind {
            RedirectKind::Text | RedirectKind::Merge => return,
            RedirectKind::Read => Purpose::Read,
            RedirectKind::Write => Purpose::Write,
            RedirectKind::Other => {
                self.open_ended(Concern::Construct("an unusual redirect"), "");
                Purpose::Mention
            }
        };
        if target.glob.is_some() {
            self.open_ended(Concern::Dynamic, &target.text);
        }
        if target.text != NULL_DEVICE {
            self.use_path(purpose, folders, &target.text, target.glob);
            self.note(|trace| trace.redirects.push((purpose != Purpose::Read, target.into())));
        }
    }

    fn union(&mut self, left: &Folders, right: &Folders) -> Folders {
        let added = right.iter().filter(|folder| !left.contains(folder));
        if Rc::ptr_eq(left, right) || added.clone().next().is_none() {
            return left.clone();
        }
        if left.len() + added.clone().count() > MAX_FOLDERS {
            self.unreadable(SyntaxError::TooManyParts);
            return left.clone();
        }
        left.iter().chain(added).cloned().collect()
    }
}

impl After {
    fn staying(folders: &Folders) -> Self {
        Self { success: folders.clone(), failure: folders.clone() }
    }
}

/// `cd -` goes back, and to zsh so does `cd +1`.
fn is_plain_folder(word: &Word) -> bool {
    word.is_literal() && !word.text.is_empty() && !word.text.starts_with(['-', '+'])
}
