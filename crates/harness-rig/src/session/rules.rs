//! Joins the rig's access and rules with the rules that people have saved.
//!
//! Saved rules are never cached, so one that is removed stops working at once, in every process.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashSet};
use std::panic::{AssertUnwindSafe, catch_unwind};

use harness_gate::{AccessDecision, DecidedBy, Digest, Request};

use super::Core;
use crate::ListedRule;
use crate::ledger::key;
use crate::store::StoreError;

/// Any further rule counts as not saved.
const MAX_SAVED_RULE_LOOKUPS: usize = 4096;

impl Core {
    /// Asks access and rules, reading from the store only the saved rules that they ask about.
    pub(super) async fn authorize(&self, request: &Request) -> Result<AccessDecision, StoreError> {
        let (mut looked_up, mut saved) = (HashSet::new(), HashSet::new());
        loop {
            let wanted = RefCell::new(BTreeSet::new());
            let decision = self.ask_rules(request, &|id| {
                if !looked_up.contains(id)
                    && looked_up.len() + wanted.borrow().len() < MAX_SAVED_RULE_LOOKUPS
                {
                    wanted.borrow_mut().insert(*id);
                }
                saved.contains(id)
            });
            let wanted = wanted.into_inner();
            if wanted.is_empty() || !matches!(decision, AccessDecision::Gate(_)) {
                return Ok(decision);
            }
            let keys = wanted
                .iter()
                .flat_map(|id| [None, Some(self.id())].map(|within| key::rule(*id, within)));
            let found = self.scope.rows(&keys.collect::<Vec<_>>()).await?;
            if found.is_empty() {
                return Ok(decision);
            }
            for row in found {
                saved.insert(row.value::<ListedRule>()?.rule().id());
            }
            looked_up.extend(wanted);
        }
    }

    pub(super) fn ask_rules(
        &self,
        request: &Request,
        is_saved: &dyn Fn(&Digest) -> bool,
    ) -> AccessDecision {
        catch_unwind(AssertUnwindSafe(|| self.rig.access.authorize_with_saved(request, is_saved)))
            .unwrap_or_else(|_| {
                AccessDecision::Deny(DecidedBy::AccessFailure("access and rules".into()))
            })
    }
}
