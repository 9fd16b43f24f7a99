//! Approving with other arguments.

use serde_json::Value;

use crate::support::*;

const FINANCE: &[&str] = &["finance"];

fn open_to_change(amount: i64) -> ToolCall {
    refund(amount).accept_changes(|arguments| Some(ToolCall::new("refund", arguments)))
}

fn to(amount: i64) -> Answer {
    Answer::approve_with_changes(json!({ "amount": amount })).by("ada").with_roles(["finance"])
}

/// Changes a refund of 900, and gives the gate at which that happened.
async fn change(agent: &Agent, answer: Answer) -> Gate {
    let gate = agent.pending(open_to_change(900)).await;
    agent.answer(&gate, answer).await;
    gate
}

async fn arguments_run(agent: &Agent) -> Value {
    agent.turn.start(open_to_change(900)).await.unwrap().approved().arguments().clone()
}

#[tokio::test(start_paused = true)]
async fn the_tool_gets_the_changed_arguments_once_and_the_model_is_told() {
    let store = Flaky::default();
    let agent = join(define(), &store).await;
    let turn = agent.turn.clone();
    let task = tokio::spawn(async move { turn.start(open_to_change(900)).await });
    settle().await;
    let gate = agent.only_gate();
    outside(&store).respond(gate.id(), to(40)).await.unwrap();

    let execution = task.await.unwrap().unwrap();
    let approved = execution.approved();
    assert_eq!(*approved.arguments(), json!({ "amount": 40, "card": "CANARY" }));
    assert_eq!((approved.key(), approved.changed_by().unwrap().approver()), ("r900", Some("ada")));
    assert!(approved.note_for_model().unwrap().contains(r#""amount":40"#));
    execution.finish(Outcome::Completed).await.unwrap();

    assert_is!(agent.run(open_to_change(900)).await, Err(Refusal::AlreadyRan(_)));
    let records = agent.records().await;
    let decisions: Vec<_> =
        records.iter().filter_map(|it| Some(it.event().decision()?.0)).collect();
    assert_eq!(decisions, [Decision::Changed, Decision::Allowed]);
    assert_eq!(records.last().unwrap().call().unwrap().replaces(), Some(gate.id()));
    assert!(!json!(records).to_string().contains("amount") && !written(&store).contains("CANARY"));
}

#[tokio::test(start_paused = true)]
async fn the_original_can_never_run() {
    let store = Flaky::default();
    let agent = join(define(), &store).await;
    change(&agent, to(40)).await;
    let lax = join(define().access(allow_all()), &store).await.next_turn().await;
    for _ in 0..2 {
        assert_is!(lax.run(refund(900)).await, Err(Refusal::Invalid(_)));
        sleep(2 * DAY).await;
    }
    assert_eq!(arguments_run(&lax).await["amount"], 40);
}

#[tokio::test(start_paused = true)]
async fn whole_arguments_replace_all_and_a_patch_keeps_the_rest() {
    let whole = Answer::approve_with_arguments(json!({ "amount": 0.1 + 0.2, "x": null }));
    let patch = Answer::approve_with_changes(json!({ "card": null, "to": { "a": 1, "b": null } }));
    for (answer, expected) in [
        (whole, json!({ "amount": 0.1 + 0.2, "x": null })),
        (patch, json!({ "amount": 900, "to": { "a": 1 } })),
    ] {
        let agent = Agent::of(define()).await;
        change(&agent, answer).await;
        assert_eq!(arguments_run(&agent).await, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn guards_deny_rules_and_budgets_see_the_new_call() {
    let guard = |call: &hook::Call| match call.tool().unwrap().arguments()["amount"].as_i64() {
        Some(13) => hook::deny("unlucky", "No."),
        _ => Ok(()),
    };
    for (amount, refusal) in [(13, "No."), (5000, "rule `deny refund`"), (1001, "the budget `cap`")]
    {
        let define = shop(|it| {
            let it = it.rule(CallRule::deny("refund").when(above(2000)));
            it.budget(Budget::sum("cap", "refund", "amount", 1000).refusing())
        });
        let hooks = hook::Set::new().policy_revision("1").guard(Operation::ToolCall, guard);
        let agent = Agent::of(define.hooks(hooks)).await;
        change(&agent, to(amount)).await;
        let said = agent.run(open_to_change(900)).await.unwrap_err().to_string();
        assert!(said.contains(refusal), "{said}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_objection_that_the_person_never_saw_is_put_to_a_person() {
    let rules = |it: CallRulesDraft| {
        let it = it.rule(CallRule::ask("refund").when(above(50)).named("large"));
        let it = it.rule(CallRule::ask("refund").when(above(2000)).named("huge"));
        it.budget(Budget::sum("cap", "refund", "amount", 1000).when(up_to(2000)))
    };
    for (amount, is_asked) in [(800, false), (1500, true), (5000, true)] {
        let agent = Agent::of(shop(rules)).await;
        change(&agent, to(amount)).await;
        let submitted = agent.turn.submit(open_to_change(900)).await.unwrap();
        assert_eq!(matches!(submitted, Submitted::Pending(_)), is_asked, "{amount}");
    }
}

#[tokio::test(start_paused = true)]
async fn earlier_approvals_are_void_and_the_change_is_the_first_of_the_new_ones() {
    let two = shop(|it| it.rule(CallRule::ask("refund").role("finance").approvers(2)));
    let agent = join(two, &Flaky::default()).await;
    let first = agent.pending(open_to_change(900)).await;
    agent.answer(&first, yes("bob", FINANCE)).await;
    for unqualified in [to(800).by("cy"), to(800).with_roles(["support"])] {
        assert_is!(
            agent.session.respond(first.id(), unqualified).await,
            Err(AnswerError::Unqualified(_))
        );
    }
    agent.answer(&first, to(800)).await;

    let second = agent.pending(open_to_change(900)).await;
    assert_eq!(second.approvals(), [yes("ada", FINANCE)]);
    assert_is!(
        agent.session.respond(second.id(), yes("ada", FINANCE)).await,
        Err(AnswerError::Unqualified(_))
    );
    agent.answer(&second, yes("bob", FINANCE)).await;
    assert_eq!(arguments_run(&agent).await["amount"], 800);
}

#[tokio::test(start_paused = true)]
async fn a_change_that_is_not_offered_or_not_usable_leaves_the_gate_open() {
    let define = shop(|it| it.show("refund", ["amount"]));
    let agent = Agent::of(define.mask_secrets(|text| text.replace("hunter2", "***").into())).await;
    let fixed = agent.pending(refund(1)).await;
    assert!(!fixed.choices().contains(&Choice::ApproveWithChanges));
    assert_is!(agent.session.respond(fixed.id(), to(2)).await, Err(AnswerError::NotOffered));

    let gate = agent.pending(open_to_change(900)).await;
    let deep = (0..120).fold(json!(1), |inner, _| json!({ "a": inner }));
    let patches =
        [json!([1]), json!({}), json!({ "amount": 900 }), json!({ "key": "hunter2" }), deep];
    let same = Answer::approve_with_arguments(json!({ "card": "CANARY", "amount": 900 }));
    for answer in patches
        .map(Answer::approve_with_changes)
        .into_iter()
        .chain([same, Choice::ApproveWithChanges.into()])
    {
        assert_is!(agent.session.respond(gate.id(), answer).await, Err(AnswerError::Invalid(_)));
    }
    assert_eq!(agent.gates().len(), 2);
    let deepest = (0..112).fold(json!(1), |inner, _| json!({ "a": inner }));
    agent.answer(&gate, Answer::approve_with_changes(deepest)).await;
    assert!(arguments_run(&agent).await["a"].is_object());
}

#[tokio::test(start_paused = true)]
async fn it_cannot_be_changed_back_or_into_another_tool() {
    let agent =
        join(shop(|it| it.rule(CallRule::ask("refund").approvers(2))), &Flaky::default()).await;
    change(&agent, to(800)).await;
    change(&agent, to(900)).await;
    assert_is!(agent.run(open_to_change(900)).await, Err(Refusal::Invalid(_)));

    let agent = Agent::of(define()).await;
    let other = || refund(900).accept_changes(|arguments| Some(ToolCall::new("delete", arguments)));
    agent.answer(&agent.pending(other()).await, to(1)).await;
    assert_is!(agent.run(other()).await, Err(Refusal::Invalid(_)));
}

#[tokio::test(start_paused = true)]
async fn a_denial_outranks_a_change_that_was_said_to_have_failed() {
    let (agent, store) = flaky(define()).await;
    let gate = agent.pending(open_to_change(900)).await;
    store.set(Fault::Late);
    agent.session.respond(gate.id(), to(40)).await.unwrap_err();
    store.set(Fault::None);
    assert_eq!(store.land().await, 1);
    agent.answer(&gate, Choice::Deny).await;
    assert_is!(agent.run(open_to_change(900)).await, Err(Refusal::User(_)));
}

#[tokio::test(start_paused = true)]
async fn once_the_changed_call_has_started_nobody_is_told_that_they_stopped_it() {
    let store = Flaky::default();
    let (agent, other) = (join(define(), &store).await, join(define(), &store.beside()).await);
    let gate = agent.pending(open_to_change(900)).await;
    store.set(Fault::Late);
    agent.session.respond(gate.id(), to(40)).await.unwrap_err();
    store.set(Fault::None);
    store.land().await;
    assert_eq!(arguments_run(&other).await["amount"], 40);
    assert_is!(agent.session.respond(gate.id(), Choice::Deny).await, Err(AnswerError::Ended(_)));
}

#[tokio::test(start_paused = true)]
async fn a_denial_that_was_told_as_unrecorded_outranks_a_change_that_came_first() {
    let store = Flaky::default();
    let (agent, other) = (join(define(), &store).await, join(define(), &store.beside()).await);
    let gate = agent.pending(open_to_change(900)).await;
    settle().await;
    store.set(Fault::LostReplyAndDown);
    outside(&store.beside()).respond(gate.id(), to(40)).await.unwrap();
    drop(other.permit(open_to_change(900)).await);
    let told = agent.session.respond(gate.id(), Choice::Deny).await;
    assert_is!(told, Err(AnswerError::Unrecorded(_)));
    store.set(Fault::None);
    sleep(secs(10)).await;
    assert_is!(other.run(open_to_change(900)).await, Err(Refusal::User(_)));
}

#[tokio::test(start_paused = true)]
async fn a_permit_for_the_original_starts_neither_call() {
    let store = Flaky::default();
    let permit = join(define().access(allow_all()), &store).await.permit(open_to_change(900)).await;
    change(&join(define(), &store).await, to(40)).await;
    assert_is!(permit.start().await, Err(Refusal::Stale));
}

#[tokio::test(start_paused = true)]
async fn a_change_answers_every_objection_that_was_shown_until_it_lapses() {
    for (waited, is_good) in [(secs(59), true), (secs(60), false)] {
        let ask = |name| CallRule::ask("refund").named(name);
        let define = shop(|it| it.rule(ask("one")).rule(ask("two")));
        let agent = Agent::of(define.timeouts(Timeouts::new().approval(secs(60)))).await;
        change(&agent, to(40)).await;
        sleep(waited).await;
        let submitted = agent.turn.submit(open_to_change(900)).await.unwrap();
        assert_eq!(matches!(submitted, Submitted::Permitted(_)), is_good);
    }
}
