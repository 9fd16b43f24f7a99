//! Omits the oldest entries until a context fits its three budgets.

use super::draft::Kept;
use super::encode::{self, Built};
use super::entry::ReviewEntry;
use super::limits::{ContextLimit, ContextLimits};
use super::mask::TruncationMask;
use super::truncation::{Explained, ReviewTruncation};
use crate::error::{Checked, Violation, max_bytes, must};

const TOO_SMALL: &str = "leave room for the last user message and the action";

pub(super) fn fit(whole: Built, kept: Kept, limits: &ContextLimits) -> Checked<Built> {
    let entries = &whole.fields.entries;
    let content_bytes = entries.iter().map(|entry| entry.content.len()).sum();
    let mut broken = broken_by(entries.len(), whole.canonical_json.len(), content_bytes, limits);
    if broken.is_empty() {
        return Ok(whole);
    }

    let is_kept = |index: usize| index == kept.user || index == kept.action;
    let (always, optional): (Vec<_>, Vec<_>) =
        entries.iter().enumerate().partition(|(index, _)| is_kept(*index));
    let Some(((first_omitted, _), may_return)) = optional.split_first() else {
        return Err(Violation::Must(TOO_SMALL).at("context limits"));
    };
    let untruncated = ReviewTruncation::default();
    let scale = Scale {
        limits,
        cuts: whole.truncation.applied,
        total_entries: entries.len(),
        total_content_bytes: content_bytes,
        frame_bytes: encode::encode_context(&whole.fields, &[], untruncated).len()
            - encode::truncation_bytes(untruncated),
    };

    let mut selection = always.iter().fold(Selection::default(), |sum, (_, entry)| sum.and(entry));
    let omission_bytes = scale.record(selection, broken).omission_entry().content.len();
    max_bytes("the omission entry", omission_bytes, limits.get(ContextLimit::BlockBytes))?;
    must(scale.broken_by(selection, broken).is_empty(), "context limits", TOO_SMALL)?;
    let mut smaller = Vec::new();
    for (_, entry) in may_return.iter().rev() {
        let candidate = selection.and(entry);
        let newly_broken = scale.broken_by(candidate, broken);
        if !newly_broken.is_empty() {
            broken |= newly_broken;
            break;
        }
        smaller.push(std::mem::replace(&mut selection, candidate));
    }
    // More bits can take more digits, which can break the byte budget after all.
    while !scale.broken_by(selection, broken).is_empty() {
        selection = smaller.pop().ok_or(Violation::Must(TOO_SMALL).at("context limits"))?;
    }

    let record = scale.record(selection, broken);
    let first_omitted = *first_omitted;
    let first_returned = optional.get(optional.len() - smaller.len()).map(|(index, _)| *index);
    let mut fields = whole.fields;
    fields.entries = (std::mem::take(&mut fields.entries).into_iter().enumerate())
        .filter_map(|(index, entry)| {
            if index == first_omitted {
                return Some(record.omission_entry());
            }
            (is_kept(index) || first_returned.is_some_and(|first| index >= first)).then_some(entry)
        })
        .collect();
    Ok(Built::new(fields, record))
}

/// Running totals of the entries that stay, so that each candidate is measured in constant time.
#[derive(Clone, Copy, Default)]
struct Selection {
    entries: usize,
    content_bytes: usize,
    json_bytes: usize,
    explained: Explained,
}

impl Selection {
    fn and(self, entry: &ReviewEntry) -> Self {
        Self {
            entries: self.entries + 1,
            content_bytes: self.content_bytes + entry.content.len(),
            json_bytes: self.json_bytes + encode::entry_bytes(entry),
            explained: self.explained.and(entry),
        }
    }
}

/// Measures the context that a selection would give, its omission entry included.
struct Scale<'a> {
    limits: &'a ContextLimits,
    cuts: TruncationMask,
    total_entries: usize,
    total_content_bytes: usize,
    /// The canonical JSON without entries or a truncation record.
    frame_bytes: usize,
}

impl Scale<'_> {
    fn record(&self, selection: Selection, budgets: TruncationMask) -> ReviewTruncation {
        let cuts = ReviewTruncation::of_cuts(self.cuts, selection.explained);
        ReviewTruncation {
            applied: cuts.applied | budgets,
            material: cuts.material | budgets,
            omitted_entries: (self.total_entries - selection.entries) as u64,
            omitted_bytes: (self.total_content_bytes - selection.content_bytes) as u64,
        }
    }

    fn broken_by(&self, selection: Selection, budgets: TruncationMask) -> TruncationMask {
        let record = self.record(selection, budgets);
        let all = selection.and(&record.omission_entry());
        let commas = selection.entries;
        let json = self.frame_bytes + all.json_bytes + commas + encode::truncation_bytes(record);
        broken_by(all.entries, json, all.content_bytes, self.limits)
    }
}

fn broken_by(
    entries: usize,
    json: usize,
    content: usize,
    limits: &ContextLimits,
) -> TruncationMask {
    [
        (entries, ContextLimit::Entries, TruncationMask::ENTRY_COUNT),
        (json, ContextLimit::Bytes, TruncationMask::TOTAL_BYTES),
        (content.div_ceil(4), ContextLimit::EstimatedTokens, TruncationMask::ESTIMATED_TOKENS),
    ]
    .into_iter()
    .filter(|(size, limit, _)| *size > limits.get(*limit))
    .fold(TruncationMask::empty(), |broken, (_, _, bit)| broken | bit)
}
