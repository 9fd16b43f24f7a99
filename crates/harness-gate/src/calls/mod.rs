//! Rules, budgets and views that go by a call's arguments.

mod arguments;
mod budget;
mod condition;
mod index;
mod json_text;
mod rule;
mod rules;
mod shown;
mod terms;
mod tools;

pub use arguments::Arguments;
pub use budget::{Budget, Charge};
pub use condition::{Condition, Need};
pub use json_text::JsonText;
pub use rule::CallRule;
pub use rules::{CallRules, CallRulesDraft};
pub use shown::ShownArguments;
pub use terms::{CallTerms, ShadowMatch};
pub use tools::Tools;
