//! The two processes that are killed. They remember nothing: all that they know is in the store.

use std::collections::HashSet;
use std::convert::Infallible;
use std::future::{pending, ready};
use std::sync::Arc;
use std::time::Duration;

use harness_gate::{PermissionReviewSubject, RequestDraft, ReviewView};
use harness_rig::store::Store;
use harness_rig::{AnswerError, Choice, Gate, Ledger, Refusal, Submitted, ToolCall};
use serde_json::json;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::script::{End, Orders, Plot, Step};
use crate::support::host::{Host, Judge, SCOPE, define, prompt_timeouts, session};
use crate::support::{open, tap};

const CALLS_AT_ONCE: usize = 3;

/// Turns a hang into a failure.
const LONGEST_LIFE: Duration = Duration::from_mins(2);

pub(crate) async fn run(role: &str, address: &str) {
    std::panic::set_hook(Box::new(|panic| Step::Failed(panic.to_string()).say()));
    let orders: Orders = serde_json::from_str(&std::env::args().nth(2).unwrap()).unwrap();
    let life = async {
        Step::Opening.say();
        let mut store = tap(open(address).await.unwrap(), async |store, batch| {
            Step::Committing.say();
            store.commit(&batch).await.inspect(|()| Step::Committed.say())
        });
        if let Some(flaw) = orders.flaw {
            store = flaw.spoil(store, role, orders.pause(20));
        }
        match role {
            "worker" => work(store, Arc::new(orders)).await,
            _ => approve(store, &orders).await,
        }
    };
    timeout(LONGEST_LIFE, life).await.expect("it was stuck");
}

async fn work(store: Arc<dyn Store>, orders: Arc<Orders>) {
    let judge = Judge(ReviewView::Action, |subject: &PermissionReviewSubject| {
        let request = subject.request();
        let is_for_it = request.tool_name() == "reviewed";
        if is_for_it {
            Step::Favoured(request.summary().parse().unwrap()).say();
        }
        ready(is_for_it)
    });
    let host = Host::open(session(judge.on(define(store)).timeouts(prompt_timeouts()), "s")).await;
    let mut running = JoinSet::new();
    for number in orders.again.iter().copied().chain(orders.fresh.into_iter().flat_map(|n| n..)) {
        if running.len() == CALLS_AT_ONCE {
            running.join_next().await.unwrap().unwrap();
        }
        Step::Submitting(number).say();
        running.spawn(see_through(host.clone(), number, orders.plot(number), orders.pause(1)));
    }
    running.join_all().await;
    Step::Done.say();
    pending().await
}

async fn see_through(host: Host, number: u64, plot: Plot, tool_time: Duration) {
    let (tool, own_answer) = match plot {
        Plot::Rule => {
            Step::Favoured(number).say();
            ("free", None)
        }
        Plot::Review => ("reviewed", Some(Choice::Deny)),
        Plot::Worker(choice) => ("gated", Some(choice)),
        Plot::Approver(_) => ("gated", None),
        Plot::Contest => ("gated", Some(Choice::ApproveOnce)),
    };
    let request = RequestDraft::new(tool).summary(number.to_string());
    let call = ToolCall::new(request, json!(number)).key(number.to_string()).wait_for_ever();
    let tool = async |_| {
        Step::Ran(number).say();
        sleep(tool_time).await;
        Ok::<_, Infallible>(())
    };
    let result = match host.turn.submit(call.clone()).await {
        Ok(Submitted::Permitted(permit)) => permit.run(tool).await,
        Ok(Submitted::Pending(gate)) => {
            Step::Asked(number, gate.id()).say();
            if let Some(choice) = own_answer {
                answer(&gate, choice, host.session.respond(gate.id(), choice)).await;
            }
            host.turn.call(call, tool).await
        }
        Err(refusal) => Err(refusal),
    };
    let end = match result {
        Ok(_) | Err(Refusal::AlreadyRan(_)) => End::Finished,
        Err(Refusal::OutcomeUnknown) => End::OutcomeUnknown,
        Err(Refusal::User(_)) => End::Denied,
        Err(other) => panic!("call {number}: {other:?}"),
    };
    Step::Ended(number, end).say();
}

async fn approve(store: Arc<dyn Store>, orders: &Orders) {
    let scope = Ledger::new(store).scope(SCOPE).unwrap();
    let mut seen = HashSet::new();
    loop {
        for gate in scope.open_gates().await.unwrap().iter().filter(|gate| seen.insert(gate.id())) {
            let choice = match orders.plot(number(gate)) {
                Plot::Approver(choice) => choice,
                Plot::Contest => Choice::Deny,
                _ => continue,
            };
            answer(gate, choice, scope.respond(gate.id(), choice)).await;
        }
        sleep(Duration::from_millis(1)).await;
    }
}

async fn answer(gate: &Gate, choice: Choice, reply: impl Future<Output = Result<(), AnswerError>>) {
    Step::Answering(number(gate), choice).say();
    match reply.await {
        Ok(()) => Step::Acknowledged(number(gate), choice).say(),
        Err(AnswerError::Ended(_)) => {}
        Err(other) => panic!("call {}: {other:?}", number(gate)),
    }
}

fn number(gate: &Gate) -> u64 {
    gate.call_key().parse().unwrap()
}
