//! A call as the rig takes it, where a person may be asked.

use std::io::Cursor;
use std::sync::Arc;

use harness_gate::Arguments;
use harness_rig::ToolCall;

use crate::call::{Call, checked};
use crate::request;
use crate::workspace::Workspace;

/// The rig's limit. A larger call can still be allowed by a rule.
const MAX_PREVIEW_BYTES: usize = 1 << 20;
/// Indented, small values and deep ones are many times as long, and nobody reads so many lines.
const MAX_INDENT_BYTES: usize = 64 << 10;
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
    let plain = call.for_rig(request);
    let made = match call.arguments().filter(|_| needs_preview).map(preview) {
        Some(preview) if preview.len() > MAX_PREVIEW_BYTES => plain.headless(),
        Some(preview) => plain.preview(preview),
        None => plain,
    };
    if !call.accepts_changes {
        return made;
    }
    let (call, workspace) = (call.clone(), workspace.clone());
    made.accept_changes(move |arguments| {
        Some(of(&call.with_arguments(checked(arguments.into())), &workspace, needs_preview, false))
    })
}

fn preview(arguments: &Arguments) -> Arc<str> {
    let compact = arguments.json();
    let mut room = vec![0; (compact.len() + MAX_INDENT_BYTES).min(MAX_PREVIEW_BYTES)];
    let mut writer = Cursor::new(&mut *room);
    let written = serde_json::to_writer_pretty(&mut writer, &arguments.text());
    let length = written.ok().and_then(|()| usize::try_from(writer.position()).ok());
    length.and_then(|length| str::from_utf8(room.get(..length)?).ok()).unwrap_or(compact).into()
}
