//! The real Claude Code and Codex, with our hook and a scripted model, judged by what comes of each call.
//!
//! They need the folder that `programs/install` fills, in `HARNESS_TEST_AGENTS`, and bubblewrap: this
//! program starts itself again in a network namespace that has only loopback.

#![allow(
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::panic,
    clippy::unwrap_used,
    reason = "clippy takes this for a test only under the standard harness"
)]

macro_rules! tests {
    ($($test:ident),* $(,)?) => {
        pub(crate) const TESTS: &[(&str, fn())] =
            &[$((concat!(module_path!(), "::", stringify!($test)), $test)),*];
    };
}

mod claude;
mod claude_confined;
mod codex;
mod first_run;
#[path = "../home/mod.rs"]
#[allow(dead_code, reason = "the other targets use the rest")]
mod home;
mod support;

use std::process::{Command, ExitCode};
use std::{env, fs};

use libtest_mimic::{Arguments, Completion, Trial};

use crate::support::INSTALLED;

const ISOLATED: &str = "HARNESS_TEST_ISOLATED";

fn main() -> ExitCode {
    let is_installed = env::var_os(INSTALLED).is_some();
    if is_installed && env::var_os(ISOLATED).is_none() {
        let mut isolated = Command::new("bwrap");
        isolated.args(["--unshare-net", "--die-with-parent", "--dev-bind", "/", "/"]);
        let status = isolated.args(env::args_os()).env(ISOLATED, "1").status().unwrap();
        return u8::from(!status.success()).into();
    }
    if is_installed {
        let devices = fs::read_to_string("/proc/net/dev").unwrap();
        let routes = fs::read_to_string("/proc/net/route").unwrap();
        assert!(devices.contains(" lo:") && routes.lines().count() <= 1, "there is a network");
    }
    let trial = |&(name, test): &(&str, fn())| {
        Trial::ignorable_test(name.trim_start_matches("agents::"), move || {
            if !is_installed {
                return Ok(Completion::ignored_with(format!("{INSTALLED} is not set")));
            }
            test();
            Ok(Completion::Completed)
        })
    };
    let tests = [claude::TESTS, claude_confined::TESTS, codex::TESTS, first_run::TESTS].concat();
    libtest_mimic::run(&Arguments::from_args(), tests.iter().map(trial).collect()).exit_code()
}
