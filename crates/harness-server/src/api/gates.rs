//! Lists and answers gates.

use std::time::Duration;

use axum::Json;
use axum::extract::Path;
use axum::http::StatusCode;
use harness_rig::{Answer, AnswerError, Ending, Gate, Scope};
use serde::Deserialize;
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::auth::Person;
use super::body::Body;
use crate::problem::{Problem, Result};
use crate::state::{App, State};
use crate::tokens::Approver;
use crate::view::{ChoiceName, GateView};

/// Who answers, and with which roles, comes from the token.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Answer, examples(json!({ "choice": "approve_once" })))]
pub(super) struct AnswerBody {
    choice: ChoiceName,
    /// With `deny`: what the model should do instead, in up to 4 KiB.
    feedback: Option<String>,
    /// For the record, in up to 4 KiB. The model does not see it.
    note: Option<String>,
    /// With `approve_with_changes`: all the new arguments.
    #[schema(value_type = Option<Object>)]
    arguments: Option<Map<String, Value>>,
    /// Or else a JSON merge patch of them, if some are left out.
    #[schema(value_type = Option<Object>)]
    changes: Option<Map<String, Value>>,
    /// Lets the saved rule for a tool hold for any arguments, and not only for these.
    #[serde(default)]
    any_arguments: bool,
    /// Lets the saved rules expire.
    expires_in_seconds: Option<u32>,
}

/// The open gates, oldest first.
#[utoipa::path(get, path = "/v1/gates", tag = "approver", operation_id = "list_gates",
    responses((status = 200, description = "The gates.", body = Vec<GateView>)))]
pub(super) async fn list(app: State, person: Person) -> Result<Json<Vec<GateView>>> {
    let mut gates = Vec::new();
    for scope in app.scopes_of(&person.approver).await? {
        gates.extend(scope.open_gates().await?.into_iter().map(|gate| (scope.clone(), gate)));
    }
    gates.sort_by_key(|(_, gate)| gate.opened_at());
    let mut views = Vec::new();
    for (scope, gate) in gates {
        views.push(GateView::of(app.records(), &scope, &gate, None).await?);
    }
    Ok(Json(views))
}

/// One gate, even if it has ended.
#[utoipa::path(get, path = "/v1/gates/{id}", tag = "approver", operation_id = "show_gate",
    params(("id" = String, Path)), responses((status = 200, description = "The gate.", body = GateView)))]
pub(super) async fn show(
    app: State,
    person: Person,
    Path(id): Path<String>,
) -> Result<Json<GateView>> {
    let (scope, gate, ending) = find(&app, &person.approver, &id).await?;
    Ok(Json(GateView::of(app.records(), &scope, &gate, ending.as_ref()).await?))
}

/// Answers a gate. One that needs more people stays open. To repeat an answer changes nothing.
#[utoipa::path(post, path = "/v1/gates/{id}/answer", tag = "approver", operation_id = "answer_gate",
    params(("id" = String, Path)), request_body = AnswerBody,
    responses((status = 200, description = "The gate, with the answer stored.", body = GateView)))]
pub(super) async fn answer(
    app: State,
    person: Person,
    Path(id): Path<String>,
    Body(body): Body<AnswerBody>,
) -> Result<Json<GateView>> {
    let (scope, gate, _) = find(&app, &person.approver, &id).await?;
    let Approver { name, roles, .. } = &person.approver;
    let answer = body.answer(&gate)?.by(name).with_roles(roles);
    let responded = scope.respond(gate.id(), answer.clone()).await;

    let (gate, ending) = scope.gate(gate.id()).await?.ok_or_else(missing)?;
    let last = if let Some(Ending::Answered(last)) = &ending { Some(last) } else { None };
    match responded {
        Err(error) if !gate.approvals().iter().chain(last).any(|it| *it == answer) => {
            Err(refusal(error))
        }
        _ => Ok(Json(GateView::of(app.records(), &scope, &gate, ending.as_ref()).await?)),
    }
}

impl AnswerBody {
    fn answer(self, gate: &Gate) -> Result<Answer> {
        use ChoiceName::{ApproveAlways, ApproveForSession, ApproveWithChanges, Deny};
        let saves = matches!(self.choice, ApproveForSession | ApproveAlways);
        let answer = match (self.choice, self.feedback, self.arguments, self.changes) {
            _ if self.any_arguments && !saves => None,
            (Deny, Some(feedback), None, None) => Some(Answer::deny_with_feedback(feedback)),
            (ApproveWithChanges, None, Some(all), None) => {
                Some(Answer::approve_with_arguments(all.into()))
            }
            (ApproveWithChanges, None, None, Some(patch)) => {
                Some(Answer::approve_with_changes(patch.into()))
            }
            (choice, None, None, None) => Some(Answer::new(choice.choice())),
            _ => None,
        };
        let answer =
            answer.ok_or(Problem::invalid("It has a field that does not go with its `choice`."))?;
        let is_exact = saves && !self.any_arguments && !gate.savable_exactly().is_empty();
        let answer = if is_exact { answer.for_exact_arguments() } else { answer };
        let life = self.expires_in_seconds.map(|it| Duration::from_secs(it.into()));
        Ok(self
            .note
            .into_iter()
            .fold(life.into_iter().fold(answer, Answer::lasting), Answer::with_note))
    }
}

/// Another scope's gate is as missing as one that never was.
async fn find(app: &App, approver: &Approver, id: &str) -> Result<(Scope, Gate, Option<Ending>)> {
    let id = id.parse().map_err(|_| missing())?;
    for scope in app.scopes_of(approver).await? {
        if let Some((gate, ending)) = scope.gate(id).await? {
            return Ok((scope, gate, ending));
        }
    }
    Err(missing())
}

fn missing() -> Problem {
    Problem::new(StatusCode::NOT_FOUND, "There is no such gate.")
}

fn refusal(error: AnswerError) -> Problem {
    match error {
        AnswerError::NotFound => missing(),
        AnswerError::Ended(_) => Problem::new(StatusCode::CONFLICT, error),
        AnswerError::Unqualified(_) => Problem::new(StatusCode::FORBIDDEN, error),
        AnswerError::NotOffered | AnswerError::Invalid(_) => Problem::invalid(error),
        _ => Problem::unavailable(error),
    }
}
