//! Eight processes race a thousand payments against one budget, and are killed as they do.
//!
//! Each of them tries every payment. A tool's whole effect is a line on a pipe that they share, which
//! outlives them.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Write, pipe};
use std::process::{Child, Command};
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use harness_gate::{Budget, CallRule, CallRules, DecidedBy};
use harness_rig::store::Store;
use harness_rig::{Event, Ledger, Refusal, Rig, ToolCall, Turn};
use libtest_mimic::Trial;
use serde_json::json;

use crate::support::host::{SCOPE, records, session};
use crate::support::{Backend, Place, child::ROLE, open, trials};

pub(crate) fn trials() -> Vec<Trial> {
    trials![Backend::DURABLE; never_a_cent_over_and_no_payment_twice]
}

const PROCESSES: usize = 8;
const PAYMENTS: u64 = 1000;
/// About four fifths of what they ask for.
const LIMIT_CENTS: u64 = 2_000_037;
const KILLS: usize = 40;

fn cents(payment: u64) -> u64 {
    Rng::with_seed(payment).u64(1..=5000)
}

fn payment(key: impl ToString, cents: u64) -> ToolCall {
    ToolCall::new("pay", json!({ "euros": cents as f64 / 100.0 })).key(key.to_string())
}

async fn join(store: Arc<dyn Store>) -> Turn {
    let budget = Budget::sum("all", "pay", "euros", LIMIT_CENTS as f64 / 100.0).refusing();
    let rules = CallRules::draft("1").rule(CallRule::allow("pay")).budget(budget).build().unwrap();
    let session =
        session(Rig::define().call_rules(rules).store(store), "race").join().await.unwrap();
    session.turn("").id("turn").await.unwrap()
}

/// Goes once round the payments, from the one with this number.
pub(crate) async fn payer(first: u64, address: &str) {
    let say = |line: String| std::io::stdout().write_all(line.as_bytes());
    let turn = join(open(address).await.unwrap()).await;
    for number in (first..first + PAYMENTS).map(|number| number % PAYMENTS) {
        match turn.call(payment(number, cents(number)), async |_| say(format!("{number}\n"))).await
        {
            Ok(said) => said.unwrap(),
            Err(Refusal::AlreadyRan(_) | Refusal::OutcomeUnknown | Refusal::Rule(_)) => {}
            // On a crowded machine the store can time out, which only refuses.
            Err(Refusal::Session(_)) => {}
            Err(other) => panic!("{other}"),
        }
    }
}

async fn never_a_cent_over_and_no_payment_twice(place: &Place) {
    let (store, mut rng) = (place.open().await, Rng::with_seed(1));
    let (lines, said) = pipe().unwrap();
    let start = |rng: &mut Rng| {
        let mut command = Command::new(std::env::current_exe().unwrap());
        // Two processes or more begin at each place, so that they race for one call too.
        command.env(ROLE, format!("payer {}", rng.u64(0..4) * PAYMENTS / 4)).arg(place.address());
        command.stdout(said.try_clone().unwrap()).spawn().unwrap()
    };
    let mut payers: Vec<Child> = (0..PROCESSES).map(|_| start(&mut rng)).collect();
    let mut lines = BufReader::new(lines).lines().map(|line| line.unwrap().parse::<u64>().unwrap());
    let mut paid = Vec::new();
    for _ in 0..KILLS {
        paid.extend(lines.by_ref().take(rng.usize(5..15)));
        std::thread::sleep(Duration::from_micros(rng.u64(0..2000)));
        let next = start(&mut rng);
        let mut victim = std::mem::replace(&mut payers[rng.usize(..PROCESSES)], next);
        victim.kill().and_then(|()| victim.wait()).unwrap();
    }
    drop(said);
    paid.extend(lines);
    assert!(payers.iter_mut().all(|payer| payer.wait().unwrap().success()));

    let mut started = Vec::new();
    for record in records(&Ledger::new(store.clone()).scope(SCOPE).unwrap()).await {
        let number = record.call().map(|call| call.key().parse::<u64>().unwrap());
        match record.event() {
            Event::ExecutionStarted => started.extend(number),
            Event::StartWithdrawn => started.retain(|it| Some(*it) != number),
            _ => {}
        }
    }
    let distinct = |numbers: &[u64]| BTreeSet::from_iter(numbers.to_vec());
    assert_eq!([distinct(&paid).len(), distinct(&started).len()], [paid.len(), started.len()]);
    assert!(distinct(&paid).is_subset(&distinct(&started)));
    let spent: u64 = started.iter().map(|number| cents(*number)).sum();
    assert!((LIMIT_CENTS - 5000..=LIMIT_CENTS).contains(&spent), "{spent}");

    // The budget agrees with the record to the cent.
    let (turn, left) = (join(store).await, LIMIT_CENTS - spent);
    assert!(matches!(
        turn.start(payment("over", left + 1)).await,
        Err(Refusal::Rule(DecidedBy::Budget(_)))
    ));
    drop(turn.start(payment("rest", left)).await.unwrap());
    println!(
        "{}: {} started, {} ran, {left} cents left",
        place.backend.name(),
        started.len(),
        paid.len()
    );
}
