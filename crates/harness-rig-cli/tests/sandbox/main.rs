//! `confine` with real processes, and what is decided with the sandbox on. Each aims only at dummy files
//! and listeners of its own.

#![allow(
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::panic,
    clippy::unwrap_used,
    reason = "clippy takes this for a test only under the standard harness"
)]

#[cfg(target_os = "linux")]
mod linux;

use libtest_mimic::Arguments;

fn main() -> std::process::ExitCode {
    #[cfg(target_os = "linux")]
    let trials = linux::trials();
    #[cfg(not(target_os = "linux"))]
    let trials = vec![libtest_mimic::Trial::ignorable_test("everything", || {
        Ok(libtest_mimic::Completion::ignored_with("only Linux has a sandbox"))
    })];
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
