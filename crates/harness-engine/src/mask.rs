//! Keeps secrets out of what is stored and shown afterwards.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::RwLock;

use harness_classifiers::Settings;
use serde_json::Value;

const MAX_REMEMBERED: usize = 256;
const MAX_REMEMBERED_BYTES: usize = 128;

pub(crate) fn masker(
    settings: &Settings,
) -> impl Fn(&str) -> Cow<'_, str> + Send + Sync + 'static + use<> {
    // Most of a request is a few names and descriptions, which come back with every call.
    let (settings, clean) = (settings.clone(), RwLock::new(HashSet::<Box<str>>::new()));
    move |text| {
        let is_short = text.len() <= MAX_REMEMBERED_BYTES;
        if is_short && clean.read().is_ok_and(|clean| clean.contains(text)) {
            return text.into();
        }
        let masked = settings.mask_secrets(text);
        if is_short
            && masked == text
            && let Ok(mut clean) = clean.write()
            && clean.len() < MAX_REMEMBERED
        {
            clean.insert(text.into());
        }
        masked
    }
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
