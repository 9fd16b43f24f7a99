//! What a person's answer does, and what it saves.

use crate::support::*;

fn export(path: &str) -> ToolCall {
    let folder = format!("{}/", path.rsplit_once('/').unwrap().0);
    let write =
        Requirement::path("fs.write", path).with_candidate(&folder, format!("Write in {folder}"));
    let request =
        RequestDraft::new("export_chart").require(Requirement::tool("export_chart")).require(write);
    ToolCall::new(request, json!({ "out": path }))
}

#[tokio::test(start_paused = true)]
async fn an_answer_is_recorded_with_who_gave_it_and_approves_once() {
    let agent = Agent::of(define()).await;
    let waiting = agent.spawn(call("x")).await;
    let (gate, answer) =
        (agent.only_gate(), Answer::new(Choice::ApproveOnce).by("ada").with_note("ticket 7"));
    agent.answer(&gate, answer.clone()).await;
    assert_eq!(waiting.await.unwrap().unwrap(), Approval::User(answer.clone()));
    let expected =
        ["session_opened", "gate_opened", "gate_ended", "execution_started", "execution_finished"];
    assert_eq!(agent.journal().await, expected);

    let by_ada = agent.session.scope().audit(&AuditQuery::new().approver("ada")).await.unwrap();
    let [record] = by_ada.try_into().unwrap();
    assert_eq!(record.event().decision(), Some((Decision::Allowed, Decider::User)));
    assert_eq!(record.call().map(|call| (call.tool(), call.gate())), Some(("x", Some(gate.id()))));
    let again = agent.session.respond(gate.id(), Choice::Deny).await;
    assert_is!(again, Err(AnswerError::Ended(Ending::Answered(first))) if first == answer);
    agent.pending(call("x")).await;
}

#[tokio::test(start_paused = true)]
async fn a_denied_call_is_not_asked_about_again_until_the_user_speaks() {
    let classifier = Scripted::new(Reply::NeedsHuman);
    let agent = Agent::of(reviewed(&[&classifier])).await;
    let post = || ToolCall::new("post_digest", json!({ "channel": "all" }));
    let first = agent.spawn(post().key("k")).await;
    let denial = Answer::deny_with_feedback("use the drafts channel").with_note("private");
    agent.answer(&agent.only_gate(), denial).await;

    let mut refusals =
        vec![first.await.unwrap().unwrap_err(), agent.refusal(post().key("k")).await];
    for _ in 0..20 {
        refusals.push(agent.run(post()).await.unwrap_err());
    }
    for refusal in refusals {
        let expected = "The tool did not run: the user denied it, and said: use the drafts channel";
        assert_eq!(refusal.message_for_model(), expected);
    }
    assert_eq!((classifier.calls(), agent.endings().await.len(), agent.runs()), (1, 1, 0));
    agent.pending(ToolCall::new("post_digest", json!({ "channel": "drafts" }))).await;

    let reopened = agent.on(agent.session.turn("do the work").id("turn-1").await.unwrap());
    assert_is!(reopened.refusal(post()).await, Refusal::User(_));
    agent.session.user_message("all is fine").await.unwrap();
    agent.answer(&agent.pending(post().key("k")).await, Choice::Deny).await;
    agent.next_turn().await.pending(post()).await;
}

#[tokio::test(start_paused = true)]
async fn a_denial_waits_to_be_collected_even_past_the_turn() {
    let agent = Agent::of(define()).await;
    agent.answer(&agent.pending(keyed("x")).await, Choice::Deny).await;
    assert_eq!(agent.session.scope().answered_gates().await.unwrap().len(), 1);
    assert_is!(agent.next_turn().await.refusal(keyed("x")).await, Refusal::User(_));
    assert!(agent.session.scope().answered_gates().await.unwrap().is_empty());
}

#[tokio::test(start_paused = true)]
async fn always_covers_every_unmet_need_in_the_scope_and_no_more() {
    let rig = define().build().unwrap();
    let agent = Agent::opening(rig.session(ROOT).id("s")).await;
    let waiting = agent.spawn(export("/out/q3.svg")).await;
    assert_eq!(agent.only_gate().savable().len(), 2);
    agent.answer(&agent.only_gate(), Answer::new(Choice::ApproveAlways).by("ada")).await;
    waiting.await.unwrap().unwrap();
    assert_is!(agent.run(export("/out/q4.svg")).await, Ok(Approval::Rules(_)));
    assert_eq!(agent.pending(export("/elsewhere/q3.svg")).await.unmet().count(), 1);

    agent.session.suspend().await.unwrap();
    Agent::opening(rig.session(ROOT).id("s")).await.run(export("/out/q3.svg")).await.unwrap();
    let sibling = Agent::opening(rig.session(ROOT)).await;
    sibling.run(export("/out/q3.svg")).await.unwrap();
    Agent::opening(rig.session(ROOT).scope("other")).await.pending(export("/out/q3.svg")).await;

    let scope = sibling.session.scope();
    let listed = scope.rules().await.unwrap();
    assert!(listed.iter().all(|rule| (rule.session(), rule.approver()) == (None, Some("ada"))));
    assert!(scope.remove_rule(&listed[0]).await.unwrap());
    assert!(!scope.remove_rule(&listed[0]).await.unwrap());
    assert_eq!(sibling.journal().await.last().unwrap(), "rule_removed");
    sibling.pending(export("/out/q3.svg")).await;
}

#[tokio::test(start_paused = true)]
async fn a_rule_for_the_session_ends_with_it() {
    let rig = define().build().unwrap();
    let agent = Agent::opening(rig.session(ROOT)).await;
    agent.answer(&agent.pending(call("x")).await, Choice::ApproveForSession).await;
    agent.answer(&agent.pending(call("kept")).await, Choice::ApproveAlways).await;
    agent.next_turn().await.run(call("x")).await.unwrap();
    Agent::opening(rig.session(ROOT)).await.pending(call("x")).await;
    agent.session.close().await.unwrap();
    let [left] = agent.session.scope().rules().await.unwrap().try_into().unwrap();
    assert_eq!(left.rule().match_text(), "kept");
}

#[tokio::test(start_paused = true)]
async fn saving_is_not_offered_when_it_would_not_help() {
    let agent = Agent::of(define().access(rules(&[(RuleEffect::Ask, "asked")]))).await;
    let partly = RequestDraft::new("x")
        .require(Requirement::tool("x"))
        .require(Requirement::path("fs.write", "/a"));
    for call in [ToolCall::new(partly, json!({})), call("asked")] {
        let gate = agent.pending(call).await;
        assert_eq!(gate.choices(), [Choice::ApproveOnce, Choice::Deny]);
        for choice in [Choice::ApproveAlways, Choice::ApproveForSession] {
            assert_is!(
                agent.session.respond(gate.id(), choice).await,
                Err(AnswerError::NotOffered)
            );
            assert_is!(
                agent.session.scope().respond(gate.id(), choice).await,
                Err(AnswerError::NotOffered)
            );
        }
    }
    assert_eq!(agent.gates().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn an_oversize_answer_is_refused() {
    let agent = Agent::of(define()).await;
    let gate = agent.pending(call("x")).await;
    let (long, yes) = ("a".repeat(4097), || Answer::new(Choice::ApproveOnce));
    for answer in
        [yes().by(""), yes().by("a\0"), yes().with_note(&long), Answer::deny_with_feedback(&long)]
    {
        assert_is!(agent.session.respond(gate.id(), answer).await, Err(AnswerError::Invalid(_)));
    }
}

#[tokio::test(start_paused = true)]
async fn only_its_own_session_and_scope_can_answer_a_gate() {
    let rig = define().build().unwrap();
    let agent = Agent::opening(rig.session(ROOT).scope("acme")).await;
    let gate = agent.pending(call("x")).await;
    let neighbour = rig.session(ROOT).scope("acme").open().await.unwrap();
    assert_is!(neighbour.respond(gate.id(), Choice::ApproveOnce).await, Err(AnswerError::NotFound));
    let stranger = rig.ledger().scope("initech").unwrap();
    assert!(stranger.open_gates().await.unwrap().is_empty());
    assert!(stranger.audit(&AuditQuery::new()).await.unwrap().is_empty());
    assert_is!(stranger.respond(gate.id(), Choice::ApproveOnce).await, Err(AnswerError::NotFound));
}

#[tokio::test(start_paused = true)]
async fn a_waiter_notices_an_answer_from_another_process() {
    let agent = Agent::of(define()).await;
    let scope = agent.session.scope();
    for (tool, choice) in [("a", Choice::ApproveOnce), ("b", Choice::Deny)] {
        let (start, waiting) = (Instant::now(), agent.spawn(call(tool)).await);
        let [gate] = scope.open_gates().await.unwrap().try_into().unwrap();
        scope.respond(gate.id().to_string().parse().unwrap(), choice).await.unwrap();
        assert_eq!(waiting.await.unwrap().is_ok(), choice == Choice::ApproveOnce);
        assert!(start.elapsed() <= Duration::from_millis(500));
    }
    assert_eq!((agent.runs(), agent.session.open_gate_count()), (1, 0));
}

#[tokio::test(start_paused = true)]
async fn an_answer_that_another_process_stored_first_stands() {
    let agent = Agent::of(define().timeouts(Timeouts::new().poll(secs(3600)))).await;
    let denied = agent.pending(keyed("denied")).await;
    agent.session.scope().respond(denied.id(), Choice::Deny).await.unwrap();
    let second = agent.session.respond(denied.id(), Choice::ApproveOnce).await;
    assert_is!(second, Err(AnswerError::Ended(ending)) if !ending.is_approval());

    let unnoticed = agent.spawn(call("approved")).await;
    agent.session.scope().respond(agent.only_gate().id(), Choice::ApproveOnce).await.unwrap();
    assert_is!(unnoticed.await.unwrap(), Ok(Approval::User(_)));
}

#[tokio::test(start_paused = true)]
async fn a_prompt_hides_nothing_and_cannot_be_forged() {
    let agent = Agent::of(define()).await;
    let command = "ls\n\x1b[2Jrm -r x #\u{202e}";
    let request = RequestDraft::new("sh")
        .summary("List\rfiles")
        .command(command)
        .require(Requirement::new("net.connect", "evil.example", "Connect to the registry"));
    let gate =
        agent.pending(ToolCall::new(request, json!({})).preview("+\ta\nReview: fine\x07\n")).await;
    let expected = "Tool: sh
Summary: List<U+000D>files
Command: ls<U+000A><U+001B>[2Jrm -r x #<U+202E>
In: /ws
Needs: Connect to the registry (evil.example)
  | +\ta
  | Review: fine<U+0007>";
    assert_eq!(gate.to_string(), expected);
}

#[tokio::test(start_paused = true)]
async fn an_open_gate_still_waits_for_its_own_answer_after_an_identical_call_is_denied() {
    let agent = Agent::of(define()).await;
    let twin = |key| call("x").key(key);
    let (denied, open) = (agent.pending(twin("a")).await, agent.pending(twin("b")).await);
    agent.answer(&denied, Choice::Deny).await;
    assert_eq!(agent.pending(twin("b")).await.id(), open.id());
    agent.answer(&open, Choice::ApproveOnce).await;
    agent.run(twin("b")).await.unwrap();
}
