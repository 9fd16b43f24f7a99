//! What many calls may do together.

use crate::support::*;

fn cap(limit: impl Into<f64>) -> Budget {
    Budget::sum("cap", "refund", "amount", limit)
}

fn allowed_within(budget: Budget) -> Define {
    shop(|it| it.budget(budget)).access(allow_all())
}

async fn pay(agent: &Agent, amount: impl Into<serde_json::Value>) -> Ran {
    agent.run(ToolCall::new("refund", json!({ "amount": amount.into() }))).await
}

#[tokio::test(start_paused = true)]
async fn of_three_approved_payments_only_one_fits() {
    let store = Flaky::default();
    let (mut tasks, mut agents) = (Vec::new(), Vec::new());
    for key in ["a", "b", "c"] {
        let agent = join(shop(|it| it.budget(cap(100).refusing())), &store).await;
        tasks.push(agent.spawn(refund(80).key(key)).await);
        agents.push(agent);
    }
    let scope = agents[0].session.scope();
    for gate in scope.open_gates().await.unwrap() {
        scope.respond(gate.id(), Choice::ApproveOnce).await.unwrap();
    }
    let mut refusals = Vec::new();
    for task in tasks {
        refusals.extend(task.await.unwrap().err().map(|it| it.to_string()));
    }
    assert_eq!(refusals, ["denied by the budget `cap`"; 2]);
}

#[tokio::test(start_paused = true)]
async fn over_it_a_person_decides_who_is_told_so_and_that_call_is_not_counted() {
    let agent = Agent::of(allowed_within(cap(100))).await;
    let (one, other) = (agent.permit(refund(80)).await, agent.permit(refund(81)).await);
    drop(one.start().await.unwrap());
    assert_is!(other.start().await, Err(Refusal::Stale));

    let gate = agent.pending(refund(81)).await;
    assert!(gate.to_string().contains("\nOver budget: cap"), "{gate}");
    assert_eq!(gate.choices(), [Choice::ApproveOnce, Choice::Deny]);
    agent.answer(&gate, Choice::ApproveOnce).await;
    assert_is!(agent.run(refund(81)).await, Ok(Approval::User(_)));
    assert_is!(agent.run(refund(20)).await, Ok(Approval::Rules(_)));
    agent.pending(refund(1)).await;
}

#[tokio::test(start_paused = true)]
async fn an_approval_from_before_the_budget_ran_out_is_asked_for_again() {
    let agent = Agent::of(shop(|it| it.budget(cap(100)))).await;
    for amount in [80, 81] {
        agent.answer(&agent.pending(refund(amount)).await, Choice::ApproveOnce).await;
    }
    agent.run(refund(80)).await.unwrap();
    assert_eq!(agent.pending(refund(81)).await.over_budgets().collect::<Vec<_>>(), ["cap"]);
}

#[tokio::test(start_paused = true)]
async fn no_amount_adds_room_and_decimals_add_up_exactly() {
    let agent = Agent::of(allowed_within(cap(0.3).refusing())).await;
    for odd in [
        json!(-5),
        json!(-0.1),
        json!("0.1"),
        json!(null),
        json!([0]),
        json!(1e300),
        json!(u64::MAX),
    ] {
        assert_is!(pay(&agent, odd).await, Err(Refusal::Rule(DecidedBy::Budget(_))));
    }
    agent.run(call("refund")).await.unwrap_err();
    for amount in [0.1, 0.2, 0.0] {
        pay(&agent, amount).await.unwrap();
    }
    pay(&agent, 1e-300).await.unwrap_err();
}

#[tokio::test(start_paused = true)]
async fn no_stretch_of_the_window_holds_more_than_the_limit() {
    let agent = Agent::of(allowed_within(cap(100).window(DAY).refusing())).await;
    let (hour, mut paid) = (DAY / 24, Vec::new());
    for _ in 0..24 * 5 {
        paid.push(if pay(&agent, 30).await.is_ok() { 30 } else { 0 });
        sleep(hour).await;
    }
    assert_eq!(paid.windows(24).map(|day| day.iter().sum::<u32>()).max(), Some(90));
    assert_eq!(paid.iter().sum::<u32>(), 5 * 90);
}

#[tokio::test(start_paused = true)]
async fn no_process_forgets_what_one_with_a_longer_window_counts() {
    for first_is_long in [true, false] {
        let store = Flaky::default();
        let within = async |window| {
            let define = allowed_within(cap(100).window(window).refusing()).store(store.clone());
            Agent::opening(define.build().unwrap().session(ROOT)).await
        };
        let (short, long) = (within(secs(5)).await, within(DAY).await);
        let [first, second] = if first_is_long { [&long, &short] } else { [&short, &long] };
        // Not at the start of one of the window's parts.
        sleep(secs(100)).await;
        pay(first, 60).await.unwrap();
        sleep(if first_is_long { DAY - secs(1) } else { secs(10) }).await;
        pay(second, 30).await.unwrap();
        pay(&long, 11).await.unwrap_err();
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_is_spent_from_each_of_its_budgets() {
    for (last, fits) in [(1, true), (41, false)] {
        for name in ["a count", "the count"] {
            let count = Budget::count(name, "refund", 2).refusing();
            let define = shop(|it| it.budget(cap(100).refusing()).budget(count));
            let agent = Agent::of(define.access(allow_all())).await;
            pay(&agent, 60).await.unwrap();
            assert_eq!(pay(&agent, last).await.is_ok(), fits);
            assert_eq!(pay(&agent, 1).await.is_ok(), !fits);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn steady_spending_lapses_in_time_and_keeps_its_row_small() {
    let (agent, store) = flaky(allowed_within(cap(310).window(secs(300)).refusing())).await;
    for _ in 0..900 {
        pay(&agent, 1).await.unwrap();
        sleep(secs(1)).await;
    }
    let rows = store.batches().into_iter().flat_map(|batch| batch.puts);
    let row = rows.rev().find(|row| row.key.starts_with("budget/")).unwrap();
    assert!(serde_json::from_slice::<Vec<serde_json::Value>>(&row.bytes).unwrap().len() <= 62);
}

#[tokio::test(start_paused = true)]
async fn a_budget_is_for_its_session_or_for_its_scope_and_outlives_sessions() {
    let calls = || Budget::count("calls", "refund", 1).when(above(10)).refusing();
    for (budget, runs_in_second) in [(calls(), false), (calls().per_session(), true)] {
        let rig = allowed_within(budget).build().unwrap();
        let first = Agent::opening(rig.session(ROOT)).await;
        assert_eq!(
            [pay(&first, 11).await, pay(&first, 11).await, pay(&first, 5).await]
                .map(|it| it.is_ok()),
            [true, false, true]
        );
        first.session.close().await.unwrap();
        sleep(DAY).await;
        assert_eq!(rig.ledger().delete_closed_sessions(secs(1)).await.unwrap(), 1);
        assert_eq!(pay(&Agent::opening(rig.session(ROOT)).await, 11).await.is_ok(), runs_in_second);
        pay(&Agent::opening(rig.session("/elsewhere")).await, 11).await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn it_is_spent_in_the_commit_of_the_start_and_given_back_with_it() {
    let (agent, store) = flaky(allowed_within(cap(100).refusing())).await;
    store.set(Fault::SlowReply);
    agent.spawn(refund(100)).await.abort();
    let start = store.batches().pop().unwrap();
    let kinds: Vec<_> = start.puts.iter().map(|row| row.key.split('/').next().unwrap()).collect();
    assert_eq!(kinds, ["call", "budget"]);
    store.set(Fault::None);
    sleep(secs(5)).await;

    pay(&agent, 100).await.unwrap();
    pay(&agent, 1).await.unwrap_err();
}

#[tokio::test(start_paused = true)]
async fn a_start_that_lands_late_cannot_overspend() {
    let store = Flaky::default();
    let (slow, quick) = (store.beside(), store.beside());
    let define = || allowed_within(cap(100).refusing());
    let (one, other) = (join(define(), &slow).await, join(define(), &quick).await);
    slow.set(Fault::Late);
    pay(&one, 80).await.unwrap_err();
    pay(&other, 80).await.unwrap();
    slow.land().await;
    assert!(!written(&slow).contains("execution_started"));
}

#[tokio::test(start_paused = true)]
async fn a_process_that_lacks_the_budget_keeps_that_of_the_gate() {
    let store = Flaky::default();
    let (new, old) = (
        join(shop(|it| it.budget(cap(100).refusing())), &store).await,
        join(define(), &store).await,
    );
    for amount in [80, 81] {
        new.answer(&new.pending(refund(amount)).await, Choice::ApproveOnce).await;
    }
    old.run(refund(80)).await.unwrap();
    assert_is!(old.run(refund(81)).await, Err(Refusal::Rule(DecidedBy::Budget(_))));
    // A release that has no budgets cannot decode the call's row.
    assert!(written(&store).contains("gated_on_terms") && !written(&store).contains("\"gated\""));
}

#[tokio::test(start_paused = true)]
async fn a_process_with_a_higher_limit_keeps_that_of_the_gate_and_spends_once() {
    let store = Flaky::default();
    let under = |limit: u32| join(shop(move |it| it.budget(cap(limit).refusing())), &store);
    let (new, old) = (under(100).await, under(1000).await);
    for amount in [80, 81, 20] {
        new.answer(&new.pending(refund(amount)).await, Choice::ApproveOnce).await;
    }
    old.run(refund(80)).await.unwrap();
    assert_is!(old.run(refund(81)).await, Err(Refusal::Rule(DecidedBy::Budget(_))));
    old.run(refund(20)).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn what_was_spent_counts_by_the_window_as_it_is_now() {
    for (then, now, fits) in [(cap(100), secs(5), true), (cap(100).window(secs(5)), DAY, false)] {
        let store = Flaky::default();
        pay(&join(allowed_within(then), &store).await, 100).await.unwrap();
        sleep(secs(10)).await;
        let later = allowed_within(cap(100).window(now).refusing()).store(store);
        let later = Agent::opening(later.build().unwrap().session(ROOT)).await;
        assert_eq!(pay(&later, 100).await.is_ok(), fits);
    }
}

#[tokio::test(start_paused = true)]
async fn a_run_on_the_hosts_own_authority_counts_even_if_it_is_over() {
    let agent = Agent::headless(allowed_within(cap(100))).await;
    for amount in [80, 81] {
        agent.turn.record_external_run(refund(amount), Outcome::Completed).await.unwrap();
    }
    assert_is!(pay(&agent, 20).await, Err(Refusal::ApprovalRequired(_)));
}

#[tokio::test(start_paused = true)]
async fn a_run_on_the_hosts_own_authority_counts() {
    let agent = Agent::of(allowed_within(cap(100).refusing())).await;
    agent.turn.record_external_run(refund(90), Outcome::Completed).await.unwrap();
    pay(&agent, 11).await.unwrap_err();
    pay(&agent, 10).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn one_process_takes_turns_however_many_calls_race() {
    let (agent, store) = flaky(allowed_within(cap(1100).refusing())).await;
    store.set(Fault::Slow);
    let mut tasks = tokio::task::JoinSet::new();
    for _ in 0..1200 {
        let agent = agent.clone();
        tasks.spawn(async move { pay(&agent, 1).await });
    }
    let results = tasks.join_all().await;
    let is_over = |it: &&Ran| matches!(it, Err(Refusal::Rule(_)));
    assert_eq!((agent.runs(), results.iter().filter(is_over).count()), (1100, 100));
}
