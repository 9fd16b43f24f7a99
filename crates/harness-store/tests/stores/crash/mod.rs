//! Kills a worker and an approver with SIGKILL, again and again, and checks what they did.
//!
//! Both children write each step to one pipe, which puts the steps in order and outlives them. The
//! tool's whole effect is such a line. The seed fixes each call's plot, and after which line and how
//! many microseconds each kill comes; the scheduler does the rest. `cargo xtask crash` runs this.

mod children;
mod flaws;
mod oracle;
mod script;

use std::io::{BufRead, BufReader, pipe};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command};
use std::time::Duration;

pub(crate) use children::run as child;
use fastrand::Rng;
use flaws::Flaw;
use harness_rig::Ledger;
use libtest_mimic::Trial;
use oracle::{Oracle, Tally, Violation};
use script::{Orders, Step};

use crate::support::host::{SCOPE, records};
use crate::support::{Backend, Place, child::ROLE, trials};

pub(crate) fn trials() -> Vec<Trial> {
    trials![Backend::DURABLE; the_promises_hold, each_flawed_store_is_caught]
}

/// Then comes a new store, so that some kills fall on its creation.
const ROUNDS_A_STORE: u64 = 20;
const SIGKILL: i32 = 9;

async fn the_promises_hold(place: &Place) {
    let setting = |name| std::env::var(format!("HARNESS_CRASH_{name}")).ok();
    let number = |name, default| setting(name).map_or(default, |text| text.parse().unwrap());
    let (rounds, seed) = (number("ROUNDS", ROUNDS_A_STORE), number("SEED", 1));
    let flaw = setting("FLAW").map(|name| serde_json::from_value(name.into()).unwrap());
    match crash(place.backend, rounds, seed, flaw).await {
        Ok(tally) => println!("{}, seed {seed}: {tally}", place.backend.name()),
        Err(violation) => panic!("with seed {seed}, {violation}"),
    }
}

async fn each_flawed_store_is_caught(place: &Place) {
    let caught = async |flaw| crash(place.backend, 500, 1, Some(flaw)).await.unwrap_err().broken;
    assert_eq!(caught(Flaw::LateAnswer).await, oracle::Promise::NoAnswerLost);
    assert_eq!(caught(Flaw::LateStart).await, oracle::Promise::NoToolRunTwice);
    assert_eq!(caught(Flaw::FlippedDenial).await, oracle::Promise::NoToolRunUnapproved);
}

async fn crash(
    backend: Backend,
    rounds: u64,
    seed: u64,
    flaw: Option<Flaw>,
) -> Result<Tally, Violation> {
    let (mut rng, mut tally) = (Rng::with_seed(seed), Tally::default());
    while tally.rounds < rounds {
        let (place, plots) = (Place::new(backend), rng.u64(..));
        let mut oracle = Oracle::new(&mut tally);
        let orders = |again, fresh| Orders { plots, again, fresh, flaw };
        for round in 0..ROUNDS_A_STORE.min(rounds - oracle.rounds()) {
            let again = oracle.to_submit_again(&mut rng.fork());
            let kill = Kill {
                after_lines: rng.usize(1..if round == 0 { 4 } else { 120 }),
                delays: [(); 2].map(|()| Duration::from_micros(rng.u64(..3000))),
                worker_first: rng.bool(),
            };
            let steps = play(&place, &orders(again, Some(oracle.calls())), Some(kill));
            steps.into_iter().try_for_each(|step| oracle.see(step))?;
            oracle.see_kill();
        }
        // Last, every call is submitted again and left to end.
        let steps = play(&place, &orders((0..oracle.calls()).collect(), None), None);
        steps.into_iter().try_for_each(|step| oracle.see(step))?;
        let scope = Ledger::new(place.open().await).scope(SCOPE).unwrap();
        oracle.compare(&records(&scope).await)?;
    }
    Ok(tally)
}

struct Kill {
    after_lines: usize,
    delays: [Duration; 2],
    worker_first: bool,
}

/// One life of the two children, and all that they said.
fn play(place: &Place, orders: &Orders, kill: Option<Kill>) -> Vec<Step> {
    let (reader, writer) = pipe().unwrap();
    let mut children = ["crash worker", "crash approver"].map(|role| -> Child {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.env(ROLE, role).args([place.address(), serde_json::to_string(orders).unwrap()]);
        command.stdout(writer.try_clone().unwrap()).spawn().unwrap()
    });
    drop(writer);
    let read = |line: std::io::Result<String>| serde_json::from_str(&line.unwrap()).unwrap();
    let mut said = BufReader::new(reader).lines().map(read);

    let kill = kill.unwrap_or(Kill {
        after_lines: usize::MAX,
        delays: [Duration::ZERO; 2],
        worker_first: true,
    });
    let mut steps = Vec::new();
    for step in said.by_ref().take(kill.after_lines) {
        steps.push(step);
        if matches!(steps.last(), Some(Step::Done | Step::Failed(_))) {
            break;
        }
    }
    children.rotate_left(usize::from(!kill.worker_first));
    for (child, delay) in children.iter_mut().zip(kill.delays) {
        std::thread::sleep(delay);
        child.kill().unwrap();
    }
    steps.extend(said);
    for status in children.map(|mut child| child.wait().unwrap()) {
        if status.signal() != Some(SIGKILL) {
            steps.push(Step::Failed(format!("a child ended by itself, with {status}")));
        }
    }
    steps
}
