//! What `cargo xtask package` builds against the packaged crates. It appends an import of each.

use harness_hook::{Operation, Runner, Set, deny};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let set = Set::new().policy_revision("v1").guard(Operation::ToolCall, |_| deny("no", "No."));
    assert!(Runner::new(set)?.watches(Operation::ToolCall));
    Ok(())
}
