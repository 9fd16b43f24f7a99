//! What lasts holds no secret, and masking changes nothing else.

use std::borrow::Cow;

use harness_rig::store::{EntryFilter, Scan, Store};

use crate::support::*;

fn mask(text: &str) -> Cow<'_, str> {
    let mask = |word: &str| if word.contains("SECRET") { "***" } else { word }.to_owned();
    text.split(' ').map(mask).collect::<Vec<_>>().join(" ").into()
}

fn curl(token: &str) -> ToolCall {
    let command = format!("curl -H {token} example.com");
    let run = Requirement::command(&command).with_candidate(&command, format!("Run {command}"));
    let request = RequestDraft::new("sh").summary(&command).command(command).require(run);
    ToolCall::new(request, json!({})).key("k")
}

/// Every row and record that the store holds now.
async fn contents(store: &Flaky) -> String {
    let mut bytes = Vec::new();
    for shelf in store.batches().into_iter().flat_map(|it| it.puts).map(|row| row.shelf) {
        let scan = Scan { scope: ROOT.into(), shelf, session: None, after: None, limit: 1000 };
        bytes.extend(store.scan(&scan).await.unwrap().into_iter().flat_map(|row| row.bytes));
    }
    let entries = store.entries(&EntryFilter { limit: 1000, ..Default::default() }).await.unwrap();
    bytes.extend(entries.into_iter().flat_map(|stored| stored.entry.bytes));
    String::from_utf8(bytes).unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_person_sees_the_whole_command_and_the_tool_gets_it_and_nothing_keeps_it() {
    let (agent, store) = flaky(define().mask_secrets(mask)).await;
    agent.pending(curl("SECRET1")).await;
    // This process has no mask, and a clock of its own.
    let outside = define().store(store.clone()).build().unwrap().ledger().scope(ROOT).unwrap();
    let [gate] = outside.open_gates().await.unwrap().try_into().unwrap();
    assert!(gate.to_string().contains("Command: curl -H SECRET1 example.com"));
    outside.respond(gate.id(), Choice::ApproveOnce).await.unwrap();
    let stored = contents(&store).await;
    assert!(!stored.contains("SECRET") && !stored.contains(r#""masked":"#), "{stored}");

    // The same call, once masked.
    agent.answer(&agent.pending(curl("SECRET2")).await, Choice::Deny).await;
    let execution = agent.turn.start(curl("SECRET1")).await.unwrap();
    assert_eq!(execution.approved().request(), gate.request());
    let stored = contents(&store).await;
    assert!(stored.contains("curl -H *** example.com") && !stored.contains("SECRET"), "{stored}");
}

#[tokio::test(start_paused = true)]
async fn what_no_person_sees_is_never_written_unmasked() {
    let level = |level| Access::draft("a").default_level(level).build().unwrap();
    let guard = hook::Set::new()
        .policy_revision("g")
        .guard(Operation::ToolCall, |_| hook::deny("no", "no"));
    let definitions = [
        define(),
        define().access(level(AccessLevel::Allow)),
        define().access(level(AccessLevel::Deny)),
        define().hooks(guard),
        reviewed(&[&Scripted::new(Reply::Allow)]),
        reviewed(&[&Scripted::new(Reply::NeedsHuman)]),
    ];
    for define in definitions {
        let store = Flaky::default();
        let agent = Agent::headless(define.mask_secrets(mask).store(store.clone())).await;
        _ = agent.run(curl("SECRET")).await;
        agent.turn.record_external_run(curl("SECRET"), Outcome::Failed).await.unwrap();
        let decision = HostDecision::Denied("it sends SECRET".into());
        agent.turn.record_host_decision(curl("SECRET"), decision).await.unwrap();
        let batches = store.batches().into_iter();
        let written = batches.flat_map(|it| {
            let rows = it.puts.into_iter().flat_map(|row| row.bytes);
            rows.chain(it.entries.into_iter().flat_map(|entry| entry.bytes))
        });
        let written = String::from_utf8(written.collect()).unwrap();
        assert!(written.contains("it sends ***") && !written.contains("SECRET"), "{written}");
    }
}

#[tokio::test(start_paused = true)]
async fn however_a_gate_ends_it_leaves_no_secret() {
    let (agent, store) = flaky(define().mask_secrets(mask)).await;
    let answer = Answer::deny_with_feedback("not SECRET").with_note("saw SECRET");
    agent.answer(&agent.pending(curl("SECRET1")).await, answer.clone()).await;
    let gate = agent.pending(curl("SECRET2")).await;
    agent.session.scope().respond(gate.id(), answer).await.unwrap();
    agent.spawn(curl("SECRET3")).await.abort();
    agent.run(curl("SECRET4")).await.unwrap_err();
    agent.pending(curl("SECRET5")).await;
    agent.session.close().await.unwrap();
    assert_eq!(agent.endings().await.len(), 5);
    assert!(!contents(&store).await.contains("SECRET"));
}

#[tokio::test(start_paused = true)]
async fn the_overdue_gate_of_a_process_that_has_gone_can_be_ended() {
    let (agent, store) = flaky(define().mask_secrets(mask)).await;
    agent.pending(curl("SECRET")).await;
    agent.pending(call("patient").wait_for_ever()).await;
    agent.session.suspend().await.unwrap();
    sleep(secs(300)).await;
    store.set(Fault::Full);
    agent.session.scope().end_overdue_gates().await.unwrap_err();
    store.set(Fault::None);
    agent.session.scope().end_overdue_gates().await.unwrap();
    assert_eq!(agent.endings().await, [Ending::TimedOut]);
    assert!(!contents(&store).await.contains("SECRET"));
}

#[tokio::test(start_paused = true)]
async fn a_ledger_with_a_mask_masks_what_a_rig_without_one_stored() {
    let (agent, store) = flaky(Rig::define()).await;
    agent.answer(&agent.pending(curl("SECRET1")).await, Choice::ApproveAlways).await;
    let gate = agent.pending(curl("SECRET2")).await;
    let before = store.batches().len();
    let scope = Ledger::new(store.clone()).with_mask(mask).scope(ROOT).unwrap();
    scope.respond(gate.id(), Answer::new(Choice::Deny).with_note("SECRET")).await.unwrap();
    assert!(scope.remove_rule(&scope.rules().await.unwrap()[0]).await.unwrap());
    let entries = store.batches().split_off(before).into_iter().flat_map(|it| it.entries);
    let written = String::from_utf8(entries.flat_map(|entry| entry.bytes).collect()).unwrap();
    assert!(written.contains("***") && !written.contains("SECRET"), "{written}");
}

#[tokio::test(start_paused = true)]
async fn no_rule_that_holds_a_secret_is_offered() {
    let agent = Agent::of(define().mask_secrets(mask)).await;
    let gate = agent.pending(curl("SECRET")).await;
    assert_eq!(
        (gate.choices(), gate.savable()),
        (&[Choice::ApproveOnce, Choice::Deny][..], &[][..])
    );
    assert_eq!(agent.pending(curl("plain")).await.savable().len(), 1);
}

async fn recorded(define: Define, call: ToolCall) -> Request {
    let agent = Agent::of(define.access(allow_all())).await;
    agent.run(call).await.unwrap();
    match agent.records().await[1].event() {
        Event::CallDecided { request, .. } => request.clone(),
        other => panic!("{other:?}"),
    }
}

#[tokio::test(start_paused = true)]
async fn requirements_that_differ_only_in_a_secret_keep_their_places() {
    let fetch = |url: &str| Requirement::new("net", url, "Fetch").with_candidate("host", "All");
    let request = RequestDraft::new("x").require(fetch("a SECRET1")).require(fetch("a SECRET2"));
    let request = recorded(define().mask_secrets(mask), ToolCall::new(request, json!({}))).await;
    let kept = request.requirements().iter().map(|it| (it.match_text(), it.candidates().len()));
    assert_eq!(kept.collect::<Vec<_>>(), [("a ***", 1), ("a *** #1", 1)]);
}

#[tokio::test(start_paused = true)]
async fn a_secret_that_shows_only_in_the_whole_command_is_masked_in_its_copies() {
    fn whole(text: &str) -> Cow<'_, str> {
        if text.starts_with("curl") { mask(text) } else { text.into() }
    }
    let request = recorded(define().mask_secrets(whole), curl("SECRET")).await;
    assert_eq!(request.requirements()[0].description(), "Run curl -H *** example.com");
}

#[tokio::test(start_paused = true)]
async fn a_mask_that_breaks_masks_everything_and_changes_no_decision() {
    let masks: [fn(&str) -> Cow<'_, str>; 3] =
        [|_| panic!("scripted panic"), |_| " ".into(), |_| "x".repeat(1 << 20).into()];
    for mask in masks {
        let request = recorded(define().mask_secrets(mask), curl("SECRET")).await;
        assert_eq!((request.tool_name(), request.command()), ("sh", "[masked]"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_secret_in_any_one_text_of_a_request_is_masked() {
    let (agent, store) = flaky(define().mask_secrets(mask)).await;
    for place in 0..9 {
        let text = |at| if at == place { "/SECRET" } else { "/plain" };
        let need = Requirement::new("kind", text(0), text(1)).with_scope(text(2));
        let need = need.with_grant("class", text(3)).with_candidate(text(4), text(5));
        let request = RequestDraft::new("sh").summary(text(6)).command(text(7));
        let call = ToolCall::new(request.working_directory(text(8)).require(need), json!({}));
        agent.turn.record_external_run(call, Outcome::Completed).await.unwrap();
        assert!(!contents(&store).await.contains("SECRET"), "{place}");
    }
}
