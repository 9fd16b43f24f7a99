//! A gate, as an approver is shown it.

use std::time::Duration;

use harness_engine::{Error, GateDetails, Records, session_name};
use harness_gate::{Requirement, SavedRule, ShownArguments};
use harness_rig::{Answer, Choice, Ending, Gate, Scope};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::text;

/// A gate opens just before its details are written.
const DETAILS_DUE: Duration = Duration::from_secs(1);
const BETWEEN_LOOKS: Duration = Duration::from_millis(25);

/// A call that needs a person. Its texts are the agent's own: show them as text.
#[derive(Serialize, ToSchema)]
#[schema(as = Gate)]
pub(crate) struct GateView {
    id: String,
    scope: String,
    /// For a served agent, its token's name, a `/`, and its own name for the session.
    session: String,
    /// On whose behalf the agent works.
    requester: Option<String>,
    machine: Option<String>,
    sub_agent: Option<String>,
    tool: String,
    summary: String,
    command: Option<String>,
    folder: String,
    /// All that an approval covers.
    needs: Vec<String>,
    /// The arguments that can be shown. Once the gate has ended, only those that the record keeps.
    arguments: Vec<Argument>,
    /// The names of the others.
    left_out: Vec<String>,
    /// Whether the tool has arguments of which not even the names can be shown.
    has_unknown_arguments: bool,
    /// What it would write, as the agent says.
    diff: Option<String>,
    /// Why it needs a person.
    reasons: Vec<String>,
    /// Whom its rules demand. With none, any one approver can answer.
    approvers: Vec<String>,
    approved_by: Vec<String>,
    choices: Vec<ChoiceName>,
    /// What approving for the session or always saves.
    saves: Vec<String>,
    /// What it saves with `any_arguments`, if that is more.
    saves_for_any_arguments: Vec<String>,
    opened_at: String,
    deadline: Option<String>,
    ending: Option<EndingView>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct Argument {
    name: String,
    /// Its value as JSON text, so that no reader rounds a number.
    json: String,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Ending)]
pub(crate) struct EndingView {
    /// `approved`, `changed`, `denied`, `timed_out` or `withdrawn`.
    pub(crate) kind: &'static str,
    pub(crate) text: String,
}

#[derive(Clone, Copy, Deserialize, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = Choice)]
pub(crate) enum ChoiceName {
    ApproveOnce,
    ApproveForSession,
    ApproveAlways,
    ApproveWithChanges,
    Deny,
}

impl ChoiceName {
    const ALL: [Self; 5] = [
        Self::ApproveOnce,
        Self::ApproveForSession,
        Self::ApproveAlways,
        Self::ApproveWithChanges,
        Self::Deny,
    ];

    pub(crate) fn choice(self) -> Choice {
        match self {
            Self::ApproveOnce => Choice::ApproveOnce,
            Self::ApproveForSession => Choice::ApproveForSession,
            Self::ApproveAlways => Choice::ApproveAlways,
            Self::ApproveWithChanges => Choice::ApproveWithChanges,
            Self::Deny => Choice::Deny,
        }
    }
}

impl GateView {
    pub(crate) async fn of(
        records: &Records,
        scope: &Scope,
        gate: &Gate,
        ending: Option<&Ending>,
    ) -> Result<Self, Error> {
        let details =
            if ending.is_none() { details(records, scope, gate).await? } else { <_>::default() };
        let (request, shown) = (gate.request(), gate.arguments());
        let whole = details.arguments.and_then(|it| serde_json::from_str::<Map<_, _>>(&it).ok());
        let fields = shown.map(ShownArguments::fields).or(whole.as_ref());
        let (exact, wide) = (gate.savable_exactly(), gate.savable());
        let describe = |rules: &[SavedRule]| {
            Vec::from_iter(rules.iter().map(|it| it.description().to_owned()))
        };
        let is_narrowed = !exact.is_empty() && exact != wide;
        Ok(Self {
            id: gate.id().to_string(),
            scope: scope.name().to_owned(),
            session: session_name(gate).into_owned(),
            requester: gate.requester().map(str::to_owned),
            machine: gate.machine().map(str::to_owned),
            sub_agent: gate.agent().map(str::to_owned),
            tool: request.tool_name().to_owned(),
            summary: request.summary().to_owned(),
            command: Some(request.command().to_owned()).filter(|it| !it.is_empty()),
            folder: request.working_directory().to_owned(),
            needs: gate.unmet().map(need).collect(),
            arguments: fields.map(arguments).unwrap_or_default(),
            left_out: shown.map(ShownArguments::left_out).unwrap_or_default(),
            has_unknown_arguments: fields.is_none() && is_opaque(gate),
            diff: details.diff,
            reasons: reasons(gate, details.review),
            approvers: gate.approvers().iter().map(ToString::to_string).collect(),
            approved_by: gate
                .approvals()
                .iter()
                .filter_map(Answer::approver)
                .map(str::to_owned)
                .collect(),
            choices: ChoiceName::ALL
                .into_iter()
                .filter(|it| gate.choices().contains(&it.choice()))
                .collect(),
            saves: describe(if is_narrowed { &exact } else { wide }),
            saves_for_any_arguments: describe(if is_narrowed { wide } else { &[] }),
            opened_at: text::time(gate.opened_at()),
            deadline: gate.deadline().map(text::time),
            ending: ending.map(EndingView::of),
        })
    }
}

impl EndingView {
    pub(crate) fn of(ending: &Ending) -> Self {
        let kind = match ending {
            _ if ending.is_approval() => "approved",
            Ending::Answered(answer) if answer.choice() == Choice::Deny => "denied",
            Ending::Answered(_) => "changed",
            Ending::TimedOut => "timed_out",
            _ => "withdrawn",
        };
        Self { kind, text: ending.to_string() }
    }
}

pub(crate) fn arguments(fields: &Map<String, Value>) -> Vec<Argument> {
    let argument =
        |(name, value): (&String, _)| Argument { name: name.clone(), json: format!("{value:#}") };
    fields.iter().map(argument).collect()
}

pub(crate) fn reasons(gate: &Gate, review: Option<String>) -> Vec<String> {
    let budgets: Vec<_> =
        gate.over_budgets().map(|name| format!("It is over the budget “{name}”.")).collect();
    let is_budget = |rule: &&str| {
        gate.over_budgets().any(|name| rule.strip_prefix("over the budget ") == Some(name))
    };
    let rule = gate
        .ask_rule()
        .filter(|it| !is_budget(it))
        .map(|it| format!("The rule “{it}” asks for a person."));
    let reasons: Vec<_> = rule.into_iter().chain(budgets).chain(review).collect();
    if reasons.is_empty() { vec!["No rule allows it.".to_owned()] } else { reasons }
}

async fn details(records: &Records, scope: &Scope, gate: &Gate) -> Result<GateDetails, Error> {
    let may_have_any = gate.arguments().is_none() && gate.request().command().is_empty();
    loop {
        let details = records.details(scope, gate).await?;
        let is_new = gate.opened_at().elapsed().is_ok_and(|age| age < DETAILS_DUE);
        if !(may_have_any && is_new && details == GateDetails::default()) {
            return Ok(details);
        }
        tokio::time::sleep(BETWEEN_LOOKS).await;
    }
}

fn is_opaque(gate: &Gate) -> bool {
    gate.request().requirements().iter().any(|it| it.kind().starts_with("tool."))
}

/// A description is only a claim about what rules and the tool will see.
fn need(requirement: &Requirement) -> String {
    match (requirement.description(), requirement.match_text()) {
        (description, text) if description.contains(text) => description.to_owned(),
        (description, text) => format!("{description} ({text})"),
    }
}
