//! The gateway, as the built program. The tests with real clients need the folder that
//! `clients/install` fills, in `HARNESS_TEST_MCP`.

#![allow(
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::panic,
    clippy::unwrap_used,
    reason = "clippy takes this for a test only under the standard harness"
)]

/// Makes a module's `trials` of its test functions.
macro_rules! trials {
    ($($test:ident),* $(,)?) => {
        pub(crate) fn trials() -> Vec<libtest_mimic::Trial> {
            let module = module_path!().trim_start_matches("mcp::");
            vec![$(libtest_mimic::Trial::test(format!("{module}::{}", stringify!($test)), || {
                $test();
                Ok(())
            })),*]
        }
    };
}

mod arguments;
mod asking;
mod bridge;
mod deciding;
#[path = "../home/secrets.rs"]
mod dummies;
mod handles;
#[path = "../home/mod.rs"]
mod home;
mod lifetime;
mod mishaps;
mod passing;
mod real_clients;
mod rules;
mod secrecy;
mod support;
mod tasks;

use std::process::ExitCode;

use libtest_mimic::Arguments;

fn main() -> ExitCode {
    if let Some(code) = support::wire::act_as_server() {
        return code;
    }
    let modules = [
        arguments::trials,
        asking::trials,
        bridge::trials,
        deciding::trials,
        handles::trials,
        lifetime::trials,
        mishaps::trials,
        passing::trials,
        real_clients::trials,
        rules::trials,
        secrecy::trials,
        tasks::trials,
    ];
    let trials = modules.into_iter().flat_map(|module| module()).collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
