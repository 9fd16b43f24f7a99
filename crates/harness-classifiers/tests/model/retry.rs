//! Back-off, on a paused clock.

use std::task::{Context, Poll, Waker};
use std::time::Duration;

use harness_classifiers::{ModelClassifier, ModelError, ModelReply};

use crate::fixtures::*;

fn busy(retry_after: Option<Duration>) -> Result<ModelReply, ModelError> {
    Err(ModelError::Unavailable { status: 429, retry_after })
}

fn waits(model: &Scripted) -> Vec<u128> {
    model.asked().windows(2).map(|pair| (pair[1].at - pair[0].at).as_millis()).collect()
}

#[tokio::test(start_paused = true)]
async fn waits_double_and_stop_after_five_retries() {
    let model = Scripted::new((0..10).map(|_| busy(None)));
    let result = review(&ModelClassifier::new(model.clone()), &subject()).await;
    assert!(matches!(result, Err(ModelError::Unavailable { status: 429, .. })));
    let waits = waits(&model);
    assert_eq!(waits.len(), 5);
    for (wait, least) in waits.into_iter().zip([250, 500, 1000, 2000, 4000]) {
        assert!((least..=least * 3 / 2).contains(&wait), "{wait} ms for {least}");
    }
}

#[tokio::test(start_paused = true)]
async fn retry_after_lengthens_a_wait_and_never_shortens_it() {
    let [long, none] = [7, 0].map(|seconds| busy(Some(Duration::from_secs(seconds))));
    let model = Scripted::new([long, none, text(allow())]);
    review(&ModelClassifier::new(model.clone()), &subject()).await.unwrap();
    assert!(matches!(waits(&model)[..], [7000, 500..=750]), "{:?}", waits(&model));
}

#[tokio::test(start_paused = true)]
async fn all_rounds_share_one_time_limit() {
    let wait = Some(Duration::from_secs(6));
    let model = Scripted::new([busy(wait), text("ready"), busy(wait), text(allow())]);
    let classifier = ModelClassifier::new(model.clone())
        .with_evidence(["fs.read"])
        .with_time_limit(Duration::from_secs(10));
    let result = review_with(&classifier, &subject(), &evidence(&["fs.read"])).await;
    assert!(matches!(result, Err(ModelError::Unavailable { .. })));
    assert_eq!(waits(&model), [6000, 0]);
}

#[tokio::test(start_paused = true)]
async fn the_longest_durations_overflow_nothing() {
    let model = Scripted::new([busy(None), busy(Some(Duration::MAX))]);
    let classifier = ModelClassifier::new(model).with_time_limit(Duration::MAX);
    assert!(matches!(review(&classifier, &subject()).await, Err(ModelError::Unavailable { .. })));
}

#[test]
fn without_a_runtime_it_fails_and_does_not_panic() {
    let (classifier, subject) = (ModelClassifier::new(Scripted::saying(allow())), subject());
    let review = std::pin::pin!(review(&classifier, &subject));
    let polled = review.poll(&mut Context::from_waker(Waker::noop()));
    assert!(matches!(polled, Poll::Ready(Err(ModelError::NoRuntime))));
}
