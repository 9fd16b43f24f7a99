//! Real processes contend for one gate, or one session.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use harness_gate::{PermissionReviewSubject, ReviewView};
use harness_hook::Outcome;
use harness_rig::{
    Answer, Approval, AuditQuery, Choice, Decider, Gate, GateCaps, Ledger, Refusal, SessionError,
    Timeouts,
};
use libtest_mimic::Trial;
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

use crate::support::child::{self, Child};
use crate::support::host::{Host, Judge, SCOPE, call, define, prompt_timeouts, session};
use crate::support::{Backend, Place, assert_is, deaf, open, tap, trials};

pub(crate) fn trials() -> Vec<Trial> {
    trials![Backend::DURABLE;
        of_two_answers_one_wins_and_the_waiting_holder_obeys_it,
        of_two_restores_one_wins,
        a_holder_that_is_superseded_as_it_starts_claims_nothing,
        of_two_joined_workers_one_claims_an_approval,
        of_two_joined_workers_one_gets_the_last_place_under_the_cap,
        an_answer_from_another_process_wakes_a_holder_that_never_polls,
        a_denial_that_the_holder_has_not_seen_beats_its_classifier,
        a_denial_that_races_the_classifier_wins_or_is_told,
        a_scope_neither_sees_nor_answers_anothers_gates,
    ]
}

const ROUNDS: u64 = 25;
const DONE: &str = "done";
const POISED: &str = "poised";

/// Does what it is told, and says `done` or the error. After `poise`, it stops between the reads of
/// its next command and the write, until it hears another line.
pub(crate) async fn operator(address: &str) {
    let is_poised = Arc::new(AtomicBool::new(false));
    let flag = is_poised.clone();
    let store = tap(open(address).await.unwrap(), move |store, batch| {
        if flag.swap(false, SeqCst) {
            println!("{POISED}");
            child::hear();
        }
        async move { store.commit(&batch).await }
    });
    let scope = |name| Ledger::new(store.clone()).scope(name).unwrap();
    let mut host = None;
    while let Some(line) = child::hear() {
        let result = match *line.leak().split(' ').collect::<Vec<_>>() {
            ["poise"] => {
                is_poised.store(true, SeqCst);
                Ok(())
            }
            ["list", name] => Err(scope(name).open_gates().await.unwrap().len().to_string()),
            [verb @ ("approve" | "deny"), name, gate] => {
                let choice = if verb == "deny" { Choice::Deny } else { Choice::ApproveOnce };
                said(scope(name).respond(gate.parse().unwrap(), Answer::new(choice).by(verb)).await)
            }
            ["restore", id] => {
                let restored = Host::try_open(session(define(store.clone()), id)).await;
                said(restored.map(|restored| host = Some(restored)))
            }
            ["join", id] => {
                let define = define(store.clone()).gate_caps(GateCaps::new().max_open(1));
                let joined = Host::within(session(define, id).join().await.unwrap()).await;
                said(joined.map(|joined| host = Some(joined)))
            }
            ["submit", number] => said(
                host.as_ref().unwrap().turn.submit(call("deploy", number.parse().unwrap())).await,
            ),
            ["run", number] => {
                said(host.as_ref().unwrap().run(call("deploy", number.parse().unwrap())).await)
            }
            _ => panic!("unknown command"),
        };
        println!("{}", result.err().unwrap_or(DONE.into()));
    }
}

fn said<T>(result: Result<T, impl ToString>) -> Result<(), String> {
    result.map(drop).map_err(|error| error.to_string())
}

/// Sets two operators off together. If they are `poised`, both have read before either writes.
fn race(rivals: &mut [Child; 2], mut commands: [String; 2], poised: bool) -> [String; 2] {
    if poised {
        for (rival, command) in rivals.iter_mut().zip(&mut commands) {
            assert_eq!([rival.ask("poise"), rival.ask(command)], [DONE, POISED]);
            *command = "go".into();
        }
    }
    let first = fastrand::usize(..2);
    [first, 1 - first].into_iter().for_each(|each| rivals[each].tell(&commands[each]));
    rivals.each_mut().map(|rival| rival.hear().unwrap())
}

fn answer(verb: &str, gate: &Gate) -> String {
    format!("{verb} {SCOPE} {}", gate.id())
}

fn rivals(place: &Place) -> [Child; 2] {
    [(); 2].map(|()| Child::start("operator", place))
}

async fn holder(place: &Place) -> Host {
    Host::open(session(define(place.open().await).timeouts(prompt_timeouts()), "s")).await
}

async fn of_two_answers_one_wins_and_the_waiting_holder_obeys_it(place: &Place) {
    let (host, mut rivals) = (holder(place).await, rivals(place));
    let mut approvals = 0;
    for round in 0..ROUNDS {
        let (gate, waiter) = (host.pending(call("deploy", round)).await, host.clone());
        let waiting = tokio::spawn(async move { waiter.run(call("deploy", round)).await });
        let answers = ["approve", "deny"].map(|verb| answer(verb, &gate));
        let told = race(&mut rivals, answers, round % 2 == 0);
        match waiting.await.unwrap() {
            Ok(_) => {
                approvals += 1;
                assert_eq!(told, [DONE, "the gate has already ended: approved once by approve"]);
            }
            Err(Refusal::User(_)) => {
                assert_eq!(told, ["the gate has already ended: denied by deny", DONE]);
            }
            Err(other) => panic!("{other}"),
        }
    }
    let answers = host.scope().audit(&AuditQuery::new().decider(Decider::User)).await.unwrap();
    let endings = answers.iter().filter(|record| record.event().approver().is_some());
    assert_eq!((host.runs(), endings.count() as u64), (approvals, ROUNDS));
}

async fn of_two_restores_one_wins(place: &Place) {
    let (_, mut rivals) = (holder(place).await, rivals(place));
    for _ in 0..ROUNDS {
        let mut told = race(&mut rivals, ["restore s"; 2].map(Into::into), true);
        told.sort();
        assert_eq!(told, [DONE.into(), SessionError::Superseded.to_string()]);
    }
}

/// Restores that do not overlap both succeed, and the earlier holder is told as it starts a call.
async fn a_holder_that_is_superseded_as_it_starts_claims_nothing(place: &Place) {
    let [mut earlier, mut later] = rivals(place);
    holder(place).await.answer(call("deploy", 0), Choice::ApproveOnce).await;
    assert_eq!(["restore s", "poise", "run 0"].map(|line| earlier.ask(line)), [DONE, DONE, POISED]);
    assert_eq!(later.ask("restore s"), DONE);
    assert_eq!(earlier.ask("go"), SessionError::Superseded.to_string());
    assert_eq!(later.ask("run 0"), DONE);
}

async fn of_two_joined_workers_one_claims_an_approval(place: &Place) {
    let (host, mut rivals) = (holder(place).await, rivals(place));
    rivals.iter_mut().for_each(|rival| assert_eq!(rival.ask("join s"), DONE));
    let late = [Refusal::OutcomeUnknown, Refusal::AlreadyRan(Outcome::Completed)];
    for round in 0..ROUNDS {
        host.answer(call("deploy", round), Choice::ApproveOnce).await;
        let mut told = race(&mut rivals, [(); 2].map(|()| format!("run {round}")), true);
        told.sort();
        assert!(late.iter().any(|late| told == [DONE, &late.to_string()]), "{told:?}");
    }
}

/// Both have counted the open gates before either writes.
async fn of_two_joined_workers_one_gets_the_last_place_under_the_cap(place: &Place) {
    let mut rivals = rivals(place);
    for round in 0..ROUNDS {
        let join = format!("join {round}");
        rivals.iter_mut().for_each(|rival| assert_eq!(rival.ask(&join), DONE));
        let mut told = race(&mut rivals, ["submit 0", "submit 1"].map(Into::into), true);
        told.sort();
        assert_eq!(told, [DONE.into(), Refusal::OverCapacity.to_string()]);
    }
}

async fn an_answer_from_another_process_wakes_a_holder_that_never_polls(place: &Place) {
    let timeouts = Timeouts::new().poll(Duration::from_hours(1));
    let host = Host::open(session(define(place.open().await).timeouts(timeouts), "s")).await;
    let mut person = Child::start("operator", place);
    for round in 0..5 {
        let (gate, waiter) = (host.pending(call("deploy", round)).await, host.clone());
        let waiting = tokio::spawn(async move { waiter.run(call("deploy", round)).await });
        // If it is not asleep by now, the round tests less and still passes.
        sleep(Duration::from_millis(50)).await;
        assert_eq!(person.ask(&answer("approve", &gate)), DONE);
        let ran = timeout(Duration::from_mins(1), waiting).await.expect("it was left to poll");
        assert_is!(ran.unwrap(), Ok(Approval::User(_)));
    }
}

/// A holder that never looks for answers, and whose classifier allows one call for each permit.
async fn reviewing_holder(place: &Place) -> (Host, Arc<Semaphore>) {
    let verdicts = Arc::new(Semaphore::new(0));
    let given = verdicts.clone();
    let judge = Judge(ReviewView::Action, move |_: &PermissionReviewSubject| {
        let given = given.clone();
        async move { given.acquire().await.map(|permit| permit.forget()).is_ok() }
    });
    let timeouts = Timeouts::new().poll(Duration::from_hours(1)).review_grace(Duration::ZERO);
    (
        Host::open(session(judge.on(define(deaf(place.open().await))).timeouts(timeouts), "s"))
            .await,
        verdicts,
    )
}

async fn a_denial_that_the_holder_has_not_seen_beats_its_classifier(place: &Place) {
    let (host, verdicts) = reviewing_holder(place).await;
    let gate = host.pending(call("deploy", 0)).await;
    let twin = host.pending(call("deploy", 0).key("twin")).await;
    assert_eq!(Child::start("operator", place).ask_last(&answer("deny", &gate)), DONE);

    verdicts.add_permits(2);
    let is_reviewed = |gate: &Gate| gate.id() == twin.id() && gate.review().is_some();
    while !matches!(&*host.session.gates().list(), [only] if is_reviewed(only)) {
        assert!(host.session.open_gate_count() > 0, "review approved the denied call's twin");
        sleep(Duration::from_millis(2)).await;
    }
    verdicts.add_permits(2);
    assert_is!(host.run(call("deploy", 0)).await, Err(Refusal::User(_)));
    assert_is!(host.run(call("deploy", 0).key("again")).await, Err(Refusal::User(_)));
    assert_is!(host.run(call("deploy", 1)).await, Ok(Approval::Review(_)));
    assert_eq!(host.runs(), 1);
}

async fn a_denial_that_races_the_classifier_wins_or_is_told(place: &Place) {
    let mut person = Child::start("operator", place);
    for round in 0..ROUNDS {
        let (host, verdicts) = reviewing_holder(place).await;
        let gate = host.pending(call("deploy", round)).await;
        assert_eq!([person.ask("poise"), person.ask(&answer("deny", &gate))], [DONE, POISED]);
        person.tell("go");
        std::thread::sleep(Duration::from_micros(round * round));
        verdicts.add_permits(1);
        match (host.run(call("deploy", round)).await, &*person.hear().unwrap()) {
            (Err(Refusal::User(_)), DONE) => assert_eq!(host.runs(), 0),
            (Ok(Approval::Review(_)), "the gate has already ended: approved by review") => {}
            other => panic!("{other:?}"),
        }
    }
}

async fn a_scope_neither_sees_nor_answers_anothers_gates(place: &Place) {
    let (host, mut person) = (holder(place).await, Child::start("operator", place));
    let gate = host.pending(call("deploy", 0)).await;
    for other in ["other", "Tenant", "tenan", "tenant/", "tenan_", "%"] {
        let stranger = Host::open(session(define(place.open().await), "s").scope(other)).await;
        assert!(stranger.session.respond(gate.id(), Choice::ApproveOnce).await.is_err());
        assert_eq!(stranger.scope().audit(&AuditQuery::new()).await.unwrap().len(), 1);
        assert_eq!(person.ask(&format!("list {other}")), "0");
        assert_eq!(person.ask(&format!("approve {other} {}", gate.id())), "there is no such gate");
    }
    assert_eq!(person.ask(&format!("list {SCOPE}")), "1");
    assert_eq!(person.ask(&answer("approve", &gate)), DONE);
    host.run(call("deploy", 0)).await.unwrap();
}
