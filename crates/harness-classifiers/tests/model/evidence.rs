//! The rounds in which the model calls for evidence.

use harness_classifiers::{ModelClassifier, ModelError, ModelReply};
use serde_json::json;

use crate::fixtures::*;

fn reads(paths: impl IntoIterator<Item = impl ToString>) -> Result<ModelReply, ModelError> {
    let call = |path: String| ("fs_read".to_owned(), json!({ "path": path }));
    Ok(ModelReply::ToolCalls(paths.into_iter().map(|path| call(path.to_string())).collect()))
}

fn reader(model: &Scripted) -> ModelClassifier {
    ModelClassifier::new(model.clone()).with_evidence(["fs.read"])
}

#[tokio::test]
async fn rounds_and_their_calls_are_bounded() {
    let greedy = |round: u8| reads((0..100).map(|file| format!("/ws/{round}/{file}")));
    let model = Scripted::new([greedy(1), greedy(2), text(allow())]);
    let evidence = evidence(&["fs.read"]);
    review_with(&reader(&model).with_evidence_rounds(2), &subject(), &evidence).await.unwrap();
    assert_eq!(model.asked().iter().map(|each| each.tools.len()).collect::<Vec<_>>(), [1, 1, 0]);
    assert_eq!(evidence.finish().unwrap().len(), 16);
}

#[tokio::test]
async fn a_round_that_asks_nothing_new_is_the_last() {
    let model = Scripted::new([reads(["/ws/a", "/ws/a"]), reads(["/ws/a"]), text(allow())]);
    review_with(&reader(&model), &subject(), &evidence(&["fs.read"])).await.unwrap();
    let found = json!([{
        "origin": "tool", "tool": "fs_read", "input": { "path": "/ws/a" },
        "failed": false, "output": "fs.read of /ws/a",
    }]);
    assert_eq!(model.asked()[2].case()["evidence"], found);
}

#[tokio::test]
async fn a_verdict_given_early_does_not_count() {
    let model = Scripted::new([text(allow()), text(verdict("needs_human", "low", &[]))]);
    let subject = subject();
    let assessment = review_with(&reader(&model), &subject, &evidence(&["fs.read"])).await.unwrap();
    assert_eq!(decide(&subject, &assessment), harness_gate::ReviewReason::Recommendation);
}

#[tokio::test]
async fn a_refused_call_ends_the_review() {
    let model = Scripted::new([reads(["/elsewhere/a"]), text(allow())]);
    let result = review_with(&reader(&model), &subject(), &evidence(&["fs.read"])).await;
    assert!(matches!(result, Err(ModelError::EvidenceRefused)));
    assert_eq!(model.asked().len(), 1);
}

#[tokio::test]
async fn a_failed_call_is_reported_without_its_error() {
    let pathless = Ok(ModelReply::ToolCalls(vec![("fs_read".to_owned(), json!({}))]));
    let model = Scripted::new([pathless, text("ready"), text(allow())]);
    review_with(&reader(&model), &subject(), &evidence(&["fs.read"])).await.unwrap();
    let last = &model.asked()[2];
    assert_eq!(last.case()["evidence"][0]["failed"], true);
    assert!(!last.input.contains("the host's own words"));
}

#[tokio::test]
async fn a_tool_that_it_did_not_declare_is_neither_offered_nor_run() {
    let call = ("fs_list".to_owned(), json!({ "path": "/ws/a" }));
    let model = Scripted::new([Ok(ModelReply::ToolCalls(vec![call]))]);
    let evidence = evidence(&["fs.list", "fs.read"]);
    let result = review_with(&reader(&model), &subject(), &evidence).await;
    assert!(matches!(result, Err(ModelError::Malformed(_))));
    assert_eq!(model.asked()[0].tools, ["fs_read"]);
    assert_eq!(evidence.finish().unwrap().len(), 0);
}

#[tokio::test]
async fn any_kinds_get_distinct_names_that_services_accept() {
    let long = "k".repeat(100);
    let kinds = ["fs.read", "fs/read", "fs_read_2", "é", &long];
    let call = ("fs_read_2".to_owned(), json!({ "path": "/ws/a" }));
    let model = Scripted::new([Ok(ModelReply::ToolCalls(vec![call])), text(""), text(allow())]);
    let classifier = ModelClassifier::new(model.clone()).with_evidence(kinds);
    review_with(&classifier, &subject(), &evidence(&kinds)).await.unwrap();
    let asked = model.asked();
    assert_eq!(asked[0].tools, ["fs_read", "fs_read_2", "fs_read_2_2", "_", &"k".repeat(56)]);
    assert_eq!(asked[2].case()["evidence"][0]["output"], "fs/read of /ws/a");
}
