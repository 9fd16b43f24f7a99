//! Requests and a classifier for tools that read, search and write files.

use std::sync::Arc;

use harness_gate::{
    BoxError, BoxFuture, ClassifierDescriptor, Evidence, PermissionAssessment,
    PermissionClassifier, PermissionReviewSubject, Request, RequestDraft, Requirement,
};

use crate::effects::Effects;
use crate::finding::Concern;
use crate::judgement::Judgement;
use crate::level::Level;
use crate::path_use::{PathUse, Purpose};
use crate::search_terms::Terms;
use crate::settings::Settings;
use crate::survey::Survey;
use crate::{paths, wildcard, workspace};

/// Prepares a call of a file tool. It converts into a [`RequestDraft`].
///
/// A relative path starts from the working directory. "Always" offers exactly the paths named.
///
/// ```
/// use harness_classifiers::FileRequest;
/// use harness_gate::RequestDraft;
///
/// let request = RequestDraft::from(FileRequest::new("edit", "/ws").write("src/lib.rs")).build()?;
/// assert_eq!(request.requirements()[0].match_text(), "/ws/src/lib.rs");
/// # Ok::<(), harness_gate::ValidationError>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct FileRequest {
    tool_name: String,
    working_directory: String,
    requirements: Vec<Requirement>,
}

/// Approves reads, and from level `edit` writes, of unprotected files inside the workspace.
///
/// It judges `fs.read` and `fs.write` requirements, and needs
/// [`workspace_evidence`](crate::workspace_evidence).
#[derive(Clone, Debug)]
pub struct FileClassifier(Arc<Settings>);

impl FileRequest {
    /// A call of this tool, in this absolute folder, that names no path yet.
    pub fn new(tool_name: &str, working_directory: &str) -> Self {
        let (tool_name, working_directory) = (tool_name.into(), working_directory.into());
        Self { tool_name, working_directory, requirements: Vec::new() }
    }

    /// It reads a file or lists a folder.
    pub fn read(self, path: &str) -> Self {
        self.require(Requirement::FS_READ, path)
    }

    /// It gives the names of the files below a folder, perhaps only those that a glob such as
    /// `**/*.{rs,toml}` selects. It is a read of the path, and of each alternative of the glob.
    pub fn list(self, path: &str, glob: Option<&str>) -> Self {
        self.read(path).selecting(path, glob)
    }

    /// It reads the files below a folder, or one file, perhaps only those that a glob selects.
    ///
    /// It is not approved if one of them is protected. For a tool that gives only names, use
    /// [`list`](Self::list).
    pub fn search(self, path: &str, glob: Option<&str>) -> Self {
        self.searching(path, &Terms::new(glob, None, false)).selecting(path, glob)
    }

    /// Like [`search`](Self::search), for a tool that runs `rg --hidden` with this `--glob` and
    /// `--type` and leaves out `.git`, as Claude Code's Grep does. Ignored files are not reached.
    pub fn ripgrep(self, path: &str, glob: Option<&str>, file_type: Option<&str>) -> Self {
        self.searching(path, &Terms::new(glob, file_type, true)).selecting(path, glob)
    }

    /// It creates or changes a file.
    pub fn write(self, path: &str) -> Self {
        self.require(Requirement::FS_WRITE, path)
    }

    fn selecting(self, path: &str, glob: Option<&str>) -> Self {
        let Some(alternatives) = wildcard::alternatives(glob.unwrap_or_default()) else {
            // Too many to check, so it could select anything.
            return self.read("/**");
        };
        // Some tools take a list of globs in one string.
        let globs = alternatives.iter().flat_map(|list| list.split([' ', ',']));
        let selecting = globs.filter(|glob| !glob.is_empty() && !glob.starts_with('!'));
        let folder = if path.is_empty() { "." } else { path };
        selecting.fold(self, |request, glob| request.read(&paths::join(folder, glob)))
    }

    fn searching(self, path: &str, terms: &Terms) -> Self {
        self.require_within(Requirement::FS_READ, path, |path| terms.scope(path))
    }

    fn require(self, kind: &str, path: &str) -> Self {
        self.require_within(kind, path, str::to_owned)
    }

    fn require_within(mut self, kind: &str, path: &str, scope: impl Fn(&str) -> String) -> Self {
        // Some tools expand `~` and `~user`. Left relative, it is in no workspace or allowed folder.
        let in_home = path.starts_with('~');
        let path =
            if in_home { path.to_owned() } else { paths::join(&self.working_directory, path) };
        for path in after_links(&path).iter().chain([&path]) {
            let requirement = Requirement::path(kind, path);
            let mut requirement = requirement.clone().with_scope(scope(requirement.match_text()));
            // As a saved rule, `/` would cover every path.
            if requirement.match_text() != "/" {
                let (text, description) = (requirement.match_text(), requirement.description());
                requirement = requirement.clone().with_candidate(text, description);
            }
            if !self.requirements.contains(&requirement) {
                self.requirements.push(requirement);
            }
        }
        self
    }
}

/// Where `link/../name` leads for a tool that does not clean it first, if that is somewhere else.
fn after_links(path: &str) -> Option<String> {
    let differs = |real: &String| Some(real) != paths::physical(&paths::clean(path)).as_ref();
    (path.starts_with('/') && paths::climbs(path)).then(|| paths::physical(path))?.filter(differs)
}

impl From<FileRequest> for RequestDraft {
    fn from(request: FileRequest) -> Self {
        let summary = match request.requirements.as_slice() {
            [] => String::new(),
            [only] => only.description().to_owned(),
            [first, rest @ ..] => format!("{} and {} more", first.description(), rest.len()),
        };
        let draft = Self::new(request.tool_name).working_directory(request.working_directory);
        request.requirements.into_iter().fold(draft.summary(summary), Self::require)
    }
}

impl FileClassifier {
    /// A classifier with these settings.
    pub fn new(settings: &Settings) -> Self {
        Self(Arc::new(settings.clone()))
    }

    /// Judges a request outside any review, looking at the workspace directly.
    ///
    /// Nothing notices a link that is swapped afterwards.
    pub fn judge(&self, request: &Request, workspace_root: &str) -> Judgement {
        self.effects(request).in_workspace(&self.0, workspace_root).on_disk()
    }

    async fn review(
        &self,
        subject: &PermissionReviewSubject,
        evidence: &Evidence,
    ) -> Result<Judgement, BoxError> {
        let root = subject.context().workspace_root();
        self.effects(subject.request()).in_workspace(&self.0, root).with_evidence(evidence).await
    }

    fn effects(&self, request: &Request) -> Effects {
        let mut effects = Effects::default();
        if request.requirements().is_empty() {
            effects.object(Concern::UnknownRequirement, request.tool_name());
        }
        for requirement in request.requirements() {
            let path = requirement.match_text();
            match path_use(requirement, request.working_directory()) {
                None => effects.object(Concern::UnknownRequirement, requirement.kind()),
                Some(_) if !path.starts_with('/') => effects.object(Concern::Outside, path),
                Some(used)
                    if used.survey.is_none() && ![path, ""].contains(&requirement.scope()) =>
                {
                    effects.object(Concern::Unresolved, path);
                }
                Some(used) => {
                    if used.writes() {
                        effects.need(Level::Edit, self.0.level, path);
                    }
                    effects.uses.push(used);
                }
            }
        }
        effects
    }
}

/// `None` if the requirement is no file access.
pub(crate) fn path_use(requirement: &Requirement, folder: &str) -> Option<PathUse> {
    let path = requirement.match_text();
    let (purpose, terms) = match requirement.kind() {
        Requirement::FS_READ => (Purpose::Read, Terms::of_scope(path, requirement.scope())),
        // A tool that is given a folder may move or delete all of it.
        Requirement::FS_WRITE => (Purpose::Rewrite, None),
        _ => return None,
    };
    let search = terms.map(|terms| Survey::Search(terms.search(path, folder)));
    Some(search.into_iter().fold(PathUse::new(purpose, "", path, None), PathUse::surveyed))
}

impl PermissionClassifier for FileClassifier {
    fn descriptor(&self) -> ClassifierDescriptor {
        ClassifierDescriptor::new("files", format!("files/{}", self.0.revision()))
            .with_evidence([workspace::RESOLVE])
    }

    fn applies(&self, subject: &PermissionReviewSubject) -> bool {
        subject
            .request()
            .requirements()
            .iter()
            .any(|each| [Requirement::FS_READ, Requirement::FS_WRITE].contains(&each.kind()))
    }

    fn classify<'a>(
        &'a self,
        subject: &'a PermissionReviewSubject,
        evidence: &'a Evidence,
    ) -> BoxFuture<'a, Result<PermissionAssessment, BoxError>> {
        Box::pin(async move { Ok(self.review(subject, evidence).await?.assess(subject.basis())?) })
    }
}
