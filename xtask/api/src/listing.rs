//! A library's public API as a list of promises, so that every break takes a line away.
//!
//! Most additions break nobody. Those that do, such as a variant of an exhaustive enum, change the
//! line that lists all of their kind.

#![expect(clippy::indexing_slicing, reason = "a JSON value gives null for a key that it lacks")]

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use public_api::tokens::Token;
use public_api::{Builder, PublicItem};
use serde_json::Value;

use crate::error::Result;

/// Traits that the compiler implements and that follow from private fields. Users lean on `Send`,
/// `Sync` and `Unpin`, and on these hardly ever.
const INCIDENTAL: [&str; 5] =
    ["Freeze", "RefUnwindSafe", "StructuralPartialEq", "UnsafeUnpin", "UnwindSafe"];

pub(crate) fn of(rustdoc_json: &Path) -> Result<String> {
    let text = fs::read(rustdoc_json).map_err(|e| format!("{}: {e}", rustdoc_json.display()))?;
    let index = &serde_json::from_slice::<Value>(&text)?["index"];
    let api = Builder::from_rustdoc_json(rustdoc_json).omit_blanket_impls(true).build()?;
    let library = rustdoc_json.file_stem().and_then(|name| name.to_str()).unwrap_or_default();

    let mut lines = BTreeSet::new();
    for item in api.items() {
        let (inner, line) = (&index[item.id().0.to_string()]["inner"], line(item, library));
        let parent = item.parent_id().map_or(&Value::Null, |id| &index[id.0.to_string()]["inner"]);
        let implemented = inner["impl"]["trait"]["path"].as_str();
        if let Some(name) = implemented {
            let name = name.rsplit("::").next().unwrap_or(name);
            if inner["impl"]["is_negative"] == false && !INCIDENTAL.contains(&name) {
                lines.insert(line);
            }
        } else if inner["impl"].is_null()
            // The trait says what its methods are.
            && (parent["impl"]["trait"].is_null() || inner["function"].is_null())
        {
            let closed = closed_members(inner, index).filter(|_| !line.contains("non_exhaustive"));
            lines.extend(closed.map(|members| format!("{line} needs only: {members}")));
            lines.insert(line);
        }
    }
    Ok(lines.into_iter().map(|line| format!("{library}: {line}\n")).collect())
}

/// What a user must spell out in full, to match an enum, build a struct or implement a trait.
fn closed_members(inner: &Value, index: &Value) -> Option<String> {
    let plain = &inner["struct"]["kind"]["plain"];
    let is_buildable = plain["has_stripped_fields"] == false;
    let tuple = inner["struct"]["kind"]["tuple"].as_array();
    let ids = (inner["enum"]["variants"].as_array())
        .or(plain["fields"].as_array().filter(|_| is_buildable))
        .or(tuple.filter(|fields| !fields.contains(&Value::Null)))
        .or(inner["variant"]["kind"]["struct"]["fields"].as_array())
        .or(inner["trait"]["items"].as_array())?;
    let members = ids.iter().map(|id| &index[id.to_string()]);
    let needed = members.filter(|member| member["inner"]["function"]["has_body"] != true);
    let names: BTreeSet<_> = needed.filter_map(|member| member["name"].as_str()).collect();
    Some(Vec::from_iter(names).join(", "))
}

/// The item as `public-api` prints it, with shorter paths. Another crate's type is printed with the
/// private module that defines it, which may change, so only that crate's name is kept.
fn line(item: &PublicItem, library: &str) -> String {
    let (mut line, mut tokens) = (String::new(), item.tokens().peekable());
    // The crate of the path that is being written, if one is.
    let mut within = None;
    while let Some(token) = tokens.next() {
        let goes_on = tokens.peek().is_some_and(|next| next.text() == "::");
        match (token, within) {
            (Token::Identifier(name), None) if goes_on => {
                within = Some(name);
                if ![library, "core", "alloc", "std"].contains(&name.as_str()) {
                    line += &format!("{name}::");
                }
                tokens.next();
            }
            (Token::Identifier(_), Some(name)) if goes_on && name != library => drop(tokens.next()),
            _ => {
                within = within.filter(|_| goes_on || token.text() == "::");
                line += token.text();
            }
        }
    }
    // Nobody can tell whether a private field has a name.
    let is_opaque = line.contains("pub struct ") && line.ends_with("(_)");
    line.truncate(line.len() - if is_opaque { "(_)".len() } else { 0 });
    line
}
