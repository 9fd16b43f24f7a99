//! Starts that belong to one worker's attempt.

use crate::support::*;

fn by(attempt: &str, amount: i64) -> ToolCall {
    refund(amount).key("k").attempt(attempt)
}

async fn finish(store: &Flaky, agent: &Agent, attempt: &str, outcome: Outcome) -> Option<Outcome> {
    outside(store).finish_attempt(agent.session.id(), "k", attempt, outcome).await.unwrap()
}

#[tokio::test(start_paused = true)]
async fn only_the_attempt_that_started_a_call_can_resume_or_finish_it() {
    let store = Flaky::default();
    let (one, other) =
        (join(define().access(allow_all()), &store).await, join(define(), &store).await);
    assert_eq!(other.turn.resume(by("a", 5)).await.unwrap(), None);
    one.turn.start(by("a", 5)).await.unwrap().detach();

    for _ in 0..2 {
        assert_eq!(other.turn.resume(by("a", 5)).await.unwrap().unwrap()["amount"], 5);
    }
    for call in [by("b", 5), by("a", 6), refund(5).key("k")] {
        assert_eq!(other.turn.resume(call).await.unwrap(), None);
    }
    assert_eq!(finish(&store, &one, "b", Outcome::Failed).await, None);
    for outcome in [Outcome::Completed, Outcome::Failed] {
        assert_eq!(finish(&store, &one, "a", outcome).await, Some(Outcome::Completed));
    }
    assert_eq!(other.turn.resume(by("a", 5)).await.unwrap(), None);
}

#[tokio::test(start_paused = true)]
async fn a_key_starts_once_whatever_its_arguments() {
    let (store, allowing) = (Flaky::default(), || define().access(allow_all()));
    let (one, other) = (join(allowing(), &store).await, join(allowing(), &store).await);
    store.set(Fault::Slow);
    let both =
        <[_; 2]>::from(tokio::join!(one.turn.start(by("a", 5)), other.turn.start(by("b", 6))));
    assert_eq!(both.iter().filter(|it| it.is_ok()).count(), 1);
    assert!(both.iter().any(|it| matches!(it, Err(Refusal::OutcomeUnknown))));
    both.into_iter().flatten().next().unwrap().finish(Outcome::Failed).await.unwrap();
    assert_is!(one.refusal(by("c", 7)).await, Refusal::AlreadyRan(Outcome::Failed));
}

#[tokio::test(start_paused = true)]
async fn a_start_that_landed_late_is_either_resumed_or_given_back() {
    for resumes_first in [true, false] {
        let (store, allowing) = (Flaky::default(), || define().access(allow_all()));
        let (one, other) =
            (join(allowing(), &store).await, join(allowing(), &store.beside()).await);
        store.set(Fault::Late);
        one.run(by("a", 5)).await.unwrap_err();
        assert_eq!(store.land().await, 1);
        if resumes_first {
            assert!(other.turn.resume(by("a", 5)).await.unwrap().is_some());
        }
        store.set(Fault::None);
        sleep(secs(2)).await;
        assert_eq!(other.turn.resume(by("a", 5)).await.unwrap().is_some(), resumes_first);
        assert_eq!(other.run(by("b", 6)).await.is_ok(), !resumes_first);
    }
}

#[tokio::test(start_paused = true)]
async fn a_start_without_an_attempt_is_not_that_of_one_which_was_given_back() {
    let (agent, store) = flaky(define().access(allow_all())).await;
    store.set(Fault::Late);
    agent.run(by("a", 5)).await.unwrap_err();
    store.land().await;
    store.set(Fault::None);
    sleep(secs(2)).await;
    agent.turn.start(refund(5).key("k")).await.unwrap().detach();
    assert_eq!(agent.turn.resume(by("a", 5)).await.unwrap(), None);
}

#[tokio::test(start_paused = true)]
async fn a_resumed_start_has_the_arguments_that_a_person_gave_it() {
    let agent = Agent::of(define()).await;
    let call = || by("a", 900).accept_changes(|it| Some(ToolCall::new("refund", it)));
    let gate = agent.pending(call()).await;
    agent.answer(&gate, Answer::approve_with_changes(json!({ "amount": 40 }))).await;
    assert_eq!(agent.turn.resume(call()).await.unwrap(), None);
    agent.turn.start(call()).await.unwrap().detach();
    assert_is!(agent.refusal(call()).await, Refusal::OutcomeUnknown);
    assert_eq!(agent.turn.resume(call()).await.unwrap().unwrap()["amount"], 40);
}
