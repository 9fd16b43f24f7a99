//! How much of the conversation a review carries.

use EntryKind::{
    AssistantMessage, AssistantToolRequest, ExternalContent, RuntimeContext, ToolResult,
    UserMessage,
};

use crate::support::*;

const ACTION: &str = r#"{"tool":"act","arguments":{"n":1}}"#;

fn action() -> ToolCall {
    ToolCall::new("act", json!({ "n": 1 }))
}

fn earlier(index: usize) -> ToolCall {
    ToolCall::new(RequestDraft::new("read").summary(format!("file {index}")), json!(["raw"]))
}

fn viewer(view: ReviewView) -> Scripted {
    Scripted::new(Reply::Allow).viewing(view)
}

async fn agent(classifiers: &[&Scripted]) -> Agent {
    Agent::of(reviewed(classifiers).access(rules(&[(RuleEffect::Allow, "read")]))).await
}

async fn converse(agent: &Agent) {
    agent.turn.assistant_message("prose");
    agent.run(earlier(0)).await.unwrap();
    agent.turn.tool_result("result");
    agent.turn.runtime_context("note");
    agent.turn.external_content("page");
    agent.session.user_message("and more").await.unwrap();
    agent.on(agent.turn.child("helper", "task").await.unwrap()).run(action()).await.unwrap();
}

#[track_caller]
fn check(classifier: &Scripted, expected: &[(EntryKind, &str)]) {
    let expected: Vec<_> =
        expected.iter().map(|(kind, text)| (*kind, (*text).to_owned())).collect();
    assert_eq!(classifier.saw(), expected);
}

#[tokio::test(start_paused = true)]
async fn the_action_view_is_the_action_and_an_empty_message() {
    let classifier = viewer(ReviewView::Action);
    converse(&agent(&[&classifier]).await).await;
    check(&classifier, &[(UserMessage, ""), (AssistantToolRequest, ACTION)]);
}

#[tokio::test(start_paused = true)]
async fn the_intent_view_leaves_out_results_prose_and_a_sub_agents_task() {
    let classifier = viewer(ReviewView::Intent);
    converse(&agent(&[&classifier]).await).await;
    let expected = [
        (UserMessage, "do the work"),
        (AssistantToolRequest, r#"{"tool":"read","summary":"file 0"}"#),
        (UserMessage, "and more"),
        (AssistantToolRequest, ACTION),
    ];
    check(&classifier, &expected);
}

#[tokio::test(start_paused = true)]
async fn a_review_carries_the_widest_view_that_is_declared() {
    let narrow = Scripted::named("narrow", Reply::Allow);
    converse(&agent(&[&narrow, &viewer(ReviewView::Full)]).await).await;
    let expected = [
        (UserMessage, "do the work"),
        (AssistantMessage, "prose"),
        (AssistantToolRequest, r#"{"tool":"read","arguments":["raw"]}"#),
        (ToolResult, "result"),
        (RuntimeContext, "note"),
        (ExternalContent, "page"),
        (UserMessage, "and more"),
        (AssistantMessage, "task"),
        (AssistantToolRequest, ACTION),
    ];
    check(&narrow, &expected);
}

#[tokio::test(start_paused = true)]
async fn the_intent_view_keeps_the_last_32_requests_and_still_approves_in_a_long_session() {
    let classifier = viewer(ReviewView::Intent);
    let agent = agent(&[&classifier]).await;
    for index in 0..600 {
        agent.run(earlier(index)).await.unwrap();
        agent.turn.tool_result(&"x".repeat(70_000));
    }
    agent.run(action()).await.unwrap();
    let saw = classifier.saw();
    assert_eq!(saw.len(), 34);
    assert!(saw[1].1.contains("file 568") && saw[32].1.contains("file 599"));
}

#[tokio::test(start_paused = true)]
async fn a_call_that_is_submitted_again_appears_once() {
    let classifier = Scripted::new(Reply::NeedsHuman).viewing(ReviewView::Intent);
    let agent = agent(&[&classifier]).await;
    for call in [keyed("x"), keyed("x"), action()] {
        agent.pending(call).await;
    }
    assert_eq!(classifier.saw().len(), 3);
}

#[tokio::test(start_paused = true)]
async fn loss_within_the_view_rules_out_approval_until_the_history_is_replaced() {
    let classifier = viewer(ReviewView::Full);
    let cut = agent(&[&classifier]).await;
    cut.turn.tool_result(&"x".repeat(70_000));
    assert_eq!(
        cut.review_of(action()).await,
        ReviewResult::Ineligible(ReviewReason::MaterialTruncation)
    );

    let (many, large) = (agent(&[&classifier]).await, agent(&[&classifier]).await);
    (0..510).for_each(|_| many.turn.tool_result("x"));
    many.run(action()).await.unwrap();
    (0..9).for_each(|_| large.turn.tool_result(&"x".repeat(60_000)));
    for agent in [many, large] {
        assert_is!(agent.review_of(action()).await, ReviewResult::NoContext(why) if why.contains("outgrown"));
        agent.session.set_history(&[(UserMessage, "in short")]);
        agent.run(action()).await.unwrap();
        check(&classifier, &[(UserMessage, "in short"), (AssistantToolRequest, ACTION)]);
    }
}

#[tokio::test(start_paused = true)]
async fn after_a_restore_a_wide_view_approves_nothing_until_it_has_the_history() {
    for view in ReviewView::ALL.iter().copied() {
        let rig = reviewed(&[&viewer(view)]).build().unwrap();
        Agent::opening(rig.session(ROOT).id("s")).await.session.suspend().await.unwrap();
        let agent = Agent::opening(rig.session(ROOT).id("s")).await;
        if view != ReviewView::Action {
            assert_is!(agent.review_of(action()).await, ReviewResult::NoContext(why) if why.contains("restored"));
            agent.session.set_history(&[(UserMessage, "do the work")]);
        }
        agent.run(action()).await.unwrap();
    }
}
