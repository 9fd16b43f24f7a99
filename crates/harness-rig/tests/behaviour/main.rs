//! The rig through its public API, on a clock that only the tests move.

#![allow(clippy::unwrap_used, clippy::panic, clippy::indexing_slicing, reason = "tests")]

mod admission;
mod answers;
mod attempts;
mod breaker;
mod budgets;
mod call_rules;
mod calls;
mod changes;
mod define;
mod evidence;
mod faults;
mod feed;
mod hooks;
mod joined;
mod masking;
mod privacy;
mod quorums;
mod record;
mod restore;
mod review;
mod saved_rules;
mod start;
mod store_failures;
mod support;
mod unsure_writes;
mod views;

#[test]
fn misuse_does_not_compile() {
    trybuild::TestCases::new().compile_fail("tests/compile_fail/*.rs");
}
