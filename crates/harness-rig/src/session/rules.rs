//! Joins the rig's access and rules with the rules that people have saved.
//!
//! Saved rules are never cached, so one that is removed stops working at once, in every process.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashSet};
use std::panic::{AssertUnwindSafe, catch_unwind};

use harness_gate::{Access, AccessDecision, DecidedBy, Digest, Request};

use super::shared::Shared;
use crate::ledger::session::Versions;
use crate::model::store_error::StoreError;

/// Any further rule counts as not saved.
const MAX_SAVED_RULE_LOOKUPS: usize = 4096;

/// Asks access and rules, reading from the store only the saved rules that they ask about. Gives
/// the versions of those that it found.
pub(super) async fn authorize(
    shared: &Shared,
    request: &Request,
) -> Result<(AccessDecision, Versions), StoreError> {
    let (mut looked_up, mut saved, mut versions) = (HashSet::new(), HashSet::new(), Vec::new());
    loop {
        let (decision, wanted) = ask(&shared.config.access, request, &looked_up, &saved);
        if wanted.is_empty() || !matches!(decision, AccessDecision::Gate(_)) {
            return Ok((decision, versions));
        }
        let (found, rows) = shared.ledger.saved_rules(&wanted).await?;
        if found.is_empty() {
            return Ok((decision, versions));
        }
        saved.extend(found);
        versions.extend(rows);
        looked_up.extend(wanted);
    }
}

/// Also gives the rules that were asked about and have not been `looked_up`.
fn ask(
    access: &Access,
    request: &Request,
    looked_up: &HashSet<Digest>,
    saved: &HashSet<Digest>,
) -> (AccessDecision, Vec<Digest>) {
    let wanted = RefCell::new(BTreeSet::new());
    let is_saved = |id: &Digest| {
        let has_room = looked_up.len() + wanted.borrow().len() < MAX_SAVED_RULE_LOOKUPS;
        if has_room && !looked_up.contains(id) {
            wanted.borrow_mut().insert(*id);
        }
        saved.contains(id)
    };
    let decision =
        catch_unwind(AssertUnwindSafe(|| access.authorize_with_saved(request, &is_saved)));
    let failure = |_| AccessDecision::Deny(DecidedBy::AccessFailure("access and rules".into()));
    (decision.unwrap_or_else(failure), Vec::from_iter(wanted.into_inner()))
}
