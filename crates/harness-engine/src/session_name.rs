//! The name by which people know a session.

use std::borrow::Cow;

use harness_gate::Digest;
use harness_rig::{Gate, Record};

/// Starts the id of each session of a service, so that no agent can name a gateway's or a hook's.
pub(crate) const SERVED: &str = "served:";

/// The id of a caller's session. Two agents can well give theirs one name, and must not share approvals.
pub(crate) fn served_id(caller: &str, session: &str) -> String {
    format!("{SERVED}{:.16}:{session}", Digest::of_fields([caller]))
}

/// The name of a gate's session, as the record has it: its label, or else its id. That of a served agent
/// is the caller's name, a `/`, and the agent's own name for it.
pub fn session_name(gate: &Gate) -> Cow<'_, str> {
    name(gate.session_label(), gate.session())
}

pub(crate) fn in_record(record: &Record) -> Cow<'_, str> {
    name(record.session_label(), record.session().unwrap_or(""))
}

fn name<'a>(label: Option<&'a str>, id: &'a str) -> Cow<'a, str> {
    match label.zip(id.strip_prefix(SERVED).and_then(|it| it.split_once(':'))) {
        Some((caller, (_, own))) => format!("{caller}/{own}").into(),
        None => label.unwrap_or(id).into(),
    }
}
