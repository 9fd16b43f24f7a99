//! Reads a parsed expression for its mistakes, and for what it needs of the arguments.

use cel::IdedExpr;
use cel::common::ast::{CallExpr, EntryExpr, Expr, LiteralValue, operators};
use harness_gate::Need;

use super::environment::{self, ARGS, AS_LIST, AS_NUMBER, DIFFERS, EQUALS, IS_IN};
use super::values::Reads;

/// Evaluation recurses as deep as the tree is.
const MAX_DEPTH: usize = 32;
const CAN_GIVE_NAN: [&str; 5] =
    ["double", operators::ADD, operators::SUBSTRACT, operators::MULTIPLY, operators::DIVIDE];
const TYPES: [&str; 10] =
    ["bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint"];

/// Also puts the checks of types in.
pub(super) fn check(expression: &mut IdedExpr) -> Result<Reads, String> {
    let mut reads = Reads { arguments: Some(Vec::new()), keys: Vec::new() };
    let is_no_test = cannot_be_a_test(&expression.expr);
    let mut texts = Vec::new();
    walk(expression, &mut reads, &mut texts, (0, false))?;
    // Any of them may be compared with a key, in a loop.
    reads.keys.extend(texts.into_iter().filter(|_| reads.arguments.is_none()));
    let references = expression.references();
    let mut variables = references.variables().into_iter();
    if let Some(name) =
        variables.find(|it| *it != ARGS && !it.starts_with('@') && !TYPES.contains(it))
    {
        return Err(format!("there is no `{name}`: the arguments are `args`, as in `args.{name}`"));
    }
    if is_no_test {
        return Err("the expression must be true or false, as `args.amount <= 50` is".to_owned());
    }
    reads.arguments.iter_mut().chain([&mut reads.keys]).for_each(|names| {
        names.sort();
        names.dedup();
    });
    Ok(reads)
}

/// What the comparisons that it is false without say of each argument.
pub(super) fn needs(expression: &IdedExpr) -> Vec<Need> {
    let mut all: Vec<Need> = Vec::new();
    for need in comparisons(expression) {
        let narrows = |earlier: &mut Need| match (earlier, &need) {
            (Need::Between(name, least, most), Need::Between(other, from, to)) if name == other => {
                (*least, *most) = (least.max(*from), most.min(*to));
                true
            }
            _ => false,
        };
        if !all.iter_mut().any(narrows) {
            all.push(need);
        }
    }
    all
}

fn comparisons(expression: &IdedExpr) -> Vec<Need> {
    use operators::{EQUALS, GREATER, GREATER_EQUALS, LESS, LESS_EQUALS, LOGICAL_AND};
    let Expr::Call(CallExpr { func_name, args, .. }) = &expression.expr else { return Vec::new() };
    let need = |argument: &IdedExpr, literal: &IdedExpr, is_flipped: bool| {
        let is_presence_test = matches!(&argument.expr, Expr::Select(it) if it.test);
        let name = argument_named(&argument.expr).filter(|_| !is_presence_test)?.to_owned();
        let bound = match &literal.expr {
            Expr::Literal(LiteralValue::String(text)) if func_name == EQUALS => {
                return Some(Need::Text(name, text.inner().into()));
            }
            Expr::Literal(LiteralValue::Int(number)) => *number.inner() as f64,
            Expr::Literal(LiteralValue::Double(number)) => *number.inner(),
            _ => return None,
        };
        match (&**func_name, is_flipped) {
            (EQUALS, _) => Some(Need::Between(name, bound, bound)),
            (LESS | LESS_EQUALS, false) | (GREATER | GREATER_EQUALS, true) => {
                Some(Need::Between(name, f64::MIN, bound))
            }
            (LESS | LESS_EQUALS | GREATER | GREATER_EQUALS, _) => {
                Some(Need::Between(name, bound, f64::MAX))
            }
            _ => None,
        }
    };
    match (&**func_name, &args[..]) {
        (LOGICAL_AND, both) => both.iter().flat_map(comparisons).collect(),
        (_, [one, other]) => Vec::from_iter(need(one, other, false).or(need(other, one, true))),
        _ => Vec::new(),
    }
}

fn argument_named(expression: &Expr) -> Option<&str> {
    let Expr::Select(select) = expression else { return None };
    matches!(&select.operand.expr, Expr::Ident(name) if name == ARGS).then_some(&select.field)
}

fn walk(
    node: &mut IdedExpr,
    reads: &mut Reads,
    texts: &mut Vec<String>,
    (depth, is_in_arithmetic): (usize, bool),
) -> Result<(), String> {
    if depth > MAX_DEPTH {
        return Err(format!("the expression nests past the limit of {MAX_DEPTH}: split the rule"));
    }
    reads.keys.extend(keys_named(&node.expr).into_iter().map(str::to_owned));
    texts.extend(text_of(&node.expr).map(str::to_owned));
    if let Some(name) = argument_named(&node.expr) {
        reads.arguments.iter_mut().for_each(|names| names.push(name.to_owned()));
        return Ok(());
    }
    // Each check is one more level to evaluate. A NaN lasts through arithmetic, so its result's is enough.
    let function = if let Expr::Call(call) = &node.expr { &*call.func_name } else { "" };
    let is_arithmetic = CAN_GIVE_NAN.contains(&function);
    let checks_number = is_arithmetic && !is_in_arithmetic;
    let checks_list = function == operators::IN || matches!(node.expr, Expr::Comprehension(_));
    let children: Vec<&mut IdedExpr> = match &mut node.expr {
        Expr::Ident(name) => {
            reads.arguments.take_if(|_| name == ARGS);
            Vec::new()
        }
        Expr::Select(select) => vec![&mut select.operand],
        Expr::Call(call) => {
            check_call(call)?;
            call.target.as_deref_mut().into_iter().chain(&mut call.args).collect()
        }
        Expr::List(list) => list.elements.iter_mut().collect(),
        Expr::Map(map) => (map.entries.iter_mut())
            .flat_map(|entry| match &mut entry.expr {
                EntryExpr::MapEntry(entry) => vec![&mut entry.key, &mut entry.value],
                EntryExpr::StructField(field) => vec![&mut field.value],
            })
            .collect(),
        Expr::Comprehension(it) => {
            vec![
                &mut it.iter_range,
                &mut it.accu_init,
                &mut it.loop_cond,
                &mut it.loop_step,
                &mut it.result,
            ]
        }
        Expr::Struct(_) => return Err("there are no message types: write a map".to_owned()),
        Expr::Literal(_) | Expr::Unspecified => Vec::new(),
    };
    let inner = (depth + 1 + usize::from(checks_number || checks_list), is_arithmetic);
    children.into_iter().try_for_each(|child| walk(child, reads, texts, inner))?;
    match &mut node.expr {
        Expr::Comprehension(it) => demand_list(&mut it.iter_range),
        Expr::Call(call) if checks_list => call.args.last_mut().into_iter().for_each(demand_list),
        _ if checks_number => pass_through(AS_NUMBER, node),
        _ => {}
    }
    Ok(())
}

/// As in `a.key`, `a['key']`, `'key' in a` and `{'key': 1}`.
fn keys_named(expression: &Expr) -> Vec<&str> {
    let keys = match expression {
        Expr::Select(select) => return vec![&select.field],
        Expr::Call(call) if call.func_name == operators::INDEX => Vec::from_iter(call.args.last()),
        Expr::Call(call) if call.func_name == operators::IN => Vec::from_iter(call.args.first()),
        Expr::Map(map) => (map.entries.iter())
            .filter_map(
                |it| if let EntryExpr::MapEntry(it) = &it.expr { Some(&it.key) } else { None },
            )
            .collect(),
        _ => Vec::new(),
    };
    keys.into_iter().filter_map(|key| text_of(&key.expr)).collect()
}

fn text_of(expression: &Expr) -> Option<&str> {
    if let Expr::Literal(LiteralValue::String(text)) = expression {
        Some(text.inner())
    } else {
        None
    }
}

/// Of an object, CEL would go through the keys, and a test of a list's items would miss its values.
fn demand_list(items: &mut IdedExpr) {
    match &items.expr {
        Expr::List(_) | Expr::Map(_) => {}
        Expr::Ident(name) if name == ARGS => {}
        _ => pass_through(AS_LIST, items),
    }
}

fn pass_through(check: &str, node: &mut IdedExpr) {
    let args = vec![std::mem::take(node)];
    node.expr = Expr::Call(CallExpr { func_name: check.to_owned(), target: None, args });
}

fn check_call(call: &mut CallExpr) -> Result<(), String> {
    let has_null = call.args.iter().any(|it| it.expr == Expr::Literal(LiteralValue::Null));
    let typed = match &*call.func_name {
        operators::EQUALS if !has_null => EQUALS,
        operators::NOT_EQUALS if !has_null => DIFFERS,
        operators::IN if !has_null => IS_IN,
        "matches" => return call.args.last().map_or(Ok(()), check_pattern),
        name if !name.starts_with(char::is_alphabetic) || environment::has_function(name) => {
            return Ok(());
        }
        name => return Err(format!("there is no function `{name}`")),
    };
    typed.clone_into(&mut call.func_name);
    Ok(())
}

fn check_pattern(pattern: &IdedExpr) -> Result<(), String> {
    let Expr::Literal(LiteralValue::String(_)) = pattern.expr else {
        return Err("the pattern of `matches` must be written in the rule".to_owned());
    };
    let (func_name, target) = ("matches".to_owned(), Some(pattern.clone().into()));
    let expr = Expr::Call(CallExpr { func_name, target, args: vec![pattern.clone()] });
    let tried = environment::context().resolve(&IdedExpr { id: 0, expr });
    tried.map(drop).or(Err("the pattern of `matches` is not a regular expression".to_owned()))
}

fn cannot_be_a_test(expression: &Expr) -> bool {
    use operators::{ADD, DIVIDE, MODULO, MULTIPLY, NEGATE, SUBSTRACT};
    match expression {
        Expr::Literal(literal) => !matches!(literal, LiteralValue::Boolean(_)),
        Expr::Call(call) => {
            [ADD, SUBSTRACT, MULTIPLY, DIVIDE, MODULO, NEGATE, "size"].contains(&&*call.func_name)
        }
        Expr::Ident(_) | Expr::List(_) | Expr::Map(_) => true,
        _ => false,
    }
}
