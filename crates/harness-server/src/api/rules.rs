//! The rules that people have saved by answering gates.

use axum::Json;
use axum::extract::Path;
use axum::http::StatusCode;
use harness_engine::Records;
use harness_rig::{ListedRule, Scope};
use serde::Serialize;
use utoipa::ToSchema;

use super::auth::Person;
use crate::problem::Result;
use crate::state::{App, State};
use crate::text;
use crate::view::{self, Argument};

#[derive(Serialize, ToSchema)]
pub(super) struct SavedRule {
    id: String,
    scope: String,
    description: String,
    /// The one session that it holds in, if not in the whole scope.
    session: Option<String>,
    /// The one folder that it holds in.
    folder: Option<String>,
    /// Whether it holds only for the arguments of one call.
    is_exact: bool,
    /// Those of them that the record keeps.
    arguments: Vec<Argument>,
    approver: Option<String>,
    saved_at: Option<String>,
    last_used_at: Option<String>,
    expires_at: Option<String>,
}

/// The saved rules, newest first. Those of the configuration file are not among them.
#[utoipa::path(get, path = "/v1/rules", tag = "approver", operation_id = "list_rules",
    responses((status = 200, description = "The rules.", body = Vec<SavedRule>)))]
pub(super) async fn list(app: State, person: Person) -> Result<Json<Vec<SavedRule>>> {
    let view = |(scope, listed): &(Scope, ListedRule)| SavedRule {
        id: Records::rule_id(scope, listed),
        scope: scope.name().to_owned(),
        description: app.records().mask(listed.rule().description()),
        session: listed.session().map(str::to_owned),
        folder: listed.rule().working_directory().map(str::to_owned),
        is_exact: listed.is_exact(),
        arguments: listed.arguments().map(|it| view::arguments(it.fields())).unwrap_or_default(),
        approver: listed.approver().map(str::to_owned),
        saved_at: listed.saved_at().map(text::time),
        last_used_at: listed.last_used_at().map(text::time),
        expires_at: listed.expires_at().map(text::time),
    };
    Ok(Json(saved(&app, &person).await?.iter().rev().map(view).collect()))
}

/// Removes a saved rule. Running sessions stop using it at once.
#[utoipa::path(delete, path = "/v1/rules/{id}", tag = "approver", operation_id = "remove_rule",
    params(("id" = String, Path)), responses((status = 204, description = "There is no such rule now.")))]
pub(super) async fn remove(
    app: State,
    person: Person,
    Path(id): Path<String>,
) -> Result<StatusCode> {
    for (scope, listed) in saved(&app, &person).await? {
        if Records::rule_id(&scope, &listed) == id {
            scope.remove_rule(&listed).await?;
        }
    }
    Ok(StatusCode::NO_CONTENT)
}

async fn saved(app: &App, person: &Person) -> Result<Vec<(Scope, ListedRule)>> {
    let mut rules = Vec::new();
    for scope in app.scopes_of(&person.approver).await? {
        rules.extend(scope.rules().await?.into_iter().map(|rule| (scope.clone(), rule)));
    }
    rules.sort_by_key(|(_, listed)| listed.saved_at());
    Ok(rules)
}
