use harness_hook::{Operation, Set};

fn main() {
    let _ = Set::new().guard(Operation::ToolCall, |call| {
        call.tool().unwrap().arguments().take();
        Ok(())
    });
}
