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
use harness_rig::{Choice, Ledger};
use libtest_mimic::Trial;
use oracle::{Oracle, Promise, Tally, Violation};
use script::{Orders, Plot, Step};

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

/// A flaw can break several promises, and among random kills the scheduler picks the first. So each
/// gets one call, and kills at the one step after which it breaks a known promise.
async fn each_flawed_store_is_caught(place: &Place) {
    use Promise::{NoAnswerLost, NoToolRunTwice, NoToolRunUnapproved};
    let ran: Cue = |step| matches!(step, Step::Ran(_));
    let acknowledged: Cue = |step| matches!(step, Step::Acknowledged(..));
    for (flaw, plot, cue, promise) in [
        (Flaw::LateAnswer, Plot::Approver(Choice::ApproveOnce), acknowledged, NoAnswerLost),
        (Flaw::LateStart, Plot::Rule, ran, NoToolRunTwice),
        (Flaw::FlippedDenial, Plot::Approver(Choice::Deny), ran, NoToolRunUnapproved),
    ] {
        let (place, mut tally) = (Place::new(place.backend), Tally::default());
        let mut oracle = Oracle::new(&mut tally);
        let (flaw, staged) = (Some(flaw), Some(plot));
        let orders = Orders { plots: 0, again: vec![0], fresh: None, flaw, staged };
        let two_lives = (0..2).try_for_each(|_| {
            let steps = play(&place, &orders, Kill { cue, ..Kill::WHEN_DONE });
            steps.into_iter().try_for_each(|step| oracle.see(step)).map(|()| oracle.see_kill())
        });
        let violation = two_lives.unwrap_err();
        assert_eq!(violation.broken, promise, "{violation}");
    }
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
        let orders = |again, fresh| Orders { plots, again, fresh, flaw, staged: None };
        for round in 0..ROUNDS_A_STORE.min(rounds - oracle.rounds()) {
            let again = oracle.to_submit_again(&mut rng.fork());
            let kill = Kill {
                after_lines: rng.usize(1..if round == 0 { 4 } else { 120 }),
                delays: [(); 2].map(|()| Duration::from_micros(rng.u64(..3000))),
                worker_first: rng.bool(),
                ..Kill::WHEN_DONE
            };
            let steps = play(&place, &orders(again, Some(oracle.calls())), kill);
            steps.into_iter().try_for_each(|step| oracle.see(step))?;
            oracle.see_kill();
        }
        // Last, every call is submitted again and left to end.
        let steps = play(&place, &orders((0..oracle.calls()).collect(), None), Kill::WHEN_DONE);
        steps.into_iter().try_for_each(|step| oracle.see(step))?;
        let scope = Ledger::new(place.open().await).scope(SCOPE).unwrap();
        oracle.compare(&records(&scope).await)?;
    }
    Ok(tally)
}

type Cue = fn(&Step) -> bool;

/// It comes after so many lines, at its cue or when the worker is done, whichever is first.
struct Kill {
    after_lines: usize,
    cue: Cue,
    delays: [Duration; 2],
    worker_first: bool,
}

impl Kill {
    const WHEN_DONE: Self = Self {
        after_lines: usize::MAX,
        cue: |_| false,
        delays: [Duration::ZERO; 2],
        worker_first: true,
    };
}

/// One life of the two children, and all that they said.
fn play(place: &Place, orders: &Orders, kill: Kill) -> Vec<Step> {
    let (reader, writer) = pipe().unwrap();
    let mut children = ["crash worker", "crash approver"].map(|role| -> Child {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.env(ROLE, role).args([place.address(), serde_json::to_string(orders).unwrap()]);
        command.stdout(writer.try_clone().unwrap()).spawn().unwrap()
    });
    drop(writer);
    let read = |line: std::io::Result<String>| serde_json::from_str(&line.unwrap()).unwrap();
    let mut said = BufReader::new(reader).lines().map(read);

    let mut steps = Vec::new();
    for step in said.by_ref().take(kill.after_lines) {
        let is_last = (kill.cue)(&step) || matches!(step, Step::Done | Step::Failed(_));
        steps.push(step);
        if is_last {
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
