//! Replaces each secret that is found with a mark.

use std::borrow::Cow;
use std::ops::Range;

use super::in_json::{self, MaskText};
use super::words::{self, MASK};
use super::{labelled, tokens, written};
use crate::protected::ProtectedFiles;

/// How far to look for scripts within scripts, as in `ssh host "sh -c '…'"`, and for JSON in the texts of JSON.
const MAX_DEPTH: usize = 3;

pub(crate) fn has_secret(text: &str) -> bool {
    matches!(mask(text, &ProtectedFiles::none()), Cow::Owned(_))
}

pub(crate) fn mask<'a>(text: &'a str, protected: &ProtectedFiles) -> Cow<'a, str> {
    mask_at(0, text, protected)
}

/// `depth` is how many texts of other JSON it is inside.
fn mask_at<'a>(depth: usize, text: &'a str, protected: &ProtectedFiles) -> Cow<'a, str> {
    // There is no end to how deep that can go, so past the limit nothing is shown.
    let inner: MaskText<'_> = &|inner| match depth {
        ..=MAX_DEPTH => mask_at(depth + 1, inner, protected),
        _ => MASK.into(),
    };
    // A tool call is often its name and then its arguments.
    let starts = text.starts_with('[').then_some(0).into_iter().chain(text.find('{'));
    for (name, json) in starts.map(|at| text.split_at(at)) {
        if name.split_whitespace().nth(1).is_none()
            && let Some(masked) = in_json::mask(json, protected, inner)
        {
            let masked_name = mask_text(name, protected);
            let is_same = masked == json && masked_name == name;
            return if is_same { text.into() } else { format!("{masked_name}{masked}").into() };
        }
    }
    mask_text(text, protected)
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
