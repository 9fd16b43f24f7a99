//! Tries each candidate on the past calls.
//!
//! Invariant: a count is of calls that were really decided again, with the changes before it in place.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use harness_rig::Decision;

use super::change::Change;
use super::history::{History, Past};
use super::suggestions::{Suggestion, Suggestions};
use crate::config::Config;
use crate::dry_run::DryRun;
use crate::error::Result;
use crate::policy::Policy;
use crate::request;

const MAX_TRIED: usize = 40;
const MAX_SUGGESTED: usize = 8;

struct Candidate<'a> {
    change: Change,
    also: String,
    /// The prompts that it might save.
    prompts: Vec<&'a Past>,
}

pub(crate) async fn suggest(policy: &Policy, history: &History) -> Result<Suggestions> {
    let config = &policy.config;
    let (refused, others): (Vec<_>, Vec<_>) = history.calls().partition(|past| past.was_refused);
    let prompts = decided(config, &[], &others, Decision::ApprovalRequired).await?;
    // A rule of the user's may have come to allow one since.
    let refused = decided(config, &[], &refused, Decision::ApprovalRequired).await?;

    let mut ranked = Vec::new();
    for candidate in candidates(policy, &prompts, history) {
        let saved =
            decided(config, &[&candidate.change], &candidate.prompts, Decision::Allowed).await?;
        ranked.push((Reverse(count(&saved)), candidate));
    }
    ranked.sort_by(|(a, left), (b, right)| (a, &left.change).cmp(&(b, &right.change)));

    let (mut chosen, mut saved) = (Vec::<Suggestion>::new(), Vec::<&Past>::new());
    for (_, Candidate { change, also, mut prompts }) in ranked {
        prompts.retain(|prompt| !saved.iter().any(|it| std::ptr::eq(*it, *prompt)));
        let changes: Vec<_> = chosen.iter().map(|it| &it.change).chain([&change]).collect();
        let more = decided(config, &changes, &prompts, Decision::Allowed).await?;
        if !more.is_empty()
            && decided(config, &changes, &refused, Decision::Allowed).await?.is_empty()
        {
            chosen.push(Suggestion { change, also, count: count(&more) });
            saved.extend(more);
        }
        if chosen.len() == MAX_SUGGESTED {
            break;
        }
    }
    let calls = history.calls().map(|past| past.times).sum();
    Ok(Suggestions { calls, prompts: count(&prompts), chosen })
}

fn candidates<'a>(policy: &Policy, prompts: &[&'a Past], history: &History) -> Vec<Candidate<'a>> {
    let mut all = BTreeMap::new();
    for &past in prompts {
        let folder = request::folder_of(&past.call, &past.root);
        for (change, also) in
            BTreeMap::from_iter(Change::candidates(&past.call, &policy.settings, &folder))
        {
            let new = Candidate { change: change.clone(), also, prompts: Vec::new() };
            all.entry(change).or_insert(new).prompts.push(past);
        }
    }
    let is_refused =
        |change: &Change| history.calls().any(|it| it.was_refused && change.touches(&it.call));
    let mut all: Vec<_> = all.into_values().filter(|it| !is_refused(&it.change)).collect();
    all.sort_by_key(|candidate| Reverse(count(&candidate.prompts)));
    all.truncate(MAX_TRIED);
    all
}

/// Those of the calls that get this decision once the changes are made.
async fn decided<'a>(
    config: &Config,
    changes: &[&Change],
    calls: &[&'a Past],
    decision: Decision,
) -> Result<Vec<&'a Past>> {
    let mut found = Vec::new();
    if calls.is_empty() {
        return Ok(found);
    }
    let mut config = config.again()?.without_model();
    changes.iter().for_each(|change| change.apply(&mut config.file));
    let mut dry_run = DryRun::new(Arc::new(Policy::new(config)?)).await?;
    for &past in calls {
        if dry_run.decide(&past.root, &past.call).await?.decision() == decision {
            found.push(past);
        }
    }
    Ok(found)
}

fn count(calls: &[&Past]) -> usize {
    calls.iter().map(|past| past.times).sum()
}
