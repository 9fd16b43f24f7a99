//! One use of a path by a call, and the objections to it: first as text, then on disk.

use crate::configuration::is_configuration;
use crate::finding::{Concern, Finding};
use crate::roots::{Base, Roots};
use crate::sandboxed::looks_like_a_path;
use crate::settings::Settings;
use crate::survey::{Found, Survey};
use crate::workspace::{Answer, Kind, Query, Reach, Target};
use crate::{paths, wildcard};

#[derive(Clone, Debug, Eq, PartialEq)]
pub(crate) struct PathUse {
    pub(crate) purpose: Purpose,
    /// Absolute, with any `..` as it was written.
    pub(crate) path: String,
    /// Where in `path` the argument starts.
    written_from: usize,
    /// Where in `path` the first wildcard that the shell expands is.
    glob: Option<usize>,
    /// What the call comes to from there.
    pub(crate) survey: Option<Box<Survey>>,
    /// Whether a sandbox holds it. That cannot hide what is in git's objects.
    pub(crate) is_confined: bool,
    /// Whether it belongs to a part of the line that an allow rule covers.
    pub(crate) is_ruled: bool,
    /// Whether a build tool is given it, and so may run it.
    pub(crate) may_run: bool,
    /// Set if it lies in another folder than the workspace's root.
    base: Option<Base>,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Purpose {
    /// Only names and metadata are read.
    List,
    /// A glob whose matches the shell goes on to split into words.
    Split,
    Read,
    /// The names below it are read, with symbolic links followed.
    Tree,
    Write,
    /// Written, and if it is a folder so is anything below it.
    Rewrite,
    /// Deleted, with all that is below it.
    Remove,
    /// It becomes the working directory.
    Enter,
    /// Only what its survey finds from here is used.
    Project,
    /// git looks for its repository from here.
    Repository,
    /// A program that must be there.
    Installed,
    /// A glob or name that the program itself looks up. Only its text is checked.
    Pattern,
    /// An argument of a call that is not understood, which may be read or written.
    Mention,
}

/// Longer than any path that is met in practice, and short enough to be an observation's target.
const MAX_PATH_BYTES: usize = 1024;
/// What that leaves of the target for a survey, as JSON.
const MAX_SURVEY_BYTES: usize = 2800;

impl PathUse {
    pub(crate) fn new(purpose: Purpose, folder: &str, text: &str, glob: Option<usize>) -> Self {
        let path = paths::join(folder, text);
        let written_from = path.len() - text.len();
        let glob = glob.map(|at| written_from + at);
        Self {
            purpose,
            path,
            written_from,
            glob,
            survey: None,
            is_confined: false,
            is_ruled: false,
            may_run: false,
            base: None,
        }
    }

    /// Notes which other root it lies in, if any.
    pub(crate) fn rebase(&mut self, roots: &Roots) {
        use Purpose::{List, Read, Remove, Rewrite, Split, Tree, Write};
        let suits_scratch = |base: &Base| {
            let is_top = paths::names(self.path.split_at(base.length).1).next().is_none();
            let is_plain =
                matches!(self.purpose, List | Read | Remove | Rewrite | Split | Tree | Write);
            // A sandbox gives the temporary folder on its own terms.
            let is_apart = self.is_confined || self.is_ruled || self.may_run;
            is_plain && !is_apart && !(is_top && self.reaches_below())
        };
        let base = roots.base(&self.path, self.glob.unwrap_or(self.path.len()));
        self.base = base.filter(|base| !base.is_scratch || suits_scratch(base));
    }

    pub(crate) fn is_scratch(&self) -> bool {
        self.base.as_ref().is_some_and(|base| base.is_scratch)
    }

    pub(crate) fn only_lists(&self) -> bool {
        matches!(self.purpose, Purpose::List | Purpose::Split)
    }

    fn reaches_below(&self) -> bool {
        self.survey.is_some()
            || matches!(self.purpose, Purpose::Remove | Purpose::Rewrite | Purpose::Tree)
    }

    /// The start of the path that names its root, if that is not the workspace's.
    fn start(&self) -> Option<&str> {
        self.path.get(..self.base.as_ref()?.length)
    }

    /// The same use by a confined command, which needs no survey of what the sandbox hides or holds.
    pub(crate) fn confined(self) -> Self {
        let survey = self.survey.filter(|survey| matches!(**survey, Survey::GitRead(_)));
        Self { is_confined: survey.is_none(), survey, ..self }
    }

    /// Whether an objection stands. Under a sandbox only one does that says the call would fail.
    pub(crate) fn stands(&self, concern: Concern, settings: &Settings, root: &str) -> bool {
        let is_mention = self.purpose == Purpose::Mention;
        let is_inside = || self.base.is_some() || paths::inside(root, &self.path).is_some();
        match concern {
            // A rule answers for where its command goes, but not for these, as with the rule alone.
            Concern::ReadsProtected
            | Concern::SearchesProtected
            | Concern::GuardedPath
            | Concern::TooLarge
            | Concern::TooManyPaths
            | Concern::Unresolved
                if self.is_ruled =>
            {
                true
            }
            _ if self.is_ruled => concern == Concern::WritesConfiguration,
            _ if !self.is_confined => true,
            Concern::Deletes => is_inside() || !settings.sandbox_gives(&self.path, true, root),
            Concern::Outside | Concern::WritesOutside if is_inside() => {
                !is_mention || self.is_in_home()
            }
            Concern::Outside | Concern::WritesOutside => {
                !settings.sandbox_gives(&self.path, self.writes(), root)
                    && (!is_mention || looks_like_a_path(self.written()))
            }
            Concern::WritesConfiguration => !is_mention,
            Concern::NotInstalled => !settings.programs.knows(paths::base_name(&self.path)),
            Concern::ReadsProtected | Concern::GuardedPath => true,
            _ => false,
        }
    }

    /// The shell would expand its start to the home folder.
    fn is_in_home(&self) -> bool {
        matches!(self.written().split('/').next(), Some("~" | "$HOME" | "${HOME}"))
    }

    pub(crate) fn surveyed(self, survey: Survey) -> Self {
        let fits = serde_json::to_vec(&survey).is_ok_and(|json| json.len() <= MAX_SURVEY_BYTES);
        Self { survey: Some(Box::new(if fits { survey } else { survey.widened() })), ..self }
    }

    /// The argument as it was written.
    pub(crate) fn written(&self) -> &str {
        self.path.get(self.written_from..).unwrap_or_default()
    }

    pub(crate) fn is_glob(&self) -> bool {
        self.glob.is_some()
    }

    /// The same use, with `start` in place of the first `length` bytes of its path.
    pub(crate) fn respelled(&self, length: usize, start: &str) -> Self {
        let path = [start, self.path.get(length..).unwrap_or_default()].concat();
        let moved = |at: usize| (at + start.len()).saturating_sub(length);
        let written_from = if self.written_from >= length { moved(self.written_from) } else { 0 };
        Self { path, written_from, glob: self.glob.map(moved), ..self.clone() }
    }

    pub(crate) fn finding(&self, concern: Concern) -> Finding {
        let written = Some(self.written()).filter(|text| !text.is_empty());
        Finding::new(concern, written.unwrap_or(&self.path))
    }

    /// The objection that the text alone gives.
    pub(crate) fn check_text(&self, settings: &Settings, root: &str) -> Option<Concern> {
        let deletes =
            (self.purpose == Purpose::Remove && !self.is_scratch()).then_some(Concern::Deletes);
        let Some(relative) = paths::inside(self.start().unwrap_or(root), &self.path) else {
            let gravest = self.check_names(settings, &self.path, &self.path);
            let configures = || self.check_write(&self.path).filter(|_| self.is_ruled);
            return gravest.or_else(configures).or(deletes).or(Some(self.outside()));
        };
        self.check_names(settings, &self.path, relative)
            .or(deletes)
            .or_else(|| self.check_write(relative))
            .or_else(|| {
                (self.may_climb() || self.is_confined && self.is_in_home()).then(|| self.outside())
            })
    }

    /// Whether a protected or guarded file is reached, given the path in full and the part of it
    /// that the workspace's own location does not explain.
    pub(crate) fn check_names(
        &self,
        settings: &Settings,
        full: &str,
        own: &str,
    ) -> Option<Concern> {
        let protected = &settings.protected;
        let is_protected = |path: &str| match self.purpose {
            Purpose::List | Purpose::Split | Purpose::Installed | Purpose::Project => false,
            _ if settings.protects_path(full) => true,
            _ if wildcard::is_glob(path) => protected.is_aimed_at_by(path),
            _ => protected.contains(path),
        };
        let is_guarded = || {
            if self.is_confined { settings.is_guarded(full) } else { settings.guards_path(full) }
        };
        if self.may_write() && is_guarded() {
            Some(Concern::GuardedPath)
        } else if is_protected(own) || (paths::climbs(own) && is_protected(&paths::clean(own))) {
            Some(Concern::ReadsProtected)
        } else {
            None
        }
    }

    /// What to ask the file system, if anything.
    pub(crate) fn query(&self) -> Option<Query> {
        let reach = match self.purpose {
            Purpose::Pattern => return None,
            // Prose, such as the text of a message, is too long to be a name.
            Purpose::Mention if self.path.len() > MAX_PATH_BYTES => return None,
            _ if self.is_scratch() && self.reaches_below() => Reach::Contents,
            Purpose::Tree => Reach::Tree,
            Purpose::Repository => Reach::Repository,
            _ => Reach::Path,
        };
        let (path, glob) = self.split_at_glob();
        let survey = self.survey.as_deref().cloned();
        let [glob, root] = [glob, self.start()].map(|text| text.map(str::to_owned));
        Some(Query { path: path.to_owned(), glob, root, reach, survey })
    }

    pub(crate) fn is_too_long(&self) -> bool {
        self.path.len() > MAX_PATH_BYTES && self.query().is_some()
    }

    /// The objection that the file system's answer gives.
    pub(crate) fn check_answer(&self, settings: &Settings, answer: &Answer) -> Option<Finding> {
        let concern = match answer {
            // The rule covers a path outside, but a link must not bring it to settings there unseen.
            Answer::Outside if self.is_ruled && self.may_write() => Concern::Unresolved,
            Answer::Outside => self.outside(),
            Answer::Inside { root, .. }
                if self.base.as_ref().is_some_and(|it| it.real != *root) =>
            {
                Concern::Unresolved
            }
            Answer::Unknown => Concern::Unresolved,
            Answer::TooMuch => Concern::TooManyPaths,
            Answer::BareRepository => Concern::EmbeddedRepository,
            Answer::Inside { root, targets, found } => {
                // One that a rule answers must not hide one that stands.
                let mut concerns =
                    targets.iter().filter_map(|it| self.check_target(settings, root, it));
                let concern =
                    concerns.find(|it| !self.is_ruled || self.stands(*it, settings, root));
                let finding = concern.map(|concern| self.finding(concern));
                return finding.or_else(|| found.as_ref().map(|found| self.explain(found)));
            }
        };
        Some(self.finding(concern))
    }

    fn explain(&self, found: &Found) -> Finding {
        match found {
            Found::TooMuch => self.finding(Concern::TooLarge),
            Found::GitSetting(key) => Finding::new(Concern::GitSetting, key),
            Found::Launcher(file) => Finding::new(Concern::Launcher, file),
            Found::OtherRepository => self.finding(Concern::OtherRepository),
            Found::UnknownRemote(name) => Finding::new(Concern::UnknownRemote, name),
            Found::Hook(name) => Finding::new(Concern::Hook, name),
            Found::Taken(file) => Finding::new(Concern::TakesProtected, file),
            Found::Files(files) => {
                let exclusions = self.survey.as_ref().map(|survey| survey.exclusions(files));
                let advice = match exclusions.as_deref().unwrap_or_default() {
                    "" => "Name narrower paths to leave it out.".to_owned(),
                    exclusions => format!("Add `{exclusions}` to leave it out."),
                };
                let first = files.first().map_or("", String::as_str);
                Finding::new(Concern::SearchesProtected, first).advising(advice)
            }
        }
    }

    /// Whether the target is a settings file with a secret in it, which this use opens.
    pub(crate) fn opens_secret(&self, target: &Target) -> bool {
        target.holds_secret && !self.only_lists() && self.purpose != Purpose::Tree
    }

    fn check_target(&self, settings: &Settings, root: &str, target: &Target) -> Option<Concern> {
        let starts_with_glob = self.glob == Some(self.written_from);
        let by_name = target.spellings().find_map(|path| {
            self.check_names(settings, &[root, "/", path].concat(), path)
                .or_else(|| self.check_write(path))
                .or_else(|| (starts_with_glob && has_flag(path)).then_some(Concern::LooksLikeFlag))
        });
        by_name.or(match (self.purpose, target.kind) {
            _ if self.opens_secret(target) => Some(Concern::ReadsProtected),
            (Purpose::Split, _) if !target.spellings().all(stays_whole) => Some(Concern::Dynamic),
            (Purpose::Installed, Kind::File) | (Purpose::List | Purpose::Split, _) => None,
            // Anyone can write there, and a hard link can be another name for a secret.
            _ if self.is_scratch()
                && (target.is_foreign || target.hard_linked || !target.links.is_empty()) =>
            {
                Some(Concern::NotScratch)
            }
            (Purpose::Installed, _) => Some(Concern::NotInstalled),
            (_, Kind::Special) => Some(Concern::SpecialFile),
            (_, Kind::File) if self.writes() && target.hard_linked => Some(Concern::HardLinked),
            // After a link, the shell's `..` and the kernel's lead to different folders.
            (Purpose::Enter, _) if paths::climbs(&self.path) && !target.links.is_empty() => {
                Some(Concern::Unresolved)
            }
            _ => None,
        })
    }

    fn check_write(&self, relative: &str) -> Option<Concern> {
        let configures = || is_configuration(relative) || is_configuration(&paths::clean(relative));
        if self.may_write() && configures() {
            return Some(Concern::WritesConfiguration);
        }
        // A glob later in the same command would expand to it.
        (self.writes() && has_flag(relative)).then_some(Concern::LooksLikeFlag)
    }

    /// Before bash 5.2, `.*` matches `..`.
    fn may_climb(&self) -> bool {
        let is_parent = |name: &str| name.starts_with('.') && wildcard::glob_matches(name, "..");
        let widened_parent = |name: &str| name.contains('[') && is_parent(&wildcard::widen(name));
        let mut names = paths::names(self.split_at_glob().1.unwrap_or_default());
        names.any(|name| is_parent(name) || widened_parent(name))
    }

    fn split_at_glob(&self) -> (&str, Option<&str>) {
        let slash = self.glob.and_then(|at| self.path.get(..at)?.rfind('/'));
        let halves = slash.and_then(|slash| self.path.split_at_checked(slash + 1));
        halves.map_or((&self.path, None), |(path, glob)| (path, Some(glob)))
    }

    pub(crate) fn writes(&self) -> bool {
        self.purpose.writes()
    }

    pub(crate) fn may_write(&self) -> bool {
        self.writes() || self.purpose == Purpose::Mention
    }

    fn outside(&self) -> Concern {
        if self.writes() { Concern::WritesOutside } else { Concern::Outside }
    }
}

impl Purpose {
    pub(crate) fn writes(self) -> bool {
        matches!(self, Self::Write | Self::Rewrite | Self::Remove)
    }
}

/// Whether the shell leaves a path as one word, where it is not quoted.
pub(crate) fn stays_whole(path: &str) -> bool {
    path.is_empty() || wildcard::is_one_word(path)
}

fn has_flag(path: &str) -> bool {
    paths::names(path).any(|name| name.starts_with('-'))
}
