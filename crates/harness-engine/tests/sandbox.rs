//! A Rust agent whose configuration turns the sandbox on.

#![cfg(test)]
#![cfg(target_os = "linux")]

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use harness_engine::{Approved, Call, Engine, Error, Session, Shell};
use harness_rig::{Choice, Refusal};

/// Runs `test` in a process of its own, whose home folder is a scratch one.
fn in_scratch_home(name: &str, more: &str, test: impl AsyncFnOnce(Engine, PathBuf)) {
    let Some(home) = env::var_os("SCRATCH_HOME").map(PathBuf::from) else {
        if let Err(error) = harness_sandbox::Confinement::reading("/nowhere").check_available() {
            return eprintln!("skipped: {error}");
        }
        let home = tempfile::tempdir().unwrap();
        let mut again = Command::new(env::current_exe().unwrap());
        again.env_clear().env("PATH", env::var_os("PATH").unwrap());
        again
            .envs(["HOME", "SCRATCH_HOME"].map(|name| (name, home.path())))
            .args([name, "--exact"]);
        let output = String::from_utf8(again.output().unwrap().stdout).unwrap();
        return assert!(output.contains("1 passed"), "{output}");
    };
    let (file, workspace) = (home.join("config.toml"), home.join("app"));
    fs::write(&file, format!("sandbox = true\nlevel = 'build'\n{more}")).unwrap();
    fs::create_dir(&workspace).unwrap();
    fs::write(workspace.join(".env"), "secret").unwrap();
    fs::write(workspace.join("show.sh"), "cat .env; echo .").unwrap();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    runtime.block_on(test(Engine::load(Some(&file)).unwrap(), workspace));
}

async fn run(session: &Session, command: &str) -> Result<(bool, String), Error> {
    let tool = async |mut shell: Shell| {
        let output = String::from_utf8(shell.output().await?.stdout).unwrap();
        Ok::<_, std::io::Error>((matches!(shell, Shell::Confined(_)), output))
    };
    Ok(session.run_shell(Call::shell(command), tool).await?.unwrap())
}

#[test]
fn only_a_host_that_confines_gets_such_an_approval() {
    let rule = "rules.commands.allow = ['sh ./show.sh']";
    in_scratch_home(
        "only_a_host_that_confines_gets_such_an_approval",
        rule,
        async |engine, folder| {
            let session = engine.session(folder).headless().open().await.unwrap();
            assert_eq!(run(&session, "sh show.sh").await.unwrap(), (true, ".\n".into()));
            assert_eq!(run(&session, "sh ./show.sh").await.unwrap(), (false, "secret.\n".into()));

            let plain = async |_: &Approved| Ok::<_, Error>(());
            for command in ["sh show.sh", "cargo test"] {
                let refused = session.run(Call::shell(command), plain).await.unwrap_err();
                assert!(
                    matches!(refused, Error::Refused(it) if matches!(*it, Refusal::ApprovalRequired(_)))
                );
            }
            assert!(session.run(Call::shell("ls"), plain).await.is_ok());
        },
    );
}

#[test]
fn a_persons_approval_of_a_confined_command_stays_confined() {
    let policy = "review.policy = 'strict'";
    in_scratch_home(
        "a_persons_approval_of_a_confined_command_stays_confined",
        policy,
        async |engine, folder| {
            let session = engine.session(folder).open().await.unwrap();
            let (sender, mut gates) = tokio::sync::mpsc::unbounded_channel();
            let started =
                session.start_shell(Call::shell("sh show.sh"), |it| sender.send(it).unwrap());
            let person = async {
                let gate = gates.recv().await.unwrap();
                // A saved rule would let it run unconfined.
                assert_eq!(gate.choices(), [Choice::ApproveOnce, Choice::Deny]);
                session.respond(gate.id(), Choice::ApproveOnce).await.unwrap();
            };
            let (started, ()) = tokio::join!(started, person);
            let (_execution, mut shell) = started.unwrap();
            assert_eq!(shell.output().await.unwrap().stdout, b".\n");
        },
    );
}
