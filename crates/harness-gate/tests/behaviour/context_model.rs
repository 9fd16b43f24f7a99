//! Builds a context the slow and obvious way: every candidate is written out whole and measured.

use harness_gate::{ContextLimit, ContextLimits, EntryKind};
use serde_json::{Value, json};

use crate::fixtures::{MARKER, context};
use crate::support::{canonical, context_json};

struct Entry {
    kind: EntryKind,
    content: String,
    is_cut: bool,
}

/// The wire form of the context, or none if it must be refused.
pub(crate) fn build(input: &[(EntryKind, String)], limits: &ContextLimits) -> Option<Value> {
    let last = |wanted| input.iter().rposition(|(kind, _)| *kind == wanted);
    let (user, action) = (last(EntryKind::UserMessage)?, last(EntryKind::AssistantToolRequest)?);
    let block = limits.get(ContextLimit::BlockBytes);
    for limit in [ContextLimit::ActiveActionBytes, ContextLimit::AgentEntryBytes] {
        if input[action].1.len() > limits.get(limit).min(block) {
            return None;
        }
    }

    let (mut entries, mut cuts) = (Vec::new(), 0);
    for (kind, original) in input {
        let mut content = original.clone();
        if let Some((limit, bit)) = own_limit(*kind)
            && content.len() > limits.get(limit)
        {
            content = cut(original, limits.get(limit))?;
            cuts |= bit;
        }
        if content.len() > block {
            content = cut(original, block)?;
            cuts |= 8;
        }
        entries.push(Entry { kind: *kind, is_cut: content != *original, content });
    }

    let whole = write(&entries, &[], cuts, 0);
    let mut budgets = broken(&whole, limits);
    if budgets == 0 {
        return Some(whole);
    }
    let optional: Vec<_> = (0..entries.len()).filter(|&at| at != user && at != action).collect();
    let omitting = |count: usize, budgets| write(&entries, &optional[..count], cuts, budgets);
    let mut count = optional.len();
    let start = omitting(count, budgets);
    if count == 0 || broken(&start, limits) != 0 || contents(&start).any(|bytes| bytes > block) {
        return None;
    }
    while count > 1 {
        let found = broken(&omitting(count - 1, budgets), limits);
        budgets |= found;
        if found != 0 {
            break;
        }
        count -= 1;
    }
    (count..=optional.len()).map(|n| omitting(n, budgets)).find(|each| broken(each, limits) == 0)
}

pub(crate) fn own_limit(kind: EntryKind) -> Option<(ContextLimit, u8)> {
    match kind.origin().as_str() {
        "user" => Some((ContextLimit::UserEntryBytes, 1)),
        "assistant" => Some((ContextLimit::AgentEntryBytes, 2)),
        "tool" => Some((ContextLimit::ToolEntryBytes, 4)),
        _ => None,
    }
}

/// The bits of the budgets that a context's wire form is over.
pub(crate) fn broken(context: &Value, limits: &ContextLimits) -> u8 {
    let over = |size, limit| u8::from(size > limits.get(limit));
    let tokens = contents(context).sum::<usize>().div_ceil(4);
    16 * over(contents(context).count(), ContextLimit::Entries)
        + 32 * over(canonical(context).len(), ContextLimit::Bytes)
        + 64 * over(tokens, ContextLimit::EstimatedTokens)
}

fn contents(context: &Value) -> impl Iterator<Item = usize> {
    context["entries"].as_array().unwrap().iter().map(|e| e["content"].as_str().unwrap().len())
}

fn cut(text: &str, limit: usize) -> Option<String> {
    let room = limit.checked_sub(MARKER.len())?;
    let mut middle: Vec<char> = text.chars().collect();
    let (mut head, mut tail) = (middle.remove(0).to_string(), middle.pop()?.to_string());
    if head.len() + tail.len() > room || text.contains(MARKER) {
        return None;
    }
    while head.len() + middle[0].len_utf8() <= (room / 2).min(room - tail.len()) {
        head.push(middle.remove(0));
    }
    while head.len() + tail.len() + middle.last()?.len_utf8() <= room {
        tail.insert(0, middle.pop()?);
    }
    let result = head + MARKER + &tail;
    let markers = result.as_bytes().windows(MARKER.len()).filter(|at| *at == MARKER.as_bytes());
    (markers.count() == 1).then_some(result)
}

fn write(entries: &[Entry], omitted: &[usize], cuts: u8, budgets: u8) -> Value {
    let omitted_bytes: usize = omitted.iter().map(|&index| entries[index].content.len()).sum();
    let (mut listed, mut applied, mut material) = (Vec::new(), budgets, budgets);
    let mut list = |kind: EntryKind, content: &str, truncated: bool| {
        let origin = kind.origin();
        listed.push(
            json!({"origin": origin, "kind": kind, "content": content, "truncated": truncated}),
        );
    };
    for (index, Entry { kind, content, is_cut }) in entries.iter().enumerate() {
        if omitted.first() == Some(&index) {
            let text = format!("omitted_entries={} omitted_bytes={omitted_bytes}", omitted.len());
            list(EntryKind::Omission, &text, false);
        }
        if omitted.contains(&index) {
            continue;
        }
        list(*kind, content, *is_cut);
        if *is_cut {
            let explained = cuts & (8 | own_limit(*kind).map_or(0, |(_, bit)| bit));
            applied |= explained;
            material |= if *kind == EntryKind::AssistantMessage { 0 } else { explained };
        }
    }
    let mut written = context_json(&context());
    written["entries"] = listed.into();
    written["truncation"] = json!({
        "applied": applied,
        "material": material,
        "omitted_entries": omitted.len(),
        "omitted_bytes": omitted_bytes,
    });
    written
}
