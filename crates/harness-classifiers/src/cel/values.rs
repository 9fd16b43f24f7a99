//! A call's arguments as CEL values.

use std::collections::HashMap;

use cel::common::types::{CelBool, CelDouble, CelInt, CelList, CelMap, CelMapKey};
use cel::common::types::{CelNull, CelString, CelUInt};
use cel::common::value::Val;
use serde_json::Value;

const MAX_BYTES: usize = 1 << 20;
/// What any value counts for, besides its text.
const VALUE_BYTES: usize = 16;

/// What an expression looks at.
pub(super) struct Reads {
    /// Those that it names, or `None` if it uses them as a whole.
    pub(super) arguments: Option<Vec<String>>,
    /// The keys that it names, at any depth.
    pub(super) keys: Vec<String>,
}

/// Only those that it reads, so that a large one costs nothing unless a rule names it.
pub(super) fn of(arguments: &Value, reads: &Reads) -> Option<Box<dyn Val>> {
    let mut room = MAX_BYTES;
    match reads.arguments.as_ref().zip(arguments.as_object()) {
        Some((names, all)) if all.keys().any(|key| is_misspelt(key, names)) => None,
        Some((names, all)) => {
            map(names.iter().filter_map(|it| all.get_key_value(it)), reads, &mut room)
        }
        None => convert(arguments, reads, &mut room),
    }
}

/// Whether a tool that ignores case would take it for a key that the rule finds absent.
fn is_misspelt(key: &String, named: &[String]) -> bool {
    let folded = |text: &str| text.to_uppercase().to_lowercase();
    let is_alike = |name: &String| match key.is_ascii() && name.is_ascii() {
        true => key.eq_ignore_ascii_case(name),
        false => folded(key) == folded(name),
    };
    !named.contains(key) && named.iter().any(is_alike)
}

fn convert(value: &Value, reads: &Reads, room: &mut usize) -> Option<Box<dyn Val>> {
    *room = room.checked_sub(VALUE_BYTES + value.as_str().map_or(0, str::len))?;
    Some(match value {
        Value::Null => Box::new(CelNull),
        Value::Bool(value) => Box::new(CelBool::from(*value)),
        Value::String(text) => Box::new(CelString::from(text.clone())),
        // Signed wherever it fits, as CEL's own literals are, or `args.n + 1` would fail.
        Value::Number(number) => match (number.as_i64(), number.as_u64()) {
            (Some(signed), _) => Box::new(CelInt::from(signed)),
            (_, Some(unsigned)) => Box::new(CelUInt::from(unsigned)),
            _ => Box::new(CelDouble::from(number.as_f64()?)),
        },
        Value::Array(items) => {
            let items: Option<Vec<_>> =
                items.iter().map(|item| convert(item, reads, room)).collect();
            Box::new(CelList::from(items?))
        }
        Value::Object(fields) => return map(fields.iter(), reads, room),
    })
}

fn map<'a>(
    fields: impl Iterator<Item = (&'a String, &'a Value)>,
    reads: &Reads,
    room: &mut usize,
) -> Option<Box<dyn Val>> {
    let field = |(name, value): (&String, _)| {
        *room = room.checked_sub(name.len()).filter(|_| !is_misspelt(name, &reads.keys))?;
        Some((CelMapKey::String(name.clone().into()), convert(value, reads, room)?))
    };
    Some(Box::new(CelMap::from(fields.map(field).collect::<Option<HashMap<_, _>>>()?)))
}
