use std::fs;
use std::path::Path;

use harness_hook::Outcome;
use harness_rig::{Decider, Decision, Event, Record};

use super::*;

/// Runs the agent, and returns the session's record.
async fn run(root: &Path, model: &MockCompletionModel, person: fn(&Gate) -> Choice) -> Vec<Record> {
    let session = define_rig().unwrap().session(root).open().await.unwrap();
    tokio::spawn(answer_gates(session.clone(), person));
    assert_eq!(run_agent(&session, model.clone(), "Set up the project.").await.unwrap(), "Done.");
    session.scope().audit(&AuditQuery::new()).await.unwrap()
}

fn files(root: &Path) -> Vec<std::ffi::OsString> {
    let mut names: Vec<_> = fs::read_dir(root).unwrap().map(|it| it.unwrap().file_name()).collect();
    names.sort();
    names
}

fn outcomes(record: &[Record]) -> Vec<Outcome> {
    let outcome = |record: &Record| match record.event() {
        Event::ExecutionFinished { outcome, .. } => Some(*outcome),
        _ => None,
    };
    record.iter().filter_map(outcome).collect()
}

fn all_that_the_model_read(model: &MockCompletionModel) -> String {
    serde_json::to_string(&model.requests().last()).unwrap()
}

#[tokio::test]
async fn only_approved_calls_run() {
    let (workspace, model) = (tempfile::tempdir().unwrap(), script());
    let all_but_env = |gate: &Gate| match gate.unmet().any(|it| it.match_text().ends_with(".env")) {
        true => Choice::Deny,
        false => Choice::ApproveOnce,
    };
    let record = run(workspace.path(), &model, all_but_env).await;

    assert_eq!(files(workspace.path()), [".gitattributes", "notes.md"]);
    assert_eq!(outcomes(&record), [Outcome::Completed; 2]);
    let decisions: Vec<_> = record.iter().filter_map(|it| it.event().decision()).collect();
    let expected = [
        (Decision::Allowed, Decider::Review),
        (Decision::Denied, Decider::Rule),
        (Decision::Allowed, Decider::User),
        (Decision::Denied, Decider::User),
    ];
    assert_eq!(decisions, expected);
    assert!(all_that_the_model_read(&model).contains("deny fs.write *.lock"));
}

#[tokio::test]
async fn a_malformed_call_is_skipped_and_a_failed_one_is_recorded() {
    let workspace = tempfile::tempdir().unwrap();
    let model = MockCompletionModel::from_turns([
        MockTurn::tool_call("1", "write_file", json!({ "path": "notes.md" })),
        write("no-such-folder/notes.md", ""),
        MockTurn::text("Done."),
    ]);
    let record = run(workspace.path(), &model, |_| Choice::ApproveOnce).await;

    assert!(files(workspace.path()).is_empty());
    assert_eq!(outcomes(&record), [Outcome::Failed]);
    assert!(all_that_the_model_read(&model).contains("Invalid arguments: missing field `text`"));
}
