//! A call's arguments as CEL values.

use std::collections::HashMap;

use cel::common::types::{CelBool, CelDouble, CelInt, CelList, CelMap, CelMapKey};
use cel::common::types::{CelNull, CelString, CelUInt};
use cel::common::value::Val;
use serde_json::Value;

const MAX_BYTES: usize = 1 << 20;
/// What any value counts for, besides its text.
const VALUE_BYTES: usize = 16;

/// Only those that are `named`, so that a large one costs nothing unless a rule reads it.
pub(super) fn of(arguments: &Value, named: Option<&[String]>) -> Option<Box<dyn Val>> {
    let mut room = MAX_BYTES;
    match named.zip(arguments.as_object()) {
        Some((names, all)) => map(names.iter().filter_map(|it| all.get_key_value(it)), &mut room),
        None => convert(arguments, &mut room),
    }
}

fn convert(value: &Value, room: &mut usize) -> Option<Box<dyn Val>> {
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
            let items: Option<Vec<_>> = items.iter().map(|item| convert(item, room)).collect();
            Box::new(CelList::from(items?))
        }
        Value::Object(fields) => return map(fields.iter(), room),
    })
}

fn map<'a>(
    fields: impl Iterator<Item = (&'a String, &'a Value)>,
    room: &mut usize,
) -> Option<Box<dyn Val>> {
    let field = |(name, value): (&String, _)| {
        *room = room.checked_sub(name.len())?;
        Some((CelMapKey::String(name.clone().into()), convert(value, room)?))
    };
    Some(Box::new(CelMap::from(fields.map(field).collect::<Option<HashMap<_, _>>>()?)))
}
