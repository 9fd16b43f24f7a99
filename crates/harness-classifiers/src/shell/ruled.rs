//! The parts of a line that the user's allow rules cover.

use super::trace::Allowed;
use super::upheaval::Upheaval;
use super::walk::Walker;
use crate::finding::Concern;
use crate::judgement::Leave;
use crate::syntax::Word;

impl Walker<'_> {
    /// Walks one simple command. If a rule covers it, only what no rule can answer is held against it.
    pub(super) fn simple_command(&mut self, words: &[Word], walk: impl FnOnce(&mut Self)) {
        let (commands, uses) = (self.commands, self.effects.uses.len());
        let parts = self.trace.as_ref().map_or(0, |trace| trace.parts.len());
        let stashes = self.stashes;
        let is_ruled = self.unless_ruled(walk, |walker, allowed| {
            // An inner shell's commands have each been through here.
            let own = walker.trace.as_ref().and_then(|trace| trace.parts.get(parts..));
            walker.commands == commands
                && matches!(own, Some([part]) if allowed.covers_command(&part.words))
        });
        if is_ruled || (self.stashes > stashes && self.commands == commands) {
            let from = self.unordered_from.unwrap_or(uses);
            self.upheavals.extend(Upheaval::of(words, uses..self.effects.uses.len(), from));
        }
    }

    /// Gives whether a rule has answered for what `walk` found.
    pub(super) fn unless_ruled(
        &mut self,
        walk: impl FnOnce(&mut Self),
        is_covered: impl FnOnce(&Self, &dyn Allowed) -> bool,
    ) -> bool {
        let Some(allowed) = self.allowed else {
            walk(self);
            return false;
        };
        let (findings, uses) = (self.effects.findings.len(), self.effects.uses.len());
        let needed = self.effects.needed;
        let was_open_ended =
            self.trace.as_mut().is_some_and(|it| std::mem::take(&mut it.is_open_ended));
        walk(self);
        let is_exact = self.trace.as_ref().is_some_and(|trace| !trace.is_open_ended);
        let is_ruled = self.is_settled && is_exact && is_covered(self, allowed);
        self.note(|trace| trace.is_open_ended |= was_open_ended);
        if is_ruled {
            let own = self.effects.findings.split_off(findings).into_iter();
            self.effects.findings.extend(own.filter(|it| it.concern == Concern::GuardedProgram));
            self.effects.uses.iter_mut().skip(uses).for_each(|used| used.is_ruled = true);
            self.effects.needed = needed;
            self.effects.leave = Some(Leave::Rules);
        }
        is_ruled
    }
}
