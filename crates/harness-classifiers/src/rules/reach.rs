//! The paths that a requirement uses, and where they lead. Rules know no workspace root, so they
//! follow paths from `/`.

use std::path::Path;

use harness_gate::{Request, Requirement, RuleQuery};

use crate::configuration::is_unnamed_configuration;
use crate::effects::Effects;
use crate::path_use::{PathUse, Purpose};
use crate::settings::Settings;
use crate::survey::{Found, Sought, Survey, Surveyor};
use crate::workspace::{Answer, MAX_QUERIES, Query, Reach, Target, answers_anywhere};
use crate::{files, paths, shell};

/// Where one use leads.
#[derive(Default)]
pub(super) struct Reached {
    pub(super) targets: Vec<Target>,
    pub(super) found: Option<Found>,
    /// Whether it may lead somewhere else too.
    pub(super) is_lost: bool,
    /// Whether that is because of a limit.
    pub(super) is_past_limit: bool,
}

/// The part of a path that says something about it, without the folders above the project.
pub(super) struct Project {
    folders: Vec<String>,
}

/// Whether a request could write a file that configures git, an agent, an editor, a shell or a
/// toolchain, by its name or through a link.
///
/// Such a write can switch the permission checks off. The classifiers never approve one, and this
/// crate's allow rules only if they name the file. Ask this before anything else allows a request,
/// such as standing access or a rule for a whole tool.
///
/// ```
/// use harness_classifiers::{FileRequest, Settings, writes_configuration};
/// use harness_gate::RequestDraft;
///
/// let write = |path| RequestDraft::from(FileRequest::new("write", "/ws").write(path)).build();
/// assert!(writes_configuration(&Settings::default(), &write(".git/hooks/pre-commit")?));
/// assert!(!writes_configuration(&Settings::default(), &write("src/main.rs")?));
/// # Ok::<(), harness_gate::ValidationError>(())
/// ```
pub fn writes_configuration(settings: &Settings, request: &Request) -> bool {
    let folder = request.working_directory();
    let mut all = request.requirements().iter().filter_map(|each| effects(settings, each, folder));
    all.any(|effects| configures(settings, &effects.uses, folder, &[]))
}

/// `None` for a requirement that is neither a command nor a file access.
pub(super) fn effects(
    settings: &Settings,
    requirement: &Requirement,
    folder: &str,
) -> Option<Effects> {
    let mut effects = if shell::is_command(requirement) {
        shell::trace(settings, requirement.match_text(), folder).0
    } else {
        let mut effects = Effects::default();
        effects.uses.push(files::path_use(requirement, folder)?);
        effects
    };
    for used in &mut effects.uses {
        let in_home = |start: &str| {
            let rest = used.written().strip_prefix(start)?;
            (rest.is_empty() || rest.starts_with('/')).then(|| used.path.len() - rest.len())
        };
        let length = ["~", "$HOME", "${HOME}"].into_iter().find_map(in_home);
        if let Some((length, home)) = length.zip(settings.home()) {
            *used = used.respelled(length, home);
        }
    }
    Some(effects)
}

/// The same for a rule's query, which knows whether the command will be confined.
pub(super) fn queried(settings: &Settings, query: &RuleQuery<'_>) -> Option<Effects> {
    let request = query.request();
    let mut effects = effects(settings, query.requirement(), request.working_directory())?;
    if settings.confines(request) {
        effects.uses = effects.uses.into_iter().map(PathUse::confined).collect();
    }
    Some(effects)
}

/// Whether one of these uses may write configuration that none of `rules` names.
pub(super) fn configures(
    settings: &Settings,
    uses: &[PathUse],
    folder: &str,
    rules: &[&str],
) -> bool {
    let written: Vec<_> = uses.iter().filter(|used| used.may_write()).collect();
    if written.is_empty() {
        return false;
    }
    let project = Project::around(folder);
    let is_unnamed = |path: &str| is_unnamed_configuration(project.own(&paths::clean(path)), rules);
    let reached = follow(&written, |_| None, settings, &settings.surveyor);
    written.iter().zip(reached).any(|(used, reached)| {
        reached.is_lost || is_unnamed(&used.path) || reached.paths().any(|path| is_unnamed(&path))
    })
}

/// Where each use leads, and what the survey that `survey` gives for it finds there.
pub(super) fn follow(
    uses: &[&PathUse],
    survey: impl Fn(&PathUse) -> Option<Survey>,
    sought: &dyn Sought,
    surveyor: &Surveyor,
) -> Vec<Reached> {
    let query =
        |used: &&PathUse| Some(Query { reach: Reach::Path, survey: survey(used), ..used.query()? });
    let queries: Vec<_> = uses.iter().map(query).collect();
    let asked: Vec<_> = queries.iter().flatten().take(MAX_QUERIES * 4).cloned().collect();
    let answers =
        if asked.is_empty() { Vec::new() } else { answers_anywhere(&asked, sought, surveyor) };
    let mut answers = answers.into_iter();
    let reached = |query: &Option<Query>| match query.as_ref().map(|_| answers.next()) {
        None => Reached::default(),
        Some(Some(Answer::Inside { targets, found, .. })) => {
            Reached { targets, found, ..Reached::default() }
        }
        Some(answer) => {
            let is_past_limit = matches!(answer, None | Some(Answer::TooMuch));
            Reached { is_lost: true, is_past_limit, ..Reached::default() }
        }
    };
    queries.iter().map(reached).collect()
}

/// The survey of the files that a use reads, if it has one.
pub(super) fn reading(used: &PathUse) -> Option<Survey> {
    used.survey
        .as_deref()
        .filter(|it| matches!(it, Survey::Search(_) | Survey::GitRead(_)))
        .cloned()
}

/// Whether a use only looks for a program or its settings.
pub(super) fn is_incidental(used: &PathUse) -> bool {
    matches!(used.purpose, Purpose::Installed | Purpose::Project | Purpose::Repository)
        && reading(used).is_none()
}

impl Reached {
    /// Each link on the way, and each file at the end.
    pub(super) fn paths(&self) -> impl Iterator<Item = String> {
        self.targets.iter().flat_map(Target::spellings).map(|path| ["/", path].concat())
    }
}

impl Project {
    /// The repository that holds the working directory, or else that directory with its own name.
    pub(super) fn around(folder: &str) -> Self {
        let top = |folder: &str| {
            let folder = Path::new(folder);
            let repository =
                folder.ancestors().find(|it| it.is_absolute() && it.join(".git").exists());
            repository.or(folder.parent()).and_then(Path::to_str).unwrap_or("/").to_owned()
        };
        let real = paths::physical(folder).unwrap_or_default();
        Self {
            folders: [Some(folder), (real != folder).then_some(&real)]
                .into_iter()
                .flatten()
                .map(top)
                .collect(),
        }
    }

    pub(super) fn own<'a>(&self, path: &'a str) -> &'a str {
        self.folders.iter().find_map(|folder| paths::after(folder, path)).unwrap_or(path)
    }
}
