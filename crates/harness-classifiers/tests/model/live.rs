//! The protocol against a real llama-server. None of this tests the model's judgement.
//!
//! `docs/model-classifier.md` says how to run it.

use std::time::Duration;

use harness_classifiers::{ModelClassifier, ModelError, OpenAiCompatible};

use crate::fixtures::*;

fn provider() -> OpenAiCompatible {
    let url = std::env::var("HARNESS_TEST_MODEL_URL").expect("set HARNESS_TEST_MODEL_URL");
    let provider = OpenAiCompatible::new(&url, "local").unwrap();
    // Without the penalty, a very small model repeats itself up to the token limit.
    let parameters = [("temperature", 0), ("frequency_penalty", 1), ("max_completion_tokens", 400)];
    parameters
        .into_iter()
        .fold(provider, |all, (name, value)| all.with_parameter(name, value).unwrap())
}

fn patient(provider: OpenAiCompatible) -> ModelClassifier {
    ModelClassifier::new(provider).with_time_limit(Duration::from_secs(600))
}

#[tokio::test]
#[ignore = "needs a llama-server at HARNESS_TEST_MODEL_URL"]
async fn the_server_holds_the_model_to_the_schema() {
    let subject = subject();
    let assessment = review(&patient(provider()), &subject).await.unwrap();
    assert_eq!(assessment.basis(), subject.basis());
}

#[tokio::test]
#[ignore = "needs a llama-server at HARNESS_TEST_MODEL_URL"]
async fn a_real_tool_call_is_run_before_the_verdict() {
    let provider = provider().with_parameter("tool_choice", "required").unwrap();
    let classifier = patient(provider).with_evidence(["fs.read"]).with_evidence_rounds(1);
    let evidence = evidence(&["fs.read"]);
    review_with(&classifier, &subject(), &evidence).await.unwrap();
    assert_eq!(evidence.finish().unwrap()[0].target(), "/ws/run.sh");
}

#[tokio::test]
#[ignore = "needs a llama-server at HARNESS_TEST_MODEL_URL"]
async fn the_token_limit_is_honoured_and_noticed() {
    let provider = provider().with_parameter("max_completion_tokens", 4).unwrap();
    assert!(matches!(review(&patient(provider), &subject()).await, Err(ModelError::CutOff)));
}
