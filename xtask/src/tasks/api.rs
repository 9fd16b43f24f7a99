//! The public API, against that of the last release.

use super::Task;
use crate::command::{Run, cargo};
use crate::error::Result;
use crate::workspace;

pub(super) const TASK: Task = Task {
    name: "api",
    args: "[--record CHECKOUT]",
    about: "Fails if a library breaks its released API without a reason in xtask/api/breaks.txt. \
            --record takes that checkout's API as the released one.",
    run,
};

const PROGRAM: &str = "run --quiet --package xtask-api --";

fn run(args: &[String]) -> Result {
    match args {
        [] => check(),
        [flag, checkout] if flag == "--record" => {
            let checkout = std::path::absolute(checkout)?;
            let published =
                workspace::packages_in(&checkout)?.into_iter().filter(|it| it.published);
            let libraries = published.filter_map(|package| package.library);
            cargo(PROGRAM).arg("record").arg(checkout).args(libraries).run()
        }
        _ => Err(format!("usage: cargo xtask api {}", TASK.args).into()),
    }
}

pub(super) fn check() -> Result {
    cargo(PROGRAM).arg("check").run()
}
