//! The routes, the OpenAPI document that is made from them, and what holds for every response.

mod auth;
mod body;
mod calls;
mod events;
mod gates;
mod history;
mod rules;
mod sign_in;

use std::sync::Arc;

use axum::body::{Bytes, to_bytes};
use axum::extract::Request;
use axum::http::header::{self, CONTENT_LENGTH, CONTENT_TYPE};
use axum::http::{HeaderName, HeaderValue, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::{Router, routing::get};
use serde_json::{Value, json};
use utoipa::OpenApi;
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::inbox;
use crate::problem::{self, Problem, Result};
use crate::state::{App, State};

const HEADERS: [(HeaderName, &str); 5] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    ),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    // Under `no-referrer`, a browser would give the inbox's own requests the origin `null`.
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
    (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
];

#[derive(OpenApi)]
#[openapi(
    info(
        title = "harness-rig",
        description = "Decides an agent's tool calls. A tool may run only once `POST /v1/calls` has \
                       answered `started`. Every request is safe to repeat."
    ),
    components(schemas(Problem)),
    tags(
        (name = "agent", description = "Takes an agent's token."),
        (name = "approver", description = "Takes an approver's token."),
        (name = "open", description = "Takes no token."),
    )
)]
struct Document;

pub(crate) fn router(app: Arc<App>) -> Router {
    let (router, document) = OpenApiRouter::with_openapi(Document::openapi())
        .routes(routes!(health))
        .routes(routes!(calls::submit))
        .routes(routes!(calls::report))
        .routes(routes!(gates::list))
        .routes(routes!(gates::show))
        .routes(routes!(gates::answer))
        .routes(routes!(events::follow))
        .routes(routes!(rules::list))
        .routes(routes!(rules::remove))
        .routes(routes!(history::read))
        .routes(routes!(sign_in::me))
        .routes(routes!(sign_in::sign_in))
        .routes(routes!(sign_in::sign_out))
        .split_for_parts();
    let document = Bytes::from(completed(json!(document)).to_string());
    router
        .route("/openapi.json", get(async || ([(CONTENT_TYPE, "application/json")], document)))
        .merge(inbox::router())
        .layer(middleware::from_fn_with_state(app.clone(), around))
        .with_state(app)
}

/// Says whether the server can read its store.
#[utoipa::path(get, path = "/health", tag = "open", responses((status = 204, description = "It can.")))]
async fn health(app: State) -> Result<StatusCode> {
    app.tokens.holder("").await?;
    Ok(StatusCode::NO_CONTENT)
}

/// With what all routes have in common.
fn completed(mut document: Value) -> Value {
    let schema = json!({ "schema": { "$ref": "#/components/schemas/Problem" } });
    let problem = json!({ "description": "It was not served.", "content": { (problem::MEDIA_TYPE): schema } });
    let set = |value: &mut Value, place: &str, key: &str, new: Value| {
        value
            .pointer_mut(place)
            .and_then(Value::as_object_mut)
            .map(|it| it.insert(key.to_owned(), new))
    };
    let paths = document.get_mut("paths").and_then(Value::as_object_mut).into_iter().flatten();
    for (_, operation) in paths.filter_map(|(_, path)| path.as_object_mut()).flatten() {
        set(operation, "/responses", "default", problem.clone());
        if operation.pointer("/tags/0").is_some_and(|tag| tag != "open") {
            set(operation, "", "security", json!([{ "token": [] }]));
        }
    }
    let schemes = json!({ "token": { "type": "http", "scheme": "bearer" } });
    set(&mut document, "/components", "securitySchemes", schemes);
    document
}

async fn around(app: State, request: Request, next: Next) -> Response {
    let checked = app.origin.check(request.headers());
    let mut response = match checked {
        Ok(()) => as_problem(next.run(request).await).await,
        Err(problem) => problem.into_response(),
    };
    response.headers_mut().extend(HEADERS.map(|(name, it)| (name, HeaderValue::from_static(it))));
    response
}

/// axum's own refusals are plain text, or empty.
async fn as_problem(response: Response) -> Response {
    let is_problem =
        response.headers().get(CONTENT_TYPE).is_some_and(|it| it == problem::MEDIA_TYPE);
    if response.status().is_success() || is_problem {
        return response;
    }
    let (mut parts, body) = response.into_parts();
    let text = to_bytes(body, 4096).await.unwrap_or_default();
    let detail = match String::from_utf8_lossy(&text) {
        text if text.is_empty() => {
            "There is no such route. They are listed in /openapi.json.".into()
        }
        text => text,
    };
    parts.headers.remove(CONTENT_LENGTH);
    parts.headers.insert(CONTENT_TYPE, HeaderValue::from_static(problem::MEDIA_TYPE));
    let body = Problem::new(parts.status, detail).json();
    Response::from_parts(parts, body.into())
}
