use harness_classifiers::{FileClassifier, FileRequest, Level, Settings};
use harness_gate::{RequestDraft, Requirement, ReviewRecommendation};

use crate::support::{Workspace, build, review, subject};

async fn lowest_level(root: &str, draft: impl Into<RequestDraft>) -> Option<Level> {
    let subject = subject(build(draft), root);
    for level in [Level::Read, Level::Edit, Level::Build] {
        let (assessment, _) = review(&FileClassifier::new(&Settings::new(level)), &subject).await;
        if assessment.recommendation() == ReviewRecommendation::Allow {
            return Some(level);
        }
    }
    None
}

#[tokio::test]
async fn file_tools_get_the_same_levels_links_and_protection() {
    let entries = ["src/a.rs", ".env", "notes -> .env", "out -> ../outside", "hooks -> .git/hooks"];
    let Workspace { root, .. } = &Workspace::with(&entries);
    let call = || FileRequest::new("tool", root);
    let (read, edit) = (Some(Level::Read), Some(Level::Edit));
    for (request, expected) in [
        (call().read("src/a.rs"), read),
        (call().read(&format!("{root}/src/../app/[id].json")), read),
        (call().list("", None), read),
        (call().search("src", None), read),
        (call().search("", None), None),
        (call().search("src", Some("**/*.{rs,toml}")), read),
        (call().write("src/new/b.rs"), edit),
        (call().read("src/a.rs").write("b.rs").write("./b.rs"), edit),
        (call().read(".env"), None),
        (call().read("notes"), None),
        (call().read("out/secret.txt"), None),
        (call().read("out/../outside/secret.txt"), None),
        (call().read("../outside/secret.txt"), None),
        (call().read("~/notes"), None),
        (call().read("~root/notes"), None),
        (call().search(".", Some("*.{rs,pem}")), None),
        (call().search(".", Some("*.rs .e*")), None),
        (call().search(".", Some("../*")), None),
        (call().search(".", Some("/etc/*")), None),
        (call().search(".", Some(&"{a,b}".repeat(20))), None),
        (call().write("a.rs").write(".claude/settings.json"), None),
        (call().write("hooks/pre-commit"), None),
        (call().write("out/new"), None),
    ] {
        assert_eq!(lowest_level(root, request.clone()).await, expected, "{request:?}");
    }
    let delete = Requirement::path("fs.delete", &format!("{root}/a"));
    assert_eq!(
        lowest_level(root, RequestDraft::from(call().read("a")).require(delete)).await,
        None
    );
}

#[test]
fn always_offers_the_path_and_never_the_whole_file_system() {
    let offered = |path| {
        let request = build(FileRequest::new("tool", "/ws").read(path));
        request.requirements()[0].candidates().first().map(|rule| rule.match_text().to_owned())
    };
    assert_eq!(offered("src/").as_deref(), Some("/ws/src"));
    assert_eq!(offered("/"), None);
}
