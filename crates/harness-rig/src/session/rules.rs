//! Joins the rig's access and rules with a call's terms, its budgets, and the rules that people have
//! saved.
//!
//! Saved rules are never cached, so one that is removed stops working at once, in every process.

use std::collections::{BTreeSet, HashMap};
use std::{cell::RefCell, panic::AssertUnwindSafe, panic::catch_unwind};

use harness_gate::{AccessDecision, DecidedBy, Digest};

use super::shared::Shared;
use crate::decide::Fact;
use crate::ledger::Reading;
use crate::model::{CallFacts, StoreResult};

/// Any further rule counts as not saved.
const MAX_SAVED_RULE_LOOKUPS: usize = 4096;

/// Asks access and rules, reading from the store only the saved rules that they ask about. Those
/// that it finds are added to the `reading`.
pub(super) async fn authorize(
    shared: &Shared,
    CallFacts { request, terms, .. }: &CallFacts,
    reading: &mut Reading,
) -> StoreResult<AccessDecision> {
    let mut is_saved = HashMap::new();
    loop {
        let wanted = RefCell::new(BTreeSet::new());
        let exceeded = reading.exceeded(shared.now())?;
        let decision = catch_unwind(AssertUnwindSafe(|| {
            terms.authorize(&shared.config.access, request, &exceeded, &|id: &Digest| {
                let has_room = is_saved.len() + wanted.borrow().len() < MAX_SAVED_RULE_LOOKUPS;
                if has_room && !is_saved.contains_key(id) {
                    wanted.borrow_mut().insert(*id);
                }
                is_saved.get(id) == Some(&true)
            })
        }));
        let failure = |_| AccessDecision::Deny(DecidedBy::AccessFailure("access and rules".into()));
        let (decision, wanted) = (decision.unwrap_or_else(failure), Vec::from_iter(wanted.take()));
        let could_help = !wanted.is_empty() && matches!(decision, AccessDecision::Gate(_));
        let found = if could_help { shared.ledger.saved_rules(&wanted).await? } else { Vec::new() };
        if found.is_empty() {
            return Ok(decision);
        }
        is_saved.extend(wanted.into_iter().map(|id| (id, false)));
        is_saved.extend(found.iter().map(|(id, _)| (*id, true)));
        reading.versions.extend(found.into_iter().map(|(_, version)| (Fact::SavedRules, version)));
    }
}
