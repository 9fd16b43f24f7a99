use harness_classifiers::{Cascade, ModelClassifier, ModelError, Settings, workspace_evidence};
use harness_gate::*;

use crate::fixtures::*;

async fn decision(model: Scripted, command: &str) -> Result<ReviewReason, ModelError> {
    let cascade = Cascade::new(&Settings::default()).with_fallback(ModelClassifier::new(model));
    let subject = subject_after(&[(EntryKind::UserMessage, "go on")], command);
    let (bundle, scope) =
        (workspace_evidence(&Settings::default()), EvidenceScope::of(subject.context()));
    let evidence = Evidence::new(&bundle, &cascade.descriptor(), scope, EvidenceLimits::default());
    Ok(decide(&subject, &review_with(&cascade, &subject, &evidence).await?))
}

#[tokio::test]
async fn the_model_decides_an_unknown_program_and_nothing_else() {
    let (silent, refusal) = (Scripted::default, verdict("needs_human", "medium", &[]));
    for (model, command, expected) in [
        (silent(), "ls", ReviewReason::Eligible),
        (silent(), "git push", ReviewReason::Recommendation),
        (Scripted::saying(allow()), "frob", ReviewReason::Eligible),
        (Scripted::saying(refusal), "frob", ReviewReason::Recommendation),
    ] {
        assert_eq!(decision(model, command).await.unwrap(), expected, "{command}");
    }
}

#[tokio::test]
async fn a_failed_model_fails_the_review() {
    let result = decision(Scripted::saying("yes"), "frob").await;
    assert!(matches!(result, Err(ModelError::Malformed(_))));
}
