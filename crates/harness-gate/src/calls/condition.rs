//! A test of a call's arguments.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use serde_json::Value;

/// A test of a call's arguments. A closure is one, and so is `harness_classifiers::Cel`.
///
/// ```
/// use harness_gate::Condition;
/// use serde_json::{Value, json};
///
/// let is_large = |arguments: &Value| Some(arguments["amount"].as_f64()? > 500.0);
/// assert_eq!(is_large.holds(&json!({ "amount": 900 })), Some(true));
/// assert_eq!(is_large.holds(&json!({ "amount": "900" })), None);
/// ```
///
/// The easy mistake is to answer `false` for arguments that it cannot read, which lets them past a
/// deny rule. `None` sends them to a person.
pub trait Condition: Send + Sync {
    /// Whether it holds, or `None` if that cannot be told. A panic counts as `None`.
    fn holds(&self, arguments: &Value) -> Option<bool>;

    /// What it is surely false without. It is then not asked about a call whose argument has that type
    /// and another value, which keeps many rules for one tool quick.
    fn needs(&self) -> &[Need] {
        &[]
    }

    /// The top-level arguments that it looks at, or `None` for all. It may then be given only those that
    /// have these names in some case, which spares the memory of a large one.
    fn reads(&self) -> Option<&[String]> {
        None
    }
}

/// Something that a [`Condition`] needs of the top-level argument of this name.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Need {
    /// That it is this text.
    Text(String, String),
    /// That it is a number from the first to the second.
    Between(String, f64, f64),
}

impl<F: Fn(&Value) -> Option<bool> + Send + Sync> Condition for F {
    fn holds(&self, arguments: &Value) -> Option<bool> {
        self(arguments)
    }
}

/// With no condition, every call passes.
#[derive(Clone, Default)]
pub(super) struct When(pub(super) Option<Arc<dyn Condition>>);

impl When {
    /// `None` stands for arguments that cannot be trusted to mean what they seem to.
    pub(super) fn holds(&self, arguments: Option<&Value>) -> Option<bool> {
        let Some(condition) = &self.0 else { return Some(true) };
        catch_unwind(AssertUnwindSafe(|| condition.holds(arguments?))).ok().flatten()
    }

    pub(super) fn needs(&self) -> &[Need] {
        self.0.as_ref().map_or(&[], |condition| condition.needs())
    }

    pub(super) fn reads(&self) -> Option<&[String]> {
        self.0.as_ref().map_or(Some(&[]), |condition| condition.reads())
    }
}
