//! Walks a command's tree, following the folders that the shell could be in and its variables.

use super::site::Folders;
use super::standing;
use super::state::{After, MAX_FOLDERS, State};
use super::trace::{Allowed, Trace};
use super::upheaval::Upheaval;
use crate::effects::Effects;
use crate::finding::Concern;
use crate::judgement::Leave;
use crate::level::Level;
use crate::path_use::{PathUse, Purpose};
use crate::paths;
use crate::settings::Settings;
use crate::survey::Survey;
use crate::syntax::{self, Budget, Node, Redirect, RedirectKind, SyntaxError};

pub(crate) fn effects(settings: &Settings, command: &str, root: &str, folder: &str) -> Effects {
    Walker::new(settings, root, false, None).run(command, folder).effects
}

/// The same with the parts that rules cover left to them, or `None` if they cover none.
pub(crate) fn ruled_effects(
    settings: &Settings,
    command: &str,
    root: &str,
    folder: &str,
    allowed: &dyn Allowed,
) -> Option<Effects> {
    let walker = Walker {
        allowed: Some(allowed),
        ..Walker::new(settings, root, false, Some(Trace::default()))
    };
    Some(walker.run(command, folder).effects).filter(|effects| effects.leave.is_some())
}

/// What a command visibly needs that its sandbox does not give.
pub(crate) fn confined_effects(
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
    pub(super) allowed: Option<&'a dyn Allowed>,
    /// How many simple commands have been walked, and how many of them stash.
    pub(super) commands: usize,
    pub(super) stashes: usize,
    pub(super) upheavals: Vec<Upheaval>,
    runs_project: bool,
    /// How many wrappers and inner shells are open.
    pub(super) depth: usize,
    /// Whether the command's input is a pipe or a here-document.
    pub(super) is_piped: bool,
    /// Not under `sh`, which may be dash.
    pub(super) expands_braces: bool,
    /// False once something has run that could change a variable, or what a name means, unseen.
    pub(super) is_settled: bool,
    /// The name of each variable that has been set so far.
    pub(super) assigned: Vec<String>,
    /// How many times a loop's body has been walked.
    pub(super) rounds: usize,
    /// Inside a pipeline or loop, where a later command can run first: the uses before it.
    pub(super) unordered_from: Option<usize>,
    pub(super) value_bytes: usize,
    pub(super) root: &'a str,
    budget: Budget,
    path_bytes: usize,
}

pub(super) const NULL_DEVICE: &str = "/dev/null";
const MAX_PATH_BYTES: usize = 1 << 20;

impl<'a> Walker<'a> {
    fn new(settings: &'a Settings, root: &'a str, is_confined: bool, trace: Option<Trace>) -> Self {
        Self {
            settings,
            effects: Effects { is_confined, ..Effects::default() },
            trace,
            allowed: None,
            commands: 0,
            stashes: 0,
            upheavals: Vec::new(),
            runs_project: false,
            depth: 0,
            is_piped: false,
            expands_braces: true,
            is_settled: true,
            assigned: Vec::new(),
            rounds: 0,
            value_bytes: 0,
            unordered_from: None,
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
        for upheaval in &self.upheavals {
            if upheaval.outdates(&self.effects.uses) {
                self.effects.object(Concern::Rearranges, &upheaval.program);
            }
        }
        if self.runs_project && self.effects.leave > Some(Leave::Rules) {
            self.effects
                .object(Concern::Construct("a build beside git or gh. Run the two apart"), "");
        }
        self
    }

    /// A script that runs in a shell of its own.
    pub(super) fn script(&mut self, script: &str, folders: &Folders) {
        match syntax::parse_within(script, self.depth, &mut self.budget) {
            Ok(tree) => drop(self.node(&tree, &State::new(folders))),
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
        self.is_settled = false;
        self.note(|trace| trace.is_open_ended = true);
    }

    pub(super) fn note(&mut self, record: impl FnOnce(&mut Trace)) {
        if let Some(trace) = &mut self.trace {
            record(trace);
        }
    }

    pub(super) fn need(&mut self, level: Level, part: &str) {
        self.runs_project |= level == Level::Build;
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
        if purpose.writes() && !is_given() {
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

    // Lists nest one level for each operator, so this frame is kept small.
    pub(super) fn node(&mut self, node: &Node, state: &State) -> After {
        match node {
            Node::Command(command) => self.command(command, state),
            Node::Sequence(nodes) => nodes.iter().fold(After::staying(state), |after, node| {
                let state = self.either(&after.success, &after.failure);
                self.node(node, &state)
            }),
            Node::And(left, right) => {
                let left = self.node(left, state);
                let right = self.node(right, &left.success);
                After { failure: self.either(&left.failure, &right.failure), ..right }
            }
            Node::Or(left, right) => {
                let left = self.node(left, state);
                let right = self.node(right, &left.failure);
                After { success: self.either(&left.success, &right.success), ..right }
            }
            _ => self.compound(node, state),
        }
    }

    fn compound(&mut self, node: &Node, state: &State) -> After {
        match node {
            Node::Not(body) => {
                let After { success, failure } = self.node(body, state);
                After { success: failure, failure: success }
            }
            Node::Subshell(body) => {
                self.node(body, state);
                After::staying(state)
            }
            // zsh runs the last command of a pipeline in the shell itself.
            Node::Pipeline(nodes) => self.unordered(|walker| walker.pipeline(nodes, state)),
            Node::Redirected(body, redirects) => {
                redirects.iter().for_each(|redirect| self.redirect(redirect, state));
                // If a redirect fails the body does not run, and an `if` succeeds with no branch.
                self.with_input(redirects, |walker| {
                    walker.any_of(std::slice::from_ref(body), state)
                })
            }
            Node::Loop { name, words, body } => {
                self.unordered(|walker| walker.for_loop(name, words, body, state))
            }
            Node::Unsupported { construct, words, body } => {
                self.open_ended(Concern::Construct(construct), "");
                for word in self.expand_all(words, state).iter() {
                    self.mention(word, &state.folders);
                }
                self.any_of(body, state)
            }
            Node::Command(_) | Node::Sequence(_) | Node::And(..) | Node::Or(..) => {
                self.node(node, state)
            }
        }
    }

    fn unordered(&mut self, walk: impl FnOnce(&mut Self) -> After) -> After {
        let outer = self.unordered_from;
        self.unordered_from = outer.or(Some(self.effects.uses.len()));
        let after = walk(self);
        self.unordered_from = outer;
        after
    }

    fn pipeline(&mut self, nodes: &[Node], state: &State) -> After {
        let (first, rest) = nodes.split_at(nodes.len().min(1));
        let first = self.any_of(first, state);
        let was_piped = std::mem::replace(&mut self.is_piped, true);
        let rest = self.any_of(rest, state);
        self.is_piped = was_piped;
        After::staying(&self.either(&first.success, &rest.success))
    }

    pub(super) fn with_input(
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

    pub(super) fn any_of(&mut self, nodes: &[Node], state: &State) -> After {
        let reached = nodes.iter().fold(state.clone(), |reached, node| {
            let after = self.node(node, state);
            let ends = self.either(&after.success, &after.failure);
            self.either(&reached, &ends)
        });
        After::staying(&reached)
    }

    pub(super) fn either(&mut self, left: &State, right: &State) -> State {
        left.or(right).unwrap_or_else(|| {
            self.unreadable(SyntaxError::TooManyParts);
            left.clone()
        })
    }
}
