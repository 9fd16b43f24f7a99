//! The stores, alone and under a rig. The PostgreSQL tests need a URL in `HARNESS_TEST_POSTGRES`.

#![allow(
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::panic,
    clippy::unwrap_used,
    reason = "clippy takes this for a test only under the standard harness"
)]

mod budget_race;
mod contract;
#[cfg(unix)]
mod crash;
mod failures;
mod format;
mod ledger;
mod opening;
mod postgres;
mod privacy;
mod races;
mod restore;
mod sqlite;
mod support;
mod tls;

use std::process::ExitCode;

use libtest_mimic::Arguments;

fn main() -> ExitCode {
    if let Some((role, address)) = support::child::role() {
        support::block_on(play(&role, &address));
        return ExitCode::SUCCESS;
    }
    let modules = [
        budget_race::trials,
        contract::trials,
        #[cfg(unix)]
        crash::trials,
        failures::trials,
        format::trials,
        ledger::trials,
        opening::trials,
        postgres::trials,
        privacy::trials,
        races::trials,
        restore::trials,
        sqlite::trials,
        tls::trials,
    ];
    let trials = modules.into_iter().flat_map(|module| module()).collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

async fn play(role: &str, address: &str) {
    #[cfg(unix)]
    if let Some(role) = role.strip_prefix("crash ") {
        return crash::child(role, address).await;
    }
    if let Some(first) = role.strip_prefix("payer ") {
        return budget_race::payer(first.parse().unwrap(), address).await;
    }
    println!("ready");
    match role {
        "confidant" => privacy::confidant(address).await,
        "historian" => format::historian(address).await,
        "holder" => format::holder(address).await,
        "opener" => opening::opener(address).await,
        "operator" => races::operator(address).await,
        _ => panic!("unknown role {role}"),
    }
}
