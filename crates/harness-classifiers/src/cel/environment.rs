//! CEL's standard functions, with a bound on work, and comparisons that notice a wrong type.

use std::sync::{Arc, LazyLock};

use cel::common::functions::Function;
use cel::common::types::{CelBool, DYN_TYPE, Kind};
use cel::common::value::{CowVal, Val};
use cel::{Context, Env, ExecutionError, RuntimeOptions, parser::Parser};

pub(super) const ARGS: &str = "args";
// No expression can spell these.
pub(super) const EQUALS: &str = "@typed_equals";
pub(super) const DIFFERS: &str = "@typed_differs";
pub(super) const IS_IN: &str = "@typed_in";
pub(super) const AS_LIST: &str = "@as_list";
pub(super) const AS_NUMBER: &str = "@as_number";

const MAX_TURNS: u64 = 2000;

static ENVIRONMENT: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut env = Env::stdlib();
    env.set_options(RuntimeOptions::default().with_max_iterations(MAX_TURNS));
    let typed: [(_, Function); 3] = [
        (EQUALS, |pair| answer(&pair, equals)),
        (DIFFERS, |pair| answer(&pair, |one, other| Some(!equals(one, other)?))),
        (IS_IN, |pair| answer(&pair, is_in)),
    ];
    for (name, function) in typed {
        // Without it, a comparison fails, and so decides nothing.
        _ = env.add_overload(name, name, vec![DYN_TYPE, DYN_TYPE], function);
    }
    let checks: [(_, Function); 2] = [
        (AS_LIST, |value| only_if(value, |it| it.get_type().kind() == Kind::List)),
        // Every comparison with NaN is false, so it would pass any deny rule.
        (AS_NUMBER, |value| only_if(value, |it| it.equals(it))),
    ];
    for (name, function) in checks {
        _ = env.add_overload(name, name, vec![DYN_TYPE], function);
    }
    Arc::new(env)
});

pub(super) fn parser() -> Parser {
    ENVIRONMENT.parser()
}

pub(super) fn context() -> Context<'static, 'static> {
    Context::with_env(ENVIRONMENT.clone())
}

pub(super) fn has_function(name: &str) -> bool {
    ENVIRONMENT.function(name).is_some()
}

fn answer<'b, 'v>(
    pair: &[CowVal<'b, 'v>],
    test: fn(&dyn Val, &dyn Val) -> Option<bool>,
) -> Result<CowVal<'b, 'v>, ExecutionError> {
    let holds =
        pair.first().zip(pair.last()).and_then(|(one, other)| test(one.as_ref(), other.as_ref()));
    holds.map(|it| CowVal::owned(CelBool::from(it))).ok_or(ExecutionError::MissingArgumentOrTarget)
}

fn only_if<'b, 'v>(
    mut value: Vec<CowVal<'b, 'v>>,
    test: fn(&dyn Val) -> bool,
) -> Result<CowVal<'b, 'v>, ExecutionError> {
    value.pop().filter(|it| test(it.as_ref())).ok_or(ExecutionError::MissingArgumentOrTarget)
}

fn equals(one: &dyn Val, other: &dyn Val) -> Option<bool> {
    let kind = |value: &dyn Val| match value.get_type().kind() {
        Kind::Int | Kind::UInt => Kind::Double,
        kind => kind,
    };
    (kind(one) == kind(other)).then(|| one.equals(other))
}

/// A map has its keys as members.
fn is_in(value: &dyn Val, members: &dyn Val) -> Option<bool> {
    let (mut members, mut answer) = (members.as_iterable()?.iter(), Some(false));
    while let Some(member) = members.next() {
        match equals(value, member) {
            Some(true) => return Some(true),
            Some(false) => {}
            None if member.get_type().kind() == Kind::NullType => {}
            None => answer = None,
        }
    }
    answer
}
