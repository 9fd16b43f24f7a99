//! Rule sets that understand commands and paths.

mod pattern;
mod protected;
mod shell;

pub use protected::ProtectedRules;
pub use shell::ShellRules;
