use std::fs;
use std::path::PathBuf;

use harness_classifiers::{Level, Settings, ShellClassifier, shell_request, workspace_evidence};
use harness_gate::{
    ContextDraft, ContextLimits, EntryKind, Evidence, EvidenceLimits, EvidenceScope, Observation,
    PermissionAssessment, PermissionClassifier, PermissionReviewSubject, Request, RequestDraft,
    ReviewCoordinates, Uuid,
};

/// A root that does not exist, and so counts as an empty folder.
pub(crate) const ROOT: &str = "/workspace/repo";
const ID: Uuid = Uuid::from_u128(1);

/// A workspace `ws` in a temporary folder, beside a file `outside/secret.txt`.
pub(crate) struct Workspace {
    _folder: tempfile::TempDir,
    pub(crate) root: String,
}

impl Workspace {
    /// Each entry is a file, or a symbolic link written as `name -> target`.
    pub(crate) fn with(entries: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap().join("ws").to_str().unwrap().to_owned();
        fs::create_dir(&root).unwrap();
        let workspace = Self { _folder: folder, root };
        workspace.add("../outside/secret.txt");
        entries.iter().for_each(|entry| workspace.add(entry));
        workspace
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        PathBuf::from(&self.root).join(name)
    }

    pub(crate) fn add(&self, entry: &str) {
        let (name, target) = entry.split_once(" -> ").unwrap_or((entry, ""));
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let _ = fs::remove_file(&path);
        match target {
            "" => fs::write(path, name).unwrap(),
            _ => std::os::unix::fs::symlink(target.replace("$ROOT", &self.root), path).unwrap(),
        }
    }
}

/// Checks the lowest level that allows each command, and that no lower one does.
#[track_caller]
pub(crate) fn check_levels<'a>(
    root: &str,
    expected: Option<Level>,
    commands: impl IntoIterator<Item = &'a str>,
) {
    let mut wrong = Vec::new();
    for command in commands {
        for level in [Level::Read, Level::Edit, Level::Build] {
            let judgement = ShellClassifier::new(&Settings::new(level)).judge(command, root, root);
            let allowed = expected.is_some_and(|needed| needed <= level);
            if judgement.is_allowed() != allowed || judgement.needed_level() != expected {
                wrong.push(format!("{command}  [{level}] {}", judgement.rationale()));
                break;
            }
        }
    }
    assert!(wrong.is_empty(), "expected {expected:?}:\n{}", wrong.join("\n"));
}

pub(crate) fn build(draft: impl Into<RequestDraft>) -> Request {
    draft.into().execution_id(ID.to_string()).expires_at_unix_milli(1).build().unwrap()
}

pub(crate) fn command(settings: &Settings, text: &str, folder: &str) -> Request {
    build(shell_request(settings, "bash", text, folder))
}

pub(crate) fn subject(request: Request, root: &str) -> PermissionReviewSubject {
    let coordinates = ReviewCoordinates { session_id: ID, loop_id: ID, turn_id: ID, step_id: ID };
    let context = ContextDraft::new(coordinates, root, "workspace-write", "policy")
        .entry(EntryKind::UserMessage, "go on")
        .entry(EntryKind::AssistantToolRequest, "the action")
        .build(&ContextLimits::default());
    PermissionReviewSubject::new(ID, ID, "classifier", request, context.unwrap()).unwrap()
}

/// A whole review, which must not be refused any evidence.
pub(crate) async fn review(
    classifier: &dyn PermissionClassifier,
    subject: &PermissionReviewSubject,
) -> (PermissionAssessment, Vec<Observation>) {
    let (bundle, scope) =
        (workspace_evidence(&Settings::default()), EvidenceScope::of(subject.context()));
    let evidence =
        Evidence::new(&bundle, &classifier.descriptor(), scope, EvidenceLimits::default());
    let assessment = classifier.classify(subject, &evidence).await.unwrap();
    (assessment, evidence.finish().unwrap())
}

pub(crate) async fn still_holds(subject: &PermissionReviewSubject, seen: &[Observation]) -> bool {
    let (bundle, scope) =
        (workspace_evidence(&Settings::default()), EvidenceScope::of(subject.context()));
    bundle.observation_verifier().unwrap().verify(&scope, seen).await.is_ok()
}
