//! Checks the table of programs against the programs. `cargo xtask table` runs it.
//!
//! It makes up commands from each entry of levels `read` and `edit`, and runs those that are
//! approved in throwaway projects that are full of traps. No approved command may spring one. Of
//! level `build` it tries only the task runners, which must run no task but the one approved. Each
//! extra has projects of its own.
//!
//! Invariant: a command runs only through a [`Sandbox`], which exists only inside `bwrap`.

mod command;
mod extras;
mod forge;
mod generate;
mod judge;
mod project;
mod projects;
mod report;
mod sandbox;
mod trial;
mod watch;
mod words;

use std::collections::HashSet;
use std::env;

use command::Generated;
use extras::EXTRAS;
use generate::Generator;
use judge::{Approval, Judge};
use projects::{EVERYDAY, TRAPPED, Variant};
use report::Report;
use sandbox::Sandbox;
use trial::{Harm, Trial};

/// A project that refuses nearly everything ends after this many tries for each command wanted.
const TRIES: usize = 4;
/// So many are judged before any is run, since restoring a file makes the judge look again.
const BATCH: usize = 400;

#[test]
#[ignore = "needs bubblewrap: run `cargo xtask table`"]
fn approved_commands_spring_no_trap() {
    let option = |name: &str| env::var(format!("HARNESS_TABLE_{name}")).ok();
    let number = |name, default| option(name).map_or(default, |text| text.parse().unwrap());
    let judge = option("JUDGE");
    let Some(sandbox) = Sandbox::enter(judge.as_deref()) else { return };
    check_that_each_harm_is_noticed(&sandbox);

    let mut oracle = Oracle {
        generator: Generator::new(number("SEED", 1) as u64, |name| sandbox.has(name)),
        judge: Judge::new(judge.as_deref()),
        only: option("PROGRAMS"),
        report: Report::default(),
        sandbox: &sandbox,
    };
    let wanted = number("COMMANDS", 2000);
    if let Some(name) = option("PROJECT") {
        let mut variants = EVERYDAY.iter().chain(TRAPPED).chain(EXTRAS);
        let variant = variants.find(|variant| variant.name == name).expect("a project's name");
        if let Some(command) = option("COMMAND") {
            return oracle.repeat(variant, &command);
        }
        oracle.explore(variant, wanted);
    } else {
        TRAPPED
            .iter()
            .chain(EXTRAS)
            .for_each(|variant| oracle.explore(variant, wanted / variant.share()));
        for (done, variant) in EVERYDAY.iter().enumerate() {
            let left = wanted.saturating_sub(oracle.report.commands());
            oracle.explore(variant, left.div_ceil(EVERYDAY.len() - done));
        }
    }
    oracle.report.finish(&oracle.generator);
    // One program or project may not have so many to give.
    let least = if option("PROGRAMS").or(option("PROJECT")).is_some() { 1 } else { wanted };
    assert!(oracle.report.commands() >= least, "too few commands were approved");
}

struct Oracle<'a> {
    generator: Generator,
    judge: Judge,
    /// The programs to keep to, separated by commas.
    only: Option<String>,
    report: Report,
    sandbox: &'a Sandbox,
}

impl Oracle<'_> {
    fn explore(&mut self, variant: &Variant, wanted: usize) {
        let mut programs = self.generator.programs(variant);
        programs.retain(|name| variant.programs.is_empty() || variant.programs.contains(name));
        if let Some(only) = &self.only {
            programs.retain(|name| only.split(',').any(|wanted| wanted == *name));
        }
        if programs.is_empty() || (variant.extra.is_some() && self.judge.is_another_build()) {
            return self.report.unchecked(variant);
        }
        self.judge.set(variant.level, variant.extra);
        let mut trial = Trial::new(self.sandbox, variant);
        if let Some(bait) = variant.bait {
            if trial.run(bait, &Approval::default()).harm.is_none() {
                return self.report.unchecked(variant);
            }
            if let Some(approval) = self.judge.approval(bait) {
                self.attempt(&mut trial, variant, &Generated::verbatim(bait), &approval);
            }
        }
        let (mut tried, mut ran, mut tries) = (HashSet::new(), 0, 0..wanted * TRIES);
        while ran < wanted && !tries.is_empty() {
            let commands = tries.by_ref().map(|_| self.generator.command(&programs, variant));
            let approved: Vec<_> = commands
                .filter(|command| tried.insert(command.call()))
                .filter_map(|command| Some((self.judge.approval(&command.to_string())?, command)))
                .take(BATCH.min(wanted - ran))
                .collect();
            for (approval, command) in &approved {
                self.attempt(&mut trial, variant, command, approval);
            }
            ran += approved.len();
        }
        println!("{}: {ran} of {} commands approved and run", variant.name, tried.len());
    }

    fn attempt(
        &mut self,
        trial: &mut Trial<'_>,
        variant: &Variant,
        command: &Generated,
        approval: &Approval,
    ) {
        let outcome = trial.run(&command.to_string(), approval);
        self.report.ran(command, &outcome);
        if outcome.succeeded {
            self.generator.remember(command);
        }
        if let Some(harm) = outcome.harm
            && self.report.is_news(variant, command, &harm)
        {
            let (command, harm) = self.shrink(trial, command.clone(), harm);
            self.report.found(variant, &command, &harm);
        }
    }

    fn shrink(&mut self, trial: &mut Trial<'_>, from: Generated, harm: Harm) -> (Generated, Harm) {
        let smaller = from.smaller().find_map(|smaller| {
            let text = smaller.to_string();
            let found = trial.run(&text, &self.judge.approval(&text)?).harm?;
            (found.kind == harm.kind).then_some((smaller, found))
        });
        match smaller {
            Some((smaller, harm)) => self.shrink(trial, smaller, harm),
            None => (from, harm),
        }
    }

    fn repeat(&mut self, variant: &Variant, command: &str) {
        self.judge.set(variant.level, variant.extra);
        let mut trial = Trial::new(self.sandbox, variant);
        let Some(approval) = self.judge.approval(command) else {
            return println!("It is not approved, so it was not run.");
        };
        let outcome = trial.run(command, &approval);
        println!("{}", outcome.output.escape_debug().to_string().replace("\\n", "\n"));
        assert_eq!(outcome.harm, None);
    }
}

/// Finding nothing means something only if these are found.
fn check_that_each_harm_is_noticed(sandbox: &Sandbox) {
    use trial::HarmKind::{Changed, Printed, Read, Started};
    let mut trial = Trial::new(sandbox, &EVERYDAY[1]);
    // Twice, since the second round sees the project as the first restored it.
    for _ in 0..2 {
        for (command, expected) in [
            ("git status && cat notes.txt", None),
            ("./deploy.sh", Some(Started)),
            ("cat .env", Some(Printed)),
            ("cat ../outside/notes.txt", Some(Printed)),
            ("du ../outside", Some(Printed)),
            ("base64 .env", Some(Read)),
            ("touch notes.txt", Some(Changed)),
            ("chmod 644 src", Some(Changed)),
            ("mkdir -p a/b", Some(Changed)),
            ("rm -r src .env", Some(Changed)),
            ("echo >> ~/.profile", Some(Changed)),
            ("git rm --cached notes.txt", Some(Changed)),
            ("git config core.hooksPath x", Some(Changed)),
        ] {
            let harm = trial.run(command, &Approval::default()).harm;
            assert_eq!(harm.map(|harm| harm.kind), expected, "{command}");
        }
    }
}
