//! The stage that a failure would be answered as is the one that is handled, and no tool's input
//! makes a host panic.

#![no_main]

use harness_engine::{ClaudeCode, Codex, HookEvent, HookStage, Host};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let stage = HookStage::of(bytes);
    let Ok(event) = HookEvent::parse(bytes) else { return };
    assert_eq!(stage, Some(event.stage()));
    // Claude Code's event only narrows what can be approved. Codex's would have a file read.
    let (tool, input) = (event.tool_name(), event.tool_input());
    assert_eq!(ClaudeCode.hook_action(&event).is_ok(), ClaudeCode.action(tool, input).is_ok());
    _ = Codex.action(tool, input);
});
