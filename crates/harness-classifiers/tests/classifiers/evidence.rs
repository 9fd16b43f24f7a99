use harness_classifiers::{Settings, workspace_evidence};
use harness_gate::{
    ClassifierDescriptor, Evidence, EvidenceError, EvidenceLimits, EvidenceScope,
    PermissionReviewSubject,
};
use serde_json::json;

use crate::support::{Workspace, command, still_holds, subject};

fn open(workspace: &Workspace) -> (Evidence, PermissionReviewSubject) {
    let subject = subject(command(&Settings::default(), "ls", &workspace.root), &workspace.root);
    let bundle = workspace_evidence(&Settings::default());
    let descriptor = ClassifierDescriptor::new("test", "1").with_evidence(bundle.kinds());
    let scope = EvidenceScope::of(subject.context());
    (Evidence::new(&bundle, &descriptor, scope, EvidenceLimits::default()), subject)
}

#[tokio::test]
async fn stat_list_and_read_describe_the_workspace() {
    let workspace = Workspace::with(&["a.txt", ".env", "link -> a.txt"]);
    std::fs::write(workspace.path("big"), vec![b'x'; 40_000]).unwrap();
    let (evidence, _) = open(&workspace);
    let call = async |kind, path| evidence.call(kind, &json!({ "path": path })).await.unwrap();

    assert_eq!(call("workspace.read", "link").await["text"], "a.txt");
    assert_eq!(call("workspace.read", "none").await["kind"], "missing");
    assert_eq!(call("workspace.stat", "a.txt").await["bytes"], 5);
    assert_eq!(call("workspace.stat", ".env").await["protected"], true);
    assert_eq!(
        call("workspace.list", ".").await["entries"][3],
        json!({ "name": "link", "kind": "link" })
    );
    let big = call("workspace.read", "big").await;
    assert_eq!((big["text"].as_str().unwrap().len(), &big["truncated"]), (32 * 1024, &json!(true)));
}

#[tokio::test]
async fn leaving_the_root_or_reading_a_protected_file_fails_the_review() {
    let workspace = Workspace::with(&[".env", "notes -> .env", "out -> ../outside"]);
    for (kind, path) in [
        ("workspace.read", ".env"),
        ("workspace.read", "notes"),
        ("workspace.read", "out/secret.txt"),
        ("workspace.stat", "../outside/secret.txt"),
        ("workspace.list", "out"),
        ("workspace.list", "/"),
    ] {
        let (evidence, _) = open(&workspace);
        let result = evidence.call(kind, &json!({ "path": path })).await;
        assert!(matches!(result, Err(EvidenceError::Refused(_))), "{kind} {path}");
        assert!(evidence.finish().is_err());
    }
}

#[tokio::test]
async fn resolve_answers_outside_and_malformed_input_is_only_an_error() {
    let (evidence, _) = open(&Workspace::with(&[]));
    let outside = evidence.call("workspace.resolve", &json!({ "paths": [{ "path": ".." }] })).await;
    assert_eq!(outside.unwrap(), json!(["outside"]));
    for kind in ["workspace.resolve", "workspace.read"] {
        assert!(matches!(evidence.call(kind, &json!([])).await, Err(EvidenceError::Tool(_))));
    }
    assert_eq!(evidence.finish().unwrap().len(), 1);
}

#[tokio::test]
async fn what_was_read_is_verified_again() {
    let workspace = Workspace::with(&["a.txt"]);
    let (evidence, subject) = open(&workspace);
    evidence.call("workspace.read", &json!({ "path": "a.txt" })).await.unwrap();
    let seen = evidence.finish().unwrap();
    assert!(still_holds(&subject, &seen).await);
    std::fs::write(workspace.path("a.txt"), "b.txt").unwrap();
    assert!(!still_holds(&subject, &seen).await);
}
