//! Rule sets that understand commands and paths.

mod hit;
mod index;
mod links;
mod list;
mod pasted;
mod path_list;
mod path_pattern;
mod paths;
mod pattern;
mod protected;
mod reach;
mod shell;

pub use paths::PathRules;
pub use protected::ProtectedRules;
pub use reach::writes_configuration;
pub use shell::ShellRules;
