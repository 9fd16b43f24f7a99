//! One stream of gates, for a process that has no session.

use tokio::time::timeout;

use crate::support::*;

/// All the news of the next two seconds.
async fn news(feed: &mut GateFeed) -> Vec<String> {
    let mut news = Vec::new();
    let read = async {
        loop {
            news.push(match feed.next().await {
                Ok((scope, GateEvent::Opened(it))) => {
                    format!("{} in {}", it.request().tool_name(), scope.name())
                }
                Ok((_, GateEvent::PartlyApproved(it))) => {
                    format!("{} approved", it.approvals().len())
                }
                Ok((_, GateEvent::Ended(_, ending))) => ending.to_string(),
                other => panic!("{other:?}"),
            });
        }
    };
    let _: Result<(), _> = timeout(secs(2), read).await;
    news
}

#[tokio::test(start_paused = true)]
async fn it_tells_of_each_gate_once_from_its_opening_to_its_end() {
    let rig = shop(|it| it.rule(CallRule::ask("refund").approvers(2))).build().unwrap();
    let here = Agent::opening(rig.session(ROOT)).await;
    let gate = here.pending(refund(900)).await;
    let (mut all, mut ours) = (rig.ledger().gates(), here.session.scope().gates());
    assert_eq!([news(&mut all).await, news(&mut ours).await], [["refund in /ws"]; 2]);

    let there = Agent::opening(rig.session("/other")).await;
    let foreign = there.pending(call("ping")).await;
    here.answer(&gate, yes("ada", &[])).await;
    assert_eq!(news(&mut all).await, ["ping in /other", "1 approved"]);
    here.answer(&gate, yes("bob", &[])).await;
    assert_eq!(news(&mut ours).await, ["approved once by bob"]);

    assert!(here.session.scope().gate(foreign.id()).await.unwrap().is_none());
    let (scope, found, ending) = rig.ledger().gate(gate.id()).await.unwrap().unwrap();
    assert!(scope.name() == ROOT && found.approvals().len() == 2 && ending.unwrap().is_approval());

    // Nothing is left to store its time-out.
    drop(there);
    sleep(secs(300)).await;
    assert_eq!(news(&mut all).await, ["timed out", "approved once by bob"]);
}

#[tokio::test(start_paused = true)]
async fn a_gate_whose_session_is_deleted_ends() {
    let rig = define().build().unwrap();
    Agent::opening(rig.session(ROOT)).await.pending(call("ping")).await;
    let mut feed = rig.ledger().gates();
    assert_eq!(news(&mut feed).await.len(), 1);
    rig.ledger().delete_idle_sessions(secs(1)).await.unwrap();
    assert_eq!(news(&mut feed).await, ["its session closed"]);
}

#[tokio::test(start_paused = true)]
async fn nobody_is_called_while_review_may_approve_or_where_nobody_can_answer() {
    for (classifier, expected) in [
        (Scripted::new(Reply::Allow), &[][..]),
        (Scripted::new(Reply::NeedsHuman), &["slow in /ws"]),
    ] {
        let rig = reviewed(&[&classifier.after(secs(3))]).build().unwrap();
        let (agent, mut feed) = (Agent::opening(rig.session(ROOT)).await, rig.ledger().gates());
        agent.pending(call("slow")).await;
        let _headless =
            Agent::opening(rig.session(ROOT).headless()).await.spawn(call("unattended")).await;
        assert_eq!(news(&mut feed).await, [""; 0]);
        assert_eq!(news(&mut feed).await, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_gate_is_announced_as_soon_as_review_has_declined() {
    let rig = reviewed(&[&Scripted::new(Reply::NeedsHuman).after(secs(2))]).build().unwrap();
    let agent = Agent::opening(rig.session(ROOT)).await;
    agent.pending(call("slow")).await;
    let (mut feed, start) = (rig.ledger().gates(), Instant::now());
    assert_is!(feed.next().await, Ok((_, GateEvent::Opened(_))));
    assert!(start.elapsed() <= secs(3));
}

#[tokio::test(start_paused = true)]
async fn a_gate_whose_reviewer_has_died_is_announced_in_time_to_be_answered() {
    let rig = reviewed(&[&Scripted::new(Reply::Allow).after(secs(80))]).build().unwrap();
    let agent = Agent::opening(rig.session(ROOT)).await;
    agent.pending(call("slow").timeout(secs(60))).await;
    agent.session.suspend().await.unwrap();
    let (mut feed, start) = (rig.ledger().gates(), Instant::now());
    assert_is!(feed.next().await, Ok((_, GateEvent::Opened(_))));
    assert!((29..=30).contains(&start.elapsed().as_secs()));
}

#[tokio::test(start_paused = true)]
async fn a_failure_of_the_store_loses_no_news() {
    let (agent, store) = flaky(define()).await;
    let (gate, mut feed) = (agent.pending(call("ping")).await, agent.session.scope().gates());
    news(&mut feed).await;
    agent.answer(&gate, Choice::Deny).await;
    store.set(Fault::LostReplyAndDown);
    feed.next().await.unwrap_err();
    store.set(Fault::None);
    assert_eq!(news(&mut feed).await, ["denied by a person"]);
}
