//! Keeps secrets out of what is stored and shown afterwards.

use std::borrow::Cow;

use harness_classifiers::Settings;
use serde_json::Value;

pub(crate) fn masker(
    settings: &Settings,
) -> impl Fn(&str) -> Cow<'_, str> + Send + Sync + 'static + use<> {
    let settings = settings.clone();
    move |text| settings.mask_secrets(text)
}

/// Masks every text in a value. `command` is masked as a whole wherever it is quoted, since what a
/// command writes to a protected file can be told only from the whole of it.
pub(crate) fn mask_all(settings: &Settings, value: &mut Value, command: &str) {
    fn walk(value: &mut Value, mask: &impl Fn(&str) -> String) {
        match value {
            Value::String(text) => *text = mask(text),
            Value::Array(items) => items.iter_mut().for_each(|item| walk(item, mask)),
            Value::Object(fields) => fields.values_mut().for_each(|field| walk(field, mask)),
            _ => {}
        }
    }
    let masked = settings.mask_secrets(command);
    walk(value, &|text| match masked == command {
        true => settings.mask_secrets(text).into_owned(),
        false => settings.mask_secrets(&text.replace(command, &masked)).into_owned(),
    });
}
