//! The arguments that a person puts in place of a call's.

use std::sync::Arc;

use harness_gate::{Arguments, CallTerms, ValidationError, Violation::Must};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{mask::Mask, text::Checked, text::check_size};

const FIELD: &str = "answer.arguments";
const MAX_BYTES: usize = 1 << 20;
/// How deep they lie in a gate's row, with room to spare.
const ROW_DEPTH: usize = 16;

#[derive(Clone, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Changes {
    Whole(Arc<Value>),
    /// A JSON merge patch, as RFC 7386 has it.
    Patch(Arc<Value>),
}

impl Changes {
    /// They are stored as they are, since the tool has to get them so.
    pub(crate) fn check(&self, mask: &Mask) -> Checked {
        let (Self::Whole(value) | Self::Patch(value)) = self;
        let fault = |rule| Err(ValidationError::new(FIELD, Must(rule)));
        let arguments = Arguments::new(value.clone())?;
        check_size(FIELD, arguments.json(), MAX_BYTES)?;
        let in_row = (0..ROW_DEPTH).fold(Value::clone(value), |inner, _| json!([inner]));
        match arguments.json() {
            _ if !value.is_object() => fault("be a JSON object"),
            _ if Arguments::new(in_row).is_err() => fault("nest at most 112 deep"),
            json if mask.text(json) != json => fault("hold no secret, since they are stored"),
            _ => Ok(()),
        }
    }

    /// Fails if the gate's terms show that nothing would change, which would only lose the call.
    pub(crate) fn check_against(&self, terms: &CallTerms) -> Checked {
        let is_idle = match self {
            Self::Whole(value) => terms.are_for(&Arguments::new(value.clone())?),
            Self::Patch(patch) => {
                repeats(patch, terms.shown().map_or(&Map::new(), |it| it.fields()))
            }
        };
        if is_idle { Err(Self::UNCHANGED) } else { Ok(()) }
    }

    pub(crate) const UNCHANGED: ValidationError =
        ValidationError::new(FIELD, Must("differ from any that the call has had"));
    pub(crate) const UNUSABLE: ValidationError =
        ValidationError::new(FIELD, Must("be ones that the host takes for this tool"));

    pub(crate) fn applied_to(&self, original: &Value) -> Value {
        match self {
            Self::Whole(value) => Value::clone(value),
            Self::Patch(patch) => patched(original.clone(), patch),
        }
    }
}

fn patched(target: Value, patch: &Value) -> Value {
    let Value::Object(patch) = patch else { return patch.clone() };
    let mut fields = if let Value::Object(fields) = target { fields } else { Map::new() };
    fields.retain(|name, _| patch.get(name) != Some(&Value::Null));
    for (name, value) in patch.iter().filter(|(_, value)| !value.is_null()) {
        let slot = fields.entry(name).or_insert(Value::Null);
        *slot = patched(slot.take(), value);
    }
    fields.into()
}

fn repeats(patch: &Value, shown: &Map<String, Value>) -> bool {
    patch.as_object().into_iter().flatten().all(|(name, value)| match shown.get(name) {
        Some(Value::Object(inner)) if value.is_object() => repeats(value, inner),
        known => known == Some(value) && !value.is_null(),
    })
}

debug_only!(Changes, |_|);
