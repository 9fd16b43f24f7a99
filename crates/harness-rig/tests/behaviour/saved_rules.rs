//! How far "always" reaches, and for how long.

use crate::support::*;

fn again(amount: i64) -> ToolCall {
    ToolCall::new("refund", json!({ "card": "CANARY", "amount": amount }))
}

#[tokio::test(start_paused = true)]
async fn both_reaches_are_offered_and_the_exact_one_covers_no_other_arguments() {
    let agent = Agent::of(shop(|it| it.show("refund", ["amount"]))).await;
    let (twin, other) = (agent.spawn(again(5)).await, agent.pending(again(1_000_000)).await);
    let gate = agent.pending(refund(5)).await;
    let offers = "Can be saved: Use refund with these exact arguments\nCan be saved: Use refund with any arguments";
    assert!(gate.to_string().ends_with(offers), "{gate}");

    agent.answer(&gate, Answer::new(Choice::ApproveAlways).for_exact_arguments().by("ada")).await;
    assert_is!(twin.await.unwrap(), Ok(Approval::Rules(_)));
    assert_eq!(agent.only_gate().id(), other.id());
    agent.pending(ToolCall::new("pay", json!({ "card": "CANARY", "amount": 5 }))).await;
    let [rule] = agent.session.scope().rules().await.unwrap().try_into().unwrap();
    assert!(rule.is_exact() && rule.arguments().unwrap().fields()["amount"] == 5);
}

#[tokio::test(start_paused = true)]
async fn an_answer_for_exact_arguments_never_saves_more() {
    let agent = Agent::of(define()).await;
    // A request that describes its call has no narrower rule.
    let read = RequestDraft::new("read").require(Requirement::path(Requirement::FS_READ, "/a"));
    let gate = agent.pending(ToolCall::new(read, json!({}))).await;
    let exact =
        |choice| agent.session.respond(gate.id(), Answer::new(choice).for_exact_arguments());
    assert_is!(exact(Choice::ApproveAlways).await, Err(AnswerError::NotOffered));
    assert_is!(exact(Choice::ApproveOnce).await, Err(AnswerError::Invalid(_)));
}

#[tokio::test(start_paused = true)]
async fn a_rule_expires_when_the_answer_or_the_rig_says_whichever_is_first() {
    for (asked, lasts) in [(Some(DAY), DAY), (Some(9 * DAY), 3 * DAY), (None, 3 * DAY)] {
        let rig = define().timeouts(Timeouts::new().saved_rules(3 * DAY)).build().unwrap();
        let agent = Agent::opening(rig.session(ROOT)).await;
        let answer = asked.into_iter().fold(Choice::ApproveAlways.into(), Answer::lasting);
        agent.answer(&agent.pending(refund(5)).await, answer).await;
        sleep(lasts - secs(1)).await;
        let permit = agent.permit(again(6)).await;
        sleep(secs(1)).await;
        assert_is!(permit.start().await, Err(Refusal::Stale));
        assert_eq!(agent.session.scope().rules().await.unwrap(), []);

        sleep(DAY).await;
        rig.ledger().delete_idle_sessions(secs(1)).await.unwrap();
        assert!(rig.ledger().scopes().await.unwrap().is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_rule_says_who_saved_it_and_when_it_was_last_used() {
    let rig = define().build().unwrap();
    let agent = Agent::opening(rig.session(ROOT)).await;
    let gate = agent.pending(refund(5)).await;
    agent.answer(&gate, Answer::new(Choice::ApproveAlways).by("ada")).await;
    let listed = async || agent.session.scope().rules().await.unwrap().remove(0);
    let rule = listed().await;
    assert_eq!(
        (rule.approver(), rule.saved_at(), rule.last_used_at()),
        (Some("ada"), Some(gate.opened_at()), None)
    );

    sleep(DAY).await;
    agent.run(again(6)).await.unwrap();
    sleep(DAY).await;
    rig.ledger().delete_idle_sessions(secs(1)).await.unwrap();
    assert_eq!(listed().await.last_used_at(), Some(gate.opened_at() + DAY));
    agent.session.scope().remove_rule(&rule).await.unwrap();
    assert!(rig.ledger().scopes().await.unwrap().is_empty());
}
