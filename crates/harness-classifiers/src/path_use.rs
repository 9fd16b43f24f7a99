//! One use of a path by a call, and the objections to it: first as text, then on disk.

use crate::configuration::is_configuration;
use crate::finding::{Concern, Finding};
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
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Purpose {
    /// Only names and metadata are read.
    List,
    Read,
    /// The names below it are read, with symbolic links followed.
    Tree,
    Write,
    /// Written, and if it is a folder so is anything below it.
    Rewrite,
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
        Self { purpose, path, written_from, glob, survey: None, is_confined: false }
    }

    /// The same use by a confined command, which needs no survey of what the sandbox hides or holds.
    pub(crate) fn confined(self) -> Self {
        let survey = self.survey.filter(|survey| matches!(**survey, Survey::GitRead(_)));
        Self { is_confined: survey.is_none(), survey, ..self }
    }

    /// Whether an objection stands. Under a sandbox only one does that says the call would fail.
    pub(crate) fn stands(&self, concern: Concern, settings: &Settings, root: &str) -> bool {
        let is_mention = self.purpose == Purpose::Mention;
        match concern {
            _ if !self.is_confined => true,
            Concern::Outside | Concern::WritesOutside
                if paths::inside(root, &self.path).is_some() =>
            {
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
        let Some(relative) = paths::inside(root, &self.path) else {
            let gravest = self.check_names(settings, &self.path, &self.path);
            return gravest.or(Some(self.outside()));
        };
        self.check_names(settings, &self.path, relative)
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
            Purpose::List | Purpose::Installed | Purpose::Project => false,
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
            Purpose::Tree => Reach::Tree,
            Purpose::Repository => Reach::Repository,
            _ => Reach::Path,
        };
        let (path, glob) = self.split_at_glob();
        let survey = self.survey.as_deref().cloned();
        Some(Query { path: path.to_owned(), glob: glob.map(str::to_owned), reach, survey })
    }

    pub(crate) fn is_too_long(&self) -> bool {
        self.path.len() > MAX_PATH_BYTES && self.query().is_some()
    }

    /// The objection that the file system's answer gives.
    pub(crate) fn check_answer(&self, settings: &Settings, answer: &Answer) -> Option<Finding> {
        let concern = match answer {
            Answer::Outside => self.outside(),
            Answer::Unknown => Concern::Unresolved,
            Answer::BareRepository => Concern::EmbeddedRepository,
            Answer::Inside { root, targets, found } => {
                let concern = targets.iter().find_map(|it| self.check_target(settings, root, it));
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
        target.holds_secret && !matches!(self.purpose, Purpose::List | Purpose::Tree)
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
            (Purpose::Installed, Kind::File) | (Purpose::List, _) => None,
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
        matches!(self.purpose, Purpose::Write | Purpose::Rewrite)
    }

    pub(crate) fn may_write(&self) -> bool {
        self.writes() || self.purpose == Purpose::Mention
    }

    fn outside(&self) -> Concern {
        if self.writes() { Concern::WritesOutside } else { Concern::Outside }
    }
}

fn has_flag(path: &str) -> bool {
    paths::names(path).any(|name| name.starts_with('-'))
}
