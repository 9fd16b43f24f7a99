macro_rules! tests {
    ($($test:ident),* $(,)?) => {
        pub(super) const TESTS: &[(&str, fn(&Machine))] =
            &[$((concat!(module_path!(), "::", stringify!($test)), $test)),*];
    };
}

mod deciding;
mod files;
mod isolation;
mod leftovers;
mod machine;
mod passing;
mod projects;

use std::env;
use std::process::Command;

use libtest_mimic::{Completion, Trial};

use self::machine::{Machine, User};

pub(crate) fn trials() -> Vec<Trial> {
    let probe =
        Command::new("bwrap").args(["--unshare-all", "--ro-bind", "/", "/", "true"]).output();
    let lack = (!probe.is_ok_and(|it| it.status.success())).then_some("bubblewrap does not start");
    let trial = |user: User, lack: Option<&'static str>, (name, test): (&str, fn(&Machine))| {
        let name = format!("{}::{user:?}", name.trim_start_matches("sandbox::linux::"));
        Trial::ignorable_test(name, move || {
            if let Some(lack) = lack.or(user.lack()) {
                return Ok(Completion::ignored_with(lack));
            }
            test(&Machine::new(user));
            Ok(Completion::Completed)
        })
    };
    let held = [files::TESTS, isolation::TESTS, leftovers::TESTS, passing::TESTS].concat();
    let mut trials = Vec::new();
    for user in [User::Root, User::Ordinary] {
        trials.extend(held.iter().map(|test| trial(user, lack, *test)));
    }
    trials.extend(deciding::TESTS.iter().map(|test| trial(User::Current, lack, *test)));
    let no_wheels =
        env::var_os(projects::WHEELS).is_none().then_some("pytest and npm are not set up");
    trials
        .extend(projects::TESTS.iter().map(|test| trial(User::Current, lack.or(no_wheels), *test)));
    trials
}
