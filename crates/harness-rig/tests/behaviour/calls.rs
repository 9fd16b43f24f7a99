//! Keys, digests, sessions and sub-agents.

use serde_json::Value;

use crate::support::*;

fn quota(arguments: Value) -> ToolCall {
    ToolCall::new("set_quota", arguments).key("c1")
}

#[tokio::test(start_paused = true)]
async fn an_allowed_call_runs_after_one_commit_and_is_recorded_in_order() {
    let store = Flaky::default();
    let agent = Agent::of(define().access(allow_all()).store(store.clone())).await;
    let before = store.batches().len();
    let commits = agent.turn.call(call("read"), async |_| Ok::<_, ()>(store.batches().len())).await;
    assert_eq!(commits.unwrap(), Ok(before + 1));
    agent.session.close().await.unwrap();
    let expected = [
        "session_opened",
        "call_decided",
        "execution_started",
        "execution_finished",
        "session_closed",
    ];
    assert_eq!(agent.journal().await, expected);
    assert_eq!(agent.rulings().await, [Ruling::Allowed(vec![DecidedBy::DefaultAccess])]);
}

#[tokio::test(start_paused = true)]
async fn a_deny_rule_refuses_and_names_itself() {
    let agent = Agent::of(define().access(rules(&[(RuleEffect::Deny, "drop_*")]))).await;
    let refusal = agent.run(call("drop_table")).await.unwrap_err();
    assert_is!(&refusal, Refusal::Rule(DecidedBy::Rule(_)));
    assert!(refusal.message_for_model().contains("deny tool.invoke drop_*"));
    assert_is!(&agent.rulings().await[..], [Ruling::Denied(_)]);
    assert_eq!(agent.runs(), 0);
}

#[tokio::test(start_paused = true)]
async fn an_access_source_that_panics_denies() {
    let source = |_: &Requirement| -> Result<AccessLevel, BoxError> { panic!("scripted panic") };
    let access = Access::draft("a").source(Requirement::TOOL_INVOKE, source).build().unwrap();
    let agent = Agent::of(define().access(access)).await;
    assert_is!(agent.run(call("x")).await, Err(Refusal::Rule(DecidedBy::AccessFailure(_))));
}

#[tokio::test(start_paused = true)]
async fn an_undescribed_tool_is_gated_and_its_arguments_are_shown() {
    let agent = Agent::of(define()).await;
    let gate = agent.pending(ToolCall::new("pay", json!({ "to": "x", "sum": 5 }))).await;
    assert_eq!(gate.unmet().collect::<Vec<_>>(), [&Requirement::tool("pay")]);
    assert_eq!(gate.preview(), Some(r#"{"sum":5,"to":"x"}"#));
}

#[tokio::test(start_paused = true)]
async fn the_session_completes_a_request_and_a_permit_shows_its_grants() {
    let agent = Agent::of(define().access(allow_all())).await;
    let request = RequestDraft::new("sh")
        .command("ls")
        .execution_id("mine")
        .require(Requirement::command("ls"));
    let permit = agent.permit(ToolCall::new(request, json!({}))).await;
    assert_eq!(permit.request().working_directory(), ROOT);
    assert!(permit.request().execution_id().parse::<Uuid>().is_ok());
    assert!(permit.request().expires_at_unix_milli() > 1_800_000_000_000);
    let grants: Vec<_> = permit.grants().map(|grant| (grant.class(), grant.target())).collect();
    assert_eq!(grants, [("command.start.v1", "ls")]);
}

#[tokio::test(start_paused = true)]
async fn what_runs_is_what_was_approved() {
    let agent = Agent::of(define()).await;
    let blue = json!({ "team": "blue", "gb": 5 });
    agent.answer(&agent.pending(quota(blue.clone())).await, Choice::ApproveOnce).await;

    let described = |draft: RequestDraft| ToolCall::new(draft, blue.clone()).key("c1");
    let draft = || RequestDraft::new("set_quota");
    let others = [
        quota(json!({ "team": "blue", "gb": 500 })),
        quota(blue.clone()).preview("another diff"),
        quota(blue.clone()).key("c2"),
        described(RequestDraft::new("set_limit")),
        described(draft().working_directory("/ws/sub")),
        described(draft().command("other")),
        described(draft().require(Requirement::tool("set_quota").with_candidate("*", "All"))),
        described(draft().require(Requirement::path("fs.write", "/etc/quota"))),
    ];
    for (index, other) in others.into_iter().enumerate() {
        agent.pending(other).await;
        assert_eq!(agent.gates().len(), index + 1);
    }

    let reordered: Value = serde_json::from_str(r#"{"gb":5,"team":"blue"}"#).unwrap();
    let ran =
        agent.turn.call(quota(reordered), async |it| Ok::<_, ()>(it.arguments().clone())).await;
    assert_eq!(ran.unwrap(), Ok(blue));
}

#[tokio::test(start_paused = true)]
async fn the_same_call_joins_its_gate_and_runs_once() {
    let agent = Agent::of(define().gate_caps(GateCaps::new().max_open(1))).await;
    let (first, second) = tokio::join!(agent.spawn(keyed("x")), agent.spawn(keyed("x")));
    assert_eq!(agent.pending(keyed("x")).await.id(), agent.only_gate().id());
    agent.answer(&agent.only_gate(), Choice::ApproveOnce).await;
    let results = [first.await.unwrap(), second.await.unwrap()];
    assert_eq!((agent.runs(), results.iter().filter(|result| result.is_ok()).count()), (1, 1));
    assert_is!(agent.run(keyed("x")).await, Err(Refusal::AlreadyRan(Outcome::Completed)));
}

#[tokio::test(start_paused = true)]
async fn a_pending_call_can_be_collected_with_the_key_that_its_gate_shows() {
    let agent = Agent::of(define()).await;
    let gate = agent.pending(call("x")).await;
    agent.answer(&gate, Choice::ApproveOnce).await;
    let permit = agent.permit(call("x").key(gate.call_key())).await;
    assert_eq!(permit.request(), gate.request());
}

#[tokio::test(start_paused = true)]
async fn parallel_calls_have_their_own_gates() {
    let agent = Agent::of(define()).await;
    let mut tasks = Vec::new();
    for room in [1, 2, 3] {
        tasks.push(agent.spawn(ToolCall::new("book_room", json!({ "room": room }))).await);
    }
    let [one, two, three] = agent.gates().try_into().unwrap();
    agent.answer(&three, Choice::ApproveOnce).await;
    agent.answer(&one, Choice::Deny).await;
    settle().await;
    assert_is!((&mut tasks[0]).await.unwrap(), Err(Refusal::User(_)));
    assert_is!((&mut tasks[2]).await.unwrap(), Ok(Approval::User(_)));
    assert_eq!(
        (agent.runs(), agent.only_gate().id(), tasks[1].is_finished()),
        (1, two.id(), false)
    );
}

#[tokio::test(start_paused = true)]
async fn identical_calls_have_two_gates_and_one_yes_releases_one_run() {
    let agent = Agent::of(define()).await;
    let (first, second) = (agent.spawn(call("x")).await, agent.spawn(call("x")).await);
    let [one, two] = agent.gates().try_into().unwrap();
    agent.answer(&one, Choice::Deny).await;
    agent.answer(&two, Choice::ApproveOnce).await;
    assert!(first.await.unwrap().is_err() && second.await.unwrap().is_ok());
    assert_eq!(agent.runs(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_late_answer_does_not_reach_a_new_call_with_the_same_key() {
    let agent = Agent::of(define()).await;
    let cancelled = agent.spawn(call("rename_tag").key("c1")).await;
    let first = agent.only_gate();
    cancelled.abort();
    settle().await;
    let _second = agent.spawn(call("purge_tags").key("c1")).await;
    let late = agent.session.respond(first.id(), Choice::ApproveOnce).await;
    assert_is!(late, Err(AnswerError::Ended(Ending::Abandoned)));
    settle().await;
    assert_eq!((agent.only_gate().request().tool_name(), agent.runs()), ("purge_tags", 0));
}

#[tokio::test(start_paused = true)]
async fn a_sub_agent_shares_gates_rules_caps_and_denials() {
    let define = define()
        .access(rules(&[(RuleEffect::Deny, "wipe")]))
        .gate_caps(GateCaps::new().max_open(1));
    let parent = Agent::of(define).await;
    let child = parent.on(parent.turn.child("indexer", "index it").await.unwrap());
    let fetch = child.spawn(call("fetch_catalog")).await;
    let gate = parent.only_gate();
    assert_eq!((gate.agent(), gate.turn()), (Some("indexer"), "turn-1"));
    assert!(gate.to_string().contains("Sub-agent: indexer"));
    assert_is!(parent.refusal(call("other")).await, Refusal::OverCapacity);
    parent.answer(&gate, Choice::ApproveOnce).await;
    fetch.await.unwrap().unwrap();

    assert_is!(child.refusal(call("wipe")).await, Refusal::Rule(_));
    parent.answer(&parent.pending(call("post")).await, Choice::Deny).await;
    let grandchild = child.on(child.turn.child("poster", "post it").await.unwrap());
    assert_is!(grandchild.refusal(call("post")).await, Refusal::User(_));
    assert_eq!(grandchild.pending(call("y")).await.agent(), Some("indexer/poster"));
}

#[tokio::test(start_paused = true)]
async fn with_nobody_to_ask_a_call_is_refused_at_once() {
    let parent = Agent::headless(define()).await;
    let child = parent.on(parent.turn.child("indexer", "index it").await.unwrap());
    let start = Instant::now();
    for refusal in [child.run(keyed("x")).await.unwrap_err(), child.refusal(keyed("x")).await] {
        assert_is!(&refusal, Refusal::ApprovalRequired(_));
        assert!(refusal.message_for_model().contains("approval required"));
    }
    assert_eq!((start.elapsed(), parent.session.open_gate_count()), (Duration::ZERO, 0));
    assert_eq!(parent.endings().await, [Ending::Unattended, Ending::Unattended]);
}

#[tokio::test(start_paused = true)]
async fn bad_calls_are_refused_by_field() {
    let agent = Agent::of(define().access(allow_all())).await;
    let nested = |depth| (0..depth).fold(json!(1), |inner, _| Value::Array(vec![inner]));
    agent.run(ToolCall::new("x", nested(128))).await.unwrap();
    agent
        .run(ToolCall::new("x", json!("a".repeat((16 << 20) - 2))).key("k".repeat(256)))
        .await
        .unwrap();
    let cases = [
        (ToolCall::new("x", nested(129)), "call.arguments"),
        (ToolCall::new("x", json!("a".repeat((16 << 20) - 1))), "call.arguments"),
        (call("x").key(""), "call.key"),
        (call("x").key("a\0b"), "call.key"),
        (call("x").key("k".repeat(257)), "call.key"),
        (call("x").preview("p".repeat((1 << 20) + 1)), "call.preview"),
        (call(" x"), "request.tool_name"),
        (call("a\x1bb"), "request.tool_name"),
    ];
    for (call, field) in cases {
        assert_is!(agent.refusal(call).await, Refusal::Invalid(error) if error.field() == field);
    }
}

#[tokio::test(start_paused = true)]
async fn a_session_is_scoped_by_its_root_unless_told_otherwise() {
    let rig = define().build().unwrap();
    let opened = async |draft: SessionDraft| {
        let session = draft.open().await.unwrap();
        (session.scope().name().to_owned(), session.workspace_root().map(str::to_owned))
    };
    assert_eq!(opened(rig.session("/ws//a/./")).await, ("/ws/a".into(), Some("/ws/a".into())));
    assert_eq!(opened(rig.session(ROOT).scope("acme")).await, ("acme".into(), Some(ROOT.into())));
    assert_eq!(opened(rig.session_without_workspace()).await, ("default".into(), None));
    assert_eq!(
        opened(rig.session(".")).await.0,
        std::env::current_dir().unwrap().to_str().unwrap()
    );

    let bad = [
        rig.session("/ws/../etc"),
        rig.session(""),
        rig.session(ROOT).id(" "),
        rig.session(ROOT).scope("a\n"),
        rig.session(ROOT).label(""),
    ];
    for draft in bad {
        assert_is!(draft.open().await, Err(SessionError::Invalid(_)));
    }
}

#[test]
fn outside_a_runtime_opening_is_an_error() {
    let open = std::pin::pin!(Rig::define().build().unwrap().session(ROOT).open());
    let result = open.poll(&mut std::task::Context::from_waker(std::task::Waker::noop()));
    assert_is!(result, std::task::Poll::Ready(Err(SessionError::NoRuntime)));
}

#[test]
fn handles_can_cross_threads() {
    fn shared<T: Send + Sync>() {}
    shared::<(Rig, Define, Session, SessionDraft, Turn, Gates, Gate, Scope, Ledger, ToolCall)>();
    shared::<(Permit, Execution, Approved, Refusal, SessionError, AnswerError, DefinitionError)>();
}

#[tokio::test(start_paused = true)]
async fn an_external_run_is_recorded_and_approves_nothing() {
    let agent = Agent::of(define()).await;
    agent.turn.record_external_run(keyed("x"), Outcome::Failed).await.unwrap();
    let record = agent.records().await.pop().unwrap();
    assert_is!(record.event(), Event::ExternalRun { outcome: Outcome::Failed, .. });
    assert_eq!((record.call().unwrap().key(), record.event().decision()), ("x-1", None));
    agent.pending(keyed("x")).await;
}
