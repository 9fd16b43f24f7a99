//! Who is at the keyboard.

/// The name of the OS user. It is the system's word, and not that of `USER`, which anyone can set.
pub(crate) fn name() -> String {
    whoami::username().unwrap_or_else(|_| "a user with no name".to_owned())
}
