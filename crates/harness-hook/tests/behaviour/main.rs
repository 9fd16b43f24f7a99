//! What guards and observers promise, tested without tokio unless a test says otherwise.
#![cfg(test)]

mod guards;
mod logging;
mod observers;
mod sets;
mod support;
mod time_limits;

#[test]
fn misuse_does_not_compile() {
    trybuild::TestCases::new().compile_fail("tests/compile_fail/*.rs");
}
