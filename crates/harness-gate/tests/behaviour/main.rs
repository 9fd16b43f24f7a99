//! What harness-gate promises, through its public API.
#![cfg(test)]

mod access;
mod arguments;
mod classifier_sets;
mod context_model;
mod contexts;
mod decisions;
mod evidence;
mod fixtures;
mod globs;
mod policies;
mod privacy;
mod requests;
mod saved_rules;
mod subjects;
#[path = "../support/mod.rs"]
mod support;

#[test]
fn skipping_a_check_does_not_compile() {
    trybuild::TestCases::new().compile_fail("tests/compile_fail/*.rs");
}
