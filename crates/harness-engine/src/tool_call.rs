//! A call as the rig takes it, where a person may be asked.

use std::sync::Arc;

use harness_rig::ToolCall;
use serde_json::Value;

use crate::call::Call;
use crate::request;
use crate::workspace::Workspace;

/// The rig's limit. A larger call can still be allowed by a rule.
const MAX_PREVIEW_BYTES: usize = 1 << 20;
const REPEAT: &str =
    "It may already have run: the same call started before, and its outcome is unknown.";

/// The request for an unknown tool says nothing of its arguments, so it `needs_preview` of those.
pub(crate) fn of(
    call: &Call,
    workspace: &Arc<Workspace>,
    needs_preview: bool,
    is_repeat: bool,
) -> ToolCall {
    let request = request::of(call, workspace);
    let request = if is_repeat { request.summary(REPEAT) } else { request };
    let plain = ToolCall::new(request, call.arguments.clone());
    // Indented, arguments that nest deep are many times as long.
    let preview = |arguments: Value| {
        let indented = Some(format!("{arguments:#}")).filter(|it| it.len() <= MAX_PREVIEW_BYTES);
        indented.unwrap_or_else(|| arguments.to_string())
    };
    let made = match needs_preview.then(|| preview(call.sorted_arguments())) {
        Some(preview) if preview.len() > MAX_PREVIEW_BYTES => plain.headless(),
        Some(preview) => plain.preview(preview),
        None => plain,
    };
    if !call.accepts_changes {
        return made;
    }
    let (call, workspace) = (call.clone(), workspace.clone());
    made.accept_changes(move |arguments| {
        Some(of(&call.with_arguments(arguments), &workspace, needs_preview, false))
    })
}
