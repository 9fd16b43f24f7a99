//! Who runs this process, and where.

use harness_rig::SessionDraft;

/// The name of the OS user. It is the system's word, and not that of `USER`, which anyone can set.
pub(crate) fn name() -> String {
    whoami::username().unwrap_or_else(|_| "a user with no name".to_owned())
}

/// Has the session's records name the machine, and the user unless there is another `requester`.
pub(crate) fn named_in(session: SessionDraft, requester: Option<&str>) -> SessionDraft {
    let session = session.requester(&requester.map_or_else(name, str::to_owned));
    match whoami::hostname() {
        Ok(machine) if !machine.trim().is_empty() => session.machine(&machine),
        _ => session,
    }
}
