//! The stores, alone and under a rig. The PostgreSQL tests need a URL in `HARNESS_TEST_POSTGRES`.

#![allow(
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::panic,
    clippy::unwrap_used,
    reason = "clippy takes this for a test only under the standard harness"
)]

mod contract;
mod opening;
mod postgres;
mod sqlite;
mod support;
mod tls;

use std::process::ExitCode;

use libtest_mimic::Arguments;

fn main() -> ExitCode {
    if let Some((role, address)) = support::child::role() {
        support::block_on(async {
            println!("ready");
            match &*role {
                "opener" => opening::opener(&address).await,
                _ => panic!("unknown role {role}"),
            }
        });
        return ExitCode::SUCCESS;
    }
    let trials = [contract::trials, opening::trials, postgres::trials, sqlite::trials, tls::trials];
    let trials = trials.into_iter().flat_map(|module| module()).collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
