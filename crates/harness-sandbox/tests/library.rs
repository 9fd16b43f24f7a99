//! The crate alone. The program's tests go through all that a confined command can and cannot do.

#![allow(
    clippy::unwrap_used,
    reason = "clippy takes this for a test only under the standard harness"
)]

use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode};

use harness_sandbox::{Confinement, Error, File, FileRules, View};
use libtest_mimic::{Arguments, Completion, Trial};

type Test = (&'static str, fn(&Path));

fn main() -> ExitCode {
    let tests: [Test; 4] = [
        (
            "a_command_keeps_its_folder_and_own_variables",
            a_command_keeps_its_folder_and_own_variables,
        ),
        ("tokio_runs_one_under_rules", tokio_runs_one_under_rules),
        ("dropping_it_ends_the_process", dropping_it_ends_the_process),
        ("what_could_not_hold_is_refused", what_could_not_hold_is_refused),
    ];
    let trial = |(name, test): Test| {
        Trial::ignorable_test(name, move || {
            let folder = tempfile::tempdir()?;
            let workspace = folder.path().canonicalize()?.join("app");
            fs::create_dir(&workspace)?;
            if let Err(error) = editing(&workspace).check_available() {
                return Ok(Completion::ignored_with(error));
            }
            test(&workspace);
            Ok(Completion::Completed)
        })
    };
    libtest_mimic::run(&Arguments::from_args(), tests.map(trial).into()).exit_code()
}

fn editing(workspace: &Path) -> Confinement {
    Confinement::editing(workspace).keeping_state_in(workspace.with_file_name("state"))
}

fn sh(folder: &Path, script: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", script]).current_dir(folder);
    command
}

fn a_command_keeps_its_folder_and_own_variables(workspace: &Path) {
    fs::write(workspace.join("key"), "dummy").unwrap();
    let mut command =
        sh(workspace, "cat key; echo $MINE $CARGO_PKG_NAME $CARGO_PKG_VERSION > made");
    let confinement = editing(workspace).hidden("key").variable("CARGO_PKG_NAME");
    let mut confined = confinement.confine(command.env("MINE", "1")).unwrap();
    assert_eq!(confined.output().unwrap().stdout, b"");
    assert!(confined.has_run());
    assert_eq!(fs::read_to_string(workspace.join("made")).unwrap(), "1 harness-sandbox\n");
}

fn tokio_runs_one_under_rules(workspace: &Path) {
    struct Locks;

    impl FileRules for Locks {
        fn view(&self, _: File<'_>) -> View {
            View::Shown
        }

        fn is_frozen(&self, file: File<'_>) -> bool {
            file.path().extension().is_some_and(|it| it == "lock")
        }
    }

    fs::write(workspace.join("old.lock"), "").unwrap();
    let command = sh(workspace, "echo a > new.lock; echo a > old.lock").into();
    let mut confined = editing(workspace).with_rules(Locks).confine_tokio(&command).unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    assert!(!runtime.block_on(async { confined.output().await }).unwrap().status.success());
    let [moved] = confined.finish().unwrap().try_into().unwrap();
    assert_eq!((moved.from(), moved.from().exists()), (&*workspace.join("new.lock"), false));
    assert_eq!(fs::read(moved.to()).unwrap(), b"a\n");
    assert_eq!(fs::read(workspace.join("old.lock")).unwrap(), b"");
}

fn dropping_it_ends_the_process(workspace: &Path) {
    let mut confined = editing(workspace).confine(&sh(workspace, "sleep 1000")).unwrap();
    let mut child = confined.spawn().unwrap();
    drop(confined);
    assert!(!child.wait().unwrap().success());
    assert_eq!(workspace.read_dir().unwrap().count(), 0);
}

fn what_could_not_hold_is_refused(workspace: &Path) {
    let is_refused = |confinement: Confinement, command: &Command| {
        matches!(confinement.confine(command), Err(Error::Unsuitable { .. }))
    };
    let in_workspace = sh(workspace, "true");
    assert!(is_refused(Confinement::reading("/"), &in_workspace));
    assert!(is_refused(editing(workspace), &sh(Path::new("/"), "true")));
    assert!(is_refused(editing(workspace), sh(workspace, "true").env("A", "\0--bind\0/\0/")));
    for number in 0..2001 {
        fs::create_dir_all(workspace.join(format!("{number}/.git"))).unwrap();
    }
    assert!(is_refused(editing(workspace), &in_workspace));
}
