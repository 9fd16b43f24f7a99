//! Replaces each secret that is found with a mark.

use std::borrow::Cow;
use std::ops::Range;

use serde_json::Value;

use super::words::{self, MASK};
use super::{labelled, tokens, written};
use crate::protected::ProtectedFiles;

/// How far to look for scripts within scripts, as in `ssh host "sh -c '…'"`.
const MAX_DEPTH: usize = 3;

pub(crate) fn has_secret(text: &str) -> bool {
    matches!(mask(text, &ProtectedFiles::none()), Cow::Owned(_))
}

pub(crate) fn mask<'a>(text: &'a str, protected: &ProtectedFiles) -> Cow<'a, str> {
    // A tool call is often its name and then its arguments.
    if let Some((name, arguments)) = text.find('{').map(|at| text.split_at(at))
        && name.split_whitespace().nth(1).is_none()
        && let Ok(mut value) = serde_json::from_str::<Value>(arguments)
    {
        let (changed, masked_name) =
            (mask_value(&mut value, protected), mask_text(name, protected));
        if changed || masked_name != name {
            return format!("{masked_name}{value}").into();
        }
        return text.into();
    }
    mask_text(text, protected)
}

/// Says whether anything was masked.
fn mask_value(value: &mut Value, protected: &ProtectedFiles) -> bool {
    let is_file = |value: &Value| {
        value.as_str().is_some_and(|path| written::is_protected_path(path, protected))
    };
    let mut changed = false;
    match value {
        Value::String(text) => {
            if let Cow::Owned(masked) = mask(text, protected) {
                (*text, changed) = (masked, true);
            }
        }
        Value::Array(items) => {
            let mut is_labelled = false;
            for item in items {
                changed |= if is_labelled { hide(item) } else { mask_value(item, protected) };
                let flag = item.as_str().filter(|it| it.starts_with("--") && !it.contains('='));
                is_labelled = flag.is_some_and(labelled::is_label);
            }
        }
        Value::Object(fields) => {
            let names_file = fields.values().any(is_file);
            for (name, field) in fields {
                let is_content = (names_file && !is_file(field))
                    || (name.contains(['.', '/']) && written::is_protected_path(name, protected));
                let is_labelled = field.is_string() && labelled::is_label(name);
                changed |= if is_content || is_labelled {
                    hide(field)
                } else {
                    mask_value(field, protected)
                };
            }
        }
        _ => {}
    }
    changed
}

fn hide(value: &mut Value) -> bool {
    match value {
        Value::String(text) if !words::is_reference(text.trim_start_matches("Bearer ")) => {
            MASK.clone_into(text);
            true
        }
        Value::Array(items) => items.iter_mut().fold(false, |changed, item| hide(item) | changed),
        Value::Object(all) => all.values_mut().fold(false, |changed, item| hide(item) | changed),
        _ => false,
    }
}

fn mask_text<'a>(text: &'a str, protected: &ProtectedFiles) -> Cow<'a, str> {
    let mut found = Vec::new();
    tokens::find(text, &mut found);
    labelled::find(text, &mut found);
    written::by_patches(text, protected, &mut found);
    in_script(text, protected, 0, &mut found);

    found.retain(|range| text.get(range.clone()).is_some_and(|it| !it.is_empty() && it != MASK));
    if found.is_empty() {
        return text.into();
    }
    found.sort_unstable_by_key(|range| range.start);
    let (mut masked, mut done) = (String::with_capacity(text.len()), None);
    for range in found {
        let end = done.unwrap_or(0);
        if done.is_none() || range.start > end {
            masked.extend([text.get(end..range.start).unwrap_or_default(), MASK]);
        }
        done = Some(end.max(range.end));
    }
    (masked + text.get(done.unwrap_or(0)..).unwrap_or_default()).into()
}

fn in_script(
    script: &str,
    protected: &ProtectedFiles,
    depth: usize,
    found: &mut Vec<Range<usize>>,
) {
    let mut by_commands = written::ByCommands::default();
    words::pipelines(script, |pipeline| {
        by_commands.next(&pipeline, protected, found);
        labelled::in_flags(&pipeline, found);
        let arguments = pipeline.words.iter().map(words::Word::range);
        for range in arguments.chain(pipeline.documents.iter().cloned()) {
            let inner = script.get(range.clone()).unwrap_or_default();
            if written::by_script(inner, protected) {
                found.push(range);
            } else if depth < MAX_DEPTH && inner.len() < script.len() && inner.contains([' ', '>'])
            {
                let mut within = Vec::new();
                in_script(inner, protected, depth + 1, &mut within);
                found.extend(within.iter().map(|it| range.start + it.start..range.start + it.end));
            }
        }
    });
}
