//! The record of what a context lost.

use super::cut;
use super::entry::ReviewEntry;
use super::mask::TruncationMask;
use crate::error::{Checked, must};
use crate::vocabulary::EntryKind;

/// What was cut from or left out of a context.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub struct ReviewTruncation {
    pub(crate) applied: TruncationMask,
    pub(crate) material: TruncationMask,
    pub(crate) omitted_entries: u64,
    pub(crate) omitted_bytes: u64,
}

impl ReviewTruncation {
    /// Every kind of loss that happened.
    pub fn applied(&self) -> TruncationMask {
        self.applied
    }

    /// The losses that rule out approval under any policy: all but cuts to assistant prose.
    pub fn material(&self) -> TruncationMask {
        self.material
    }

    /// How many entries were left out.
    pub fn omitted_entries(&self) -> u64 {
        self.omitted_entries
    }

    /// The size of the entries that were left out, after their cuts.
    pub fn omitted_bytes(&self) -> u64 {
        self.omitted_bytes
    }

    /// The record of `cuts`, less those that no kept entry explains.
    pub(super) fn of_cuts(cuts: TruncationMask, kept: Explained) -> Self {
        Self { applied: cuts & kept.any, material: cuts & kept.material, ..Self::default() }
    }

    pub(super) fn omission_entry(&self) -> ReviewEntry {
        let Self { omitted_entries, omitted_bytes, .. } = self;
        let content = format!("omitted_entries={omitted_entries} omitted_bytes={omitted_bytes}");
        ReviewEntry { kind: EntryKind::Omission, content, truncated: false }
    }

    /// Checks that a record from elsewhere hides no loss that its entries show, and invents none.
    pub(super) fn check(&self, entries: &[ReviewEntry], action: usize) -> Checked {
        const FIELD: &str = "context.truncation";
        for (index, entry) in entries.iter().enumerate().filter(|(_, entry)| entry.truncated) {
            must(index != action, "the action under review", "not be cut")?;
            must(cut::is_well_cut(&entry.content), "an entry that is cut", "hold one marker")?;
            let explained = Explained::default().and(entry).any & self.applied;
            must(!explained.is_empty(), FIELD, "record every cut")?;
        }
        let explained: Explained = entries.iter().collect();
        let budgets = self.applied & TruncationMask::BUDGETS;
        must(self.applied.contains(self.material), FIELD, "apply every material bit")?;
        must((explained.any | budgets).contains(self.applied), FIELD, "record only real cuts")?;
        let material = (explained.material & self.applied) | budgets;
        must(self.material.contains(material), FIELD, "mark every material loss")?;

        let omissions = entries.iter().filter(|entry| entry.kind == EntryKind::Omission);
        let accounted = if budgets.is_empty() {
            (self.omitted_entries, self.omitted_bytes, omissions.count()) == (0, 0, 0)
        } else {
            self.omitted_entries > 0 && omissions.eq([&self.omission_entry()])
        };
        must(accounted, FIELD, "agree with the omission entry")
    }
}

/// The cut bits that some entries account for.
#[derive(Clone, Copy, Default)]
pub(super) struct Explained {
    any: TruncationMask,
    material: TruncationMask,
}

impl Explained {
    pub(super) fn and(mut self, entry: &ReviewEntry) -> Self {
        if entry.truncated {
            let own = cut::own_limit(entry.kind).map(|(_, bit)| bit).unwrap_or_default();
            self.any |= own | TruncationMask::BLOCK;
            if entry.kind != EntryKind::AssistantMessage {
                self.material |= own | TruncationMask::BLOCK;
            }
        }
        self
    }
}

impl<'a> FromIterator<&'a ReviewEntry> for Explained {
    fn from_iter<I: IntoIterator<Item = &'a ReviewEntry>>(entries: I) -> Self {
        entries.into_iter().fold(Self::default(), Self::and)
    }
}
