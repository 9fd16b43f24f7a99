//! Finds the few rules and extras that would have saved the most prompts.

mod change;
mod history;
mod search;
mod suggestions;

pub use history::History;
pub(crate) use search::suggest;
pub use suggestions::Suggestions;
