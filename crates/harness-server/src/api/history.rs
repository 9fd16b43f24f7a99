//! The record, as calls and as counts over time.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, SystemTime};

use axum::Json;
use axum::extract::Query;
use harness_engine::{AuditedCall, Selection};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::auth::Person;
use crate::problem::{Problem, Result};
use crate::state::State;
use crate::text::{self, unix_seconds};
use crate::view::{self, Argument};

const DAY: u32 = 24 * 3600;
const MAX_WITHIN: u32 = 366 * DAY;
const MAX_LIMIT: usize = 1000;
const MAX_STEPS: u64 = 48;
/// In seconds. Each divides the next.
const STEPS: [u64; 8] = [10, 60, 300, 1800, 3600, 6 * 3600, 24 * 3600, 10 * 24 * 3600];

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct Filter {
    /// How far back to look. A day by default.
    #[param(maximum = 31622400)]
    within_seconds: Option<u32>,
    /// Only calls before this Unix time in milliseconds. Give a page's `next` to get the one after.
    before: Option<u64>,
    /// `allow`, `deny`, `ask`, `changed` or `pending`.
    decision: Option<String>,
    /// Only those that a person decided, or only the others.
    by_person: Option<bool>,
    /// Text to find in the tool, the call, the session or a person's name, in any letter case.
    search: Option<String>,
    /// The most calls to give. 100 by default. Calls of one millisecond are never parted.
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<usize>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct History {
    /// Newest first.
    calls: Vec<PastCall>,
    /// The `before` of the next page, if there is one.
    next: Option<u64>,
    /// How many decided calls the filter selects in each step of time, oldest first.
    counts: Vec<Count>,
    step_seconds: u64,
}

#[derive(Serialize, ToSchema)]
struct Count {
    start: String,
    with_person: u64,
    without_person: u64,
}

#[derive(Serialize, ToSchema)]
struct PastCall {
    time: String,
    scope: String,
    session: String,
    key: String,
    requester: Option<String>,
    tool: String,
    /// Its command, or else what it needed, with secrets masked.
    call: String,
    arguments: Vec<Argument>,
    decision: &'static str,
    /// The kind of thing that decided, such as `rule`, `review`, `user` or `timeout`.
    decider: Option<String>,
    approvers: Vec<String>,
    reason: String,
    /// It is `unknown` from the tool's start until the report.
    outcome: Option<&'static str>,
}

/// The calls in the record.
#[utoipa::path(get, path = "/v1/history", tag = "approver", operation_id = "read_history", params(Filter),
    responses((status = 200, description = "One page, and the counts of all pages.", body = History)))]
pub(super) async fn read(
    app: State,
    person: Person,
    Query(filter): Query<Filter>,
) -> Result<Json<History>> {
    let (within, limit) = (filter.within_seconds.unwrap_or(DAY), filter.limit.unwrap_or(100));
    if within > MAX_WITHIN || !(1..=MAX_LIMIT).contains(&limit) {
        return Err(Problem::invalid(
            "`within_seconds` can be 366 days, and `limit` from 1 to 1000.",
        ));
    }
    let (now, mut selection) = (SystemTime::now(), Selection::default());
    (selection.since, selection.scope) =
        (now.checked_sub(Duration::from_secs(within.into())), person.approver.scope);
    let (mut page, mut has_more, mut counts) =
        (VecDeque::<AuditedCall>::new(), false, BTreeMap::new());
    let filter = Filter { search: filter.search.map(|it| it.to_lowercase()), ..filter };

    let _reader = app.history_readers.acquire().await;
    let visit = |call: AuditedCall| {
        if filter.selects(&call) {
            let (with, without) =
                counts.entry(unix_seconds(call.time) / STEPS[0] * STEPS[0]).or_insert((0, 0));
            *(if is_by_person(&call) { with } else { without }) +=
                u64::from(call.decision.is_some());
            if filter.before.is_none_or(|before| millis(&call) < before) {
                page.push_back(call);
                has_more |= trim(&mut page, limit);
            }
        }
        Result::<()>::Ok(())
    };
    app.records().each_call(&selection, visit).await?;
    let next = page.iter().map(millis).min().filter(|_| has_more);
    let (step_seconds, counts) = in_steps(&counts, unix_seconds(now));
    Ok(Json(History {
        calls: page.into_iter().rev().map(PastCall::of).collect(),
        next,
        counts,
        step_seconds,
    }))
}

impl Filter {
    fn selects(&self, call: &AuditedCall) -> bool {
        let people = call.approver.iter().chain(&call.earlier_approvers).chain(&call.user);
        let texts = || people.clone().chain([&call.tool, &call.call, &call.session]);
        self.decision.as_ref().is_none_or(|wanted| wanted == decision(call))
            && self
                .by_person
                .is_none_or(|wanted| wanted == is_by_person(call) && call.decision.is_some())
            && self
                .search
                .as_ref()
                .is_none_or(|wanted| texts().any(|it| it.to_lowercase().contains(wanted)))
    }
}

impl PastCall {
    fn of(call: AuditedCall) -> Self {
        Self {
            time: text::time(call.time),
            decision: decision(&call),
            arguments: call.arguments.as_ref().map(view::arguments).unwrap_or_default(),
            approvers: call.earlier_approvers.into_iter().chain(call.approver).collect(),
            scope: call.workspace,
            session: call.session,
            key: call.key,
            requester: call.user,
            tool: call.tool,
            call: call.call,
            decider: call.decider,
            reason: call.reason,
            outcome: call.outcome,
        }
    }
}

/// Drops the oldest calls, a whole millisecond at a time, while the rest fill a page.
fn trim(page: &mut VecDeque<AuditedCall>, limit: usize) -> bool {
    let oldest = page.front().map(millis);
    let count = page.iter().take_while(|call| Some(millis(call)) == oldest).count();
    let is_spare = page.len() - count >= limit;
    page.drain(..if is_spare { count } else { 0 });
    is_spare
}

/// From the first call until now.
fn in_steps(counts: &BTreeMap<u64, (u64, u64)>, now: u64) -> (u64, Vec<Count>) {
    let Some(&first) = counts.keys().next() else { return (STEPS[0], Vec::new()) };
    let step = STEPS
        .into_iter()
        .find(|step| now.saturating_sub(first) / step < MAX_STEPS)
        .unwrap_or(STEPS[7]);
    let count = |start: u64| {
        let within = || counts.range(start..start + step).map(|(_, count)| count);
        Count {
            start: text::time(SystemTime::UNIX_EPOCH + Duration::from_secs(start)),
            with_person: within().map(|(with, _)| with).sum(),
            without_person: within().map(|(_, without)| without).sum(),
        }
    };
    (step, (first / step..=now / step).map(|place| count(place * step)).collect())
}

fn decision(call: &AuditedCall) -> &'static str {
    call.decision.unwrap_or(if call.outcome.is_some() { "allow" } else { "pending" })
}

fn is_by_person(call: &AuditedCall) -> bool {
    call.decider.as_deref() == Some("user")
}

fn millis(call: &AuditedCall) -> u64 {
    let since = call.time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    since.as_millis().try_into().unwrap_or(u64::MAX)
}
