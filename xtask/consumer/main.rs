//! What `cargo xtask package` builds against the packaged crates. It appends an import of each.

use harness_gate::{Access, AccessDecision, RequestDraft, Requirement};
use harness_hook::{Operation, Runner, Set, deny};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let set = Set::new().policy_revision("v1").guard(Operation::ToolCall, |_| deny("no", "No."));
    assert!(Runner::new(set)?.watches(Operation::ToolCall));

    let request = RequestDraft::new("ls").require(Requirement::tool("ls")).build()?;
    assert!(matches!(Access::default().authorize(&request), AccessDecision::Gate(_)));
    Ok(())
}
