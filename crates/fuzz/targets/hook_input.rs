//! The event that a failure would be answered as is the one that is handled.

#![no_main]
#![allow(dead_code, reason = "the program uses the rest of these modules")]

#[path = "../../harness-rig-cli/src/action.rs"]
mod action;
#[path = "../../harness-rig-cli/src/hook/input.rs"]
mod input;

use harness_classifiers::FileRequest;
use harness_gate::RequestDraft;

use crate::action::{Action, Dialect, Effect};
use crate::input::{Event, Input};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let event = Event::of(bytes);
    let Ok(input) = Input::parse(bytes) else { return };
    assert_eq!(event, Some(input.event));
    for dialect in [Dialect::Claude, Dialect::Codex, Dialect::Any] {
        let files = FileRequest::new(&input.tool_name, &input.cwd);
        let files = match Action::of(dialect, &input.tool_name, &input.tool_input)
            .map(|it| it.effect)
        {
            Ok(Effect::Read { path, glob }) => files.search(&path, glob.as_deref()),
            Ok(Effect::Write(paths)) => paths.iter().fold(files, |files, path| files.write(path)),
            _ => continue,
        };
        // A request that needed nothing would be allowed.
        let request = RequestDraft::from(files).build();
        assert!(!request.is_ok_and(|request| request.requirements().is_empty()));
    }
});
