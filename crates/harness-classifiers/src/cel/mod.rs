//! Conditions on a call's arguments, in the Common Expression Language.
//!
//! Invariant: an evaluation that fails gives no answer, and its error is dropped unread, since that
//! can quote the arguments.

mod environment;
mod tree;
mod values;

use std::{fmt, thread};

use cel::IdedExpr;
use harness_gate::{Condition, Escaped, Need};
use serde_json::Value;

use self::environment::ARGS;

const MAX_BYTES: usize = 4096;
const MAX_NESTING: u16 = 32;
/// Unoptimized, the parser takes some 200 kB for each bracket, which the caller's stack may not have.
const PARSER_STACK_BYTES: usize = 32 << 20;

/// A [`Condition`] in [CEL](https://cel.dev), in which the arguments are `args`.
///
/// ```
/// use harness_classifiers::Cel;
/// use harness_gate::Condition;
/// use serde_json::json;
///
/// let is_small = Cel::new("args.amount > 0 && args.amount <= 50 && args.currency == 'EUR'")?;
/// assert_eq!(is_small.holds(&json!({ "amount": 12.5, "currency": "EUR" })), Some(true));
/// assert_eq!(is_small.holds(&json!({ "amount": "12", "currency": "EUR" })), None);
/// # Ok::<(), harness_classifiers::CelError>(())
/// ```
///
/// It cannot tell when an argument is missing or of the wrong type, or after 2,000 turns of its loops,
/// or if the arguments that it names have over 1 MiB. Unlike plain CEL it takes `==`, `!=` and `in`
/// between different types for a wrong type too, so that `["USD"]` does not slip past
/// `args.currency == 'USD'`. Integers and floats are one type there, and anything can be compared
/// with `null`. An object in place of a list is a wrong type too, as is a key that it names in another case.
///
/// The easy mistake is to test only the end of a text: `args.to.endsWith('@acme.example')` also holds
/// for `x@other.example,a@acme.example`. Use `matches`, with `^` and `$`.
pub struct Cel {
    expression: IdedExpr,
    reads: values::Reads,
    needs: Vec<Need>,
}

/// Why an expression was refused.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[error("{}", Escaped::line(.0))]
pub struct CelError(String);

impl Cel {
    /// Compiles an expression of up to 4 KiB.
    ///
    /// # Errors
    ///
    /// If it is malformed or too large, names a variable or function that does not exist, has a
    /// pattern that is not a regular expression, or could never be true or false.
    pub fn new(source: &str) -> Result<Self, CelError> {
        let mut expression = parse(source).map_err(CelError)?;
        let needs = tree::needs(&expression);
        let reads = tree::check(&mut expression).map_err(CelError)?;
        Ok(Self { expression, reads, needs })
    }
}

fn parse(source: &str) -> Result<IdedExpr, String> {
    if source.len() > MAX_BYTES {
        return Err(format!("the expression is over the limit of {MAX_BYTES} bytes"));
    }
    let parse = || environment::parser().max_recursion_depth(MAX_NESTING).parse(source);
    let parsed = thread::scope(|scope| {
        thread::Builder::new()
            .stack_size(PARSER_STACK_BYTES)
            .spawn_scoped(scope, parse)
            .ok()?
            .join()
            .ok()
    });
    parsed.ok_or("the expression cannot be parsed")?.map_err(|errors| match errors.errors.first() {
        Some(first) => {
            format!("the expression is malformed at its column {}: {}", first.pos.1, first.msg)
        }
        None => "the expression is malformed".to_owned(),
    })
}

impl Condition for Cel {
    fn holds(&self, arguments: &Value) -> Option<bool> {
        let mut context = environment::context();
        context.add_variable_as_val(ARGS, values::of(arguments, &self.reads)?);
        match context.resolve(&self.expression) {
            Ok(cel::Value::Bool(holds)) => Some(holds),
            _ => None,
        }
    }

    fn needs(&self) -> &[Need] {
        &self.needs
    }

    fn reads(&self) -> Option<&[String]> {
        self.reads.arguments.as_deref()
    }
}

impl fmt::Debug for Cel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cel").finish_non_exhaustive()
    }
}
