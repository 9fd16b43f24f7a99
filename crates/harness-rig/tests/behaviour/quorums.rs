//! Who may approve.

use crate::support::*;

const FINANCE: &[&str] = &["finance"];

fn two_of_finance() -> Define {
    shop(|it| it.rule(CallRule::ask("refund").role("finance").approvers(2)))
}

async fn why_not(agent: &Agent, gate: &Gate, answer: Answer) -> Unqualified {
    match agent.session.respond(gate.id(), answer).await {
        Err(AnswerError::Unqualified(why)) => why,
        other => panic!("{other:?}"),
    }
}

#[tokio::test(start_paused = true)]
async fn it_runs_after_two_different_people_with_the_role_neither_the_requester() {
    let agent = join(two_of_finance(), &Flaky::default()).await;
    let task = agent.spawn(refund(900)).await;
    let gate = agent.only_gate();
    assert!(
        gate.to_string()
            .contains("Approvers: 2 people with the role `finance`, other than the requester")
    );

    agent.answer(&gate, yes("ada", FINANCE)).await;
    for (answer, why) in [
        (Answer::new(Choice::ApproveOnce).with_roles(["finance"]), Unqualified::Unnamed),
        (yes("bob", &["support"]), Unqualified::LacksRole("finance".into())),
        (yes("Cy", FINANCE), Unqualified::Requester),
        (yes("ADA ", FINANCE), Unqualified::AlreadyApproved),
    ] {
        assert_eq!(why_not(&agent, &gate, answer).await, why);
    }
    let always = agent
        .session
        .respond(gate.id(), Answer::new(Choice::ApproveAlways).by("bob").with_roles(["finance"]));
    assert_is!(always.await, Err(AnswerError::NotOffered));
    settle().await;
    assert_eq!((agent.runs(), agent.only_gate().approvals()), (0, &[yes("ada", FINANCE)][..]));

    agent.answer(&gate, yes("bob", FINANCE)).await;
    task.await.unwrap().unwrap();
    let records = agent.records().await;
    assert_eq!(
        records.iter().filter_map(|it| it.event().approver()).collect::<Vec<_>>(),
        ["ada", "bob"]
    );
    assert!(records.iter().filter_map(Record::call).all(|call| call.requester() == Some("cy")));
}

#[tokio::test(start_paused = true)]
async fn a_partial_approval_survives_a_restart_and_reaches_other_processes() {
    let store = Flaky::default();
    let first = join(two_of_finance(), &store).await;
    let gate = first.pending(refund(900)).await;
    let watcher = join(two_of_finance(), &store).await;
    let mut gates = watcher.session.gates();
    assert_is!(gates.next().await, Some(GateEvent::Opened(_)));
    first.answer(&gate, yes("ada", FINANCE)).await;
    drop(first);
    assert_is!(gates.next().await, Some(GateEvent::PartlyApproved(it)) if it.approvals().len() == 1);

    let second = join(two_of_finance(), &store).await;
    assert!(second.pending(refund(900)).await.to_string().contains("\nApproved by: ada"));
    second.session.scope().respond(gate.id(), yes("bob", FINANCE)).await.unwrap();
    second.run(refund(900)).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn two_approvals_at_once_are_both_counted() {
    let store = Flaky::default();
    let (one, other) = (join(two_of_finance(), &store).await, join(two_of_finance(), &store).await);
    let gate = one.pending(refund(900)).await;
    store.set(Fault::Slow);
    tokio::join!(one.answer(&gate, yes("ada", FINANCE)), other.answer(&gate, yes("bob", FINANCE)));
    one.run(refund(900)).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn one_denial_from_anybody_ends_it() {
    let agent = join(two_of_finance(), &Flaky::default()).await;
    let gate = agent.pending(refund(900)).await;
    agent.answer(&gate, yes("ada", FINANCE)).await;
    agent.answer(&gate, Choice::Deny).await;
    assert_is!(
        agent.session.respond(gate.id(), yes("bob", FINANCE)).await,
        Err(AnswerError::Ended(_))
    );
    assert_is!(agent.run(refund(900)).await, Err(Refusal::User(_)));
}

#[tokio::test(start_paused = true)]
async fn every_rule_that_matches_is_satisfied_and_a_role_alone_admits_the_requester() {
    let both = |it: CallRulesDraft| {
        it.rule(CallRule::ask("*").role("legal")).rule(CallRule::ask("*").role("finance"))
    };
    let agent = join(shop(both), &Flaky::default()).await;
    let gate = agent.pending(refund(1)).await;
    agent.answer(&gate, yes("cy", FINANCE)).await;
    assert_eq!(
        why_not(&agent, &gate, yes("bob", FINANCE)).await,
        Unqualified::LacksRole("legal".into())
    );
    agent.answer(&gate, yes("lee", &["legal"])).await;
    agent.run(refund(1)).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_process_with_laxer_rules_cannot_pass_the_gate() {
    let store = Flaky::default();
    let (strict, lax) =
        (join(two_of_finance(), &store).await, join(define().access(allow_all()), &store).await);
    let gate = strict.pending(refund(900)).await;
    assert_eq!(lax.pending(refund(900)).await.id(), gate.id());
    lax.answer(&gate, yes("ada", FINANCE)).await;
    assert_eq!(lax.pending(refund(900)).await.id(), gate.id());
}

#[tokio::test(start_paused = true)]
async fn an_approval_from_before_the_rule_does_not_meet_it() {
    let store = Flaky::default();
    let before = join(define(), &store).await;
    before.answer(&before.pending(refund(900)).await, yes("ada", FINANCE)).await;
    assert_eq!(
        join(two_of_finance(), &store).await.pending(refund(900)).await.approvers().len(),
        1
    );
}
