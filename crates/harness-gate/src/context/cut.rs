//! Shortens single entries to a head and a tail around a marker.

use super::entry::ReviewEntry;
use super::limits::{ContextLimit, ContextLimits};
use super::mask::TruncationMask;
use crate::error::{Checked, Violation, max_bytes, must};
use crate::vocabulary::EntryKind;

const MARKER: &str = "\n…[review context truncated]…\n";

/// Cuts each entry that is over a limit, and returns the bits of the limits that did so.
pub(super) fn fit_each(
    entries: &mut [ReviewEntry],
    action: usize,
    limits: &ContextLimits,
) -> Checked<TruncationMask> {
    let block = limits.get(ContextLimit::BlockBytes);
    let mut applied = TruncationMask::empty();
    for (index, entry) in entries.iter_mut().enumerate() {
        let (own, own_bit) = own_limit(entry.kind)
            .map_or((usize::MAX, TruncationMask::empty()), |(limit, bit)| (limits.get(limit), bit));
        if index == action {
            let limit = limits.get(ContextLimit::ActiveActionBytes).min(own).min(block);
            max_bytes("the action under review", entry.content.len(), limit)?;
        }
        let mut shortened = None;
        for (limit, bit) in [(own, own_bit), (block, TruncationMask::BLOCK)] {
            if shortened.as_ref().unwrap_or(&entry.content).len() > limit {
                shortened = Some(cut(&entry.content, limit)?);
                applied |= bit;
            }
        }
        if let Some(content) = shortened {
            *entry = ReviewEntry { kind: entry.kind, content, truncated: true };
        }
    }
    Ok(applied)
}

pub(super) fn own_limit(kind: EntryKind) -> Option<(ContextLimit, TruncationMask)> {
    match kind {
        EntryKind::UserMessage => Some((ContextLimit::UserEntryBytes, TruncationMask::USER_ENTRY)),
        EntryKind::AssistantMessage | EntryKind::AssistantToolRequest => {
            Some((ContextLimit::AgentEntryBytes, TruncationMask::ASSISTANT_ENTRY))
        }
        EntryKind::ToolResult => Some((ContextLimit::ToolEntryBytes, TruncationMask::TOOL_ENTRY)),
        EntryKind::RuntimeContext | EntryKind::ExternalContent | EntryKind::Omission => None,
    }
}

/// Whether the marker is there once, overlaps included, with text on both sides.
pub(super) fn is_well_cut(text: &str) -> bool {
    text.split_once(MARKER).is_some_and(|(head, tail)| {
        !head.is_empty() && !tail.is_empty() && text.rfind(MARKER) == Some(head.len())
    })
}

fn cut(text: &str, limit: usize) -> Checked<String> {
    let too_small = Violation::Must("leave room for a character on each side of a cut");
    let (head, tail) = head_and_tail(text, limit).ok_or(too_small.at("entry limit"))?;
    let shortened = [head, MARKER, tail].concat();
    // A second marker would let the text forge the place of the cut.
    let unforged = !text.contains(MARKER) && is_well_cut(&shortened);
    must(unforged, "an entry that is cut", "not hold the truncation marker")?;
    Ok(shortened)
}

fn head_and_tail(text: &str, limit: usize) -> Option<(&str, &str)> {
    let room = limit.checked_sub(MARKER.len())?;
    let first = text.chars().next()?.len_utf8();
    let last = text.chars().next_back()?.len_utf8();
    let most_for_head = room.checked_sub(last).filter(|most| first <= *most)?;
    let head = text.floor_char_boundary((room / 2).max(first).min(most_for_head));
    let tail = text.ceil_char_boundary(text.len().checked_sub(room - head)?);
    Some((text.get(..head)?, text.get(tail..)?))
}
