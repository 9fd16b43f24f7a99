//! Signs a browser in and out.

use axum::Json;
use axum::http::header::{ORIGIN, SET_COOKIE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use serde::Serialize;
use utoipa::ToSchema;

use super::auth::{Person, cookie_name};

/// Each part of a secret has 128 of its random bits.
const KEY_BYTES: usize = 32;
const SIGNED_IN_SECONDS: u32 = 30 * 24 * 3600;

#[derive(Serialize, ToSchema)]
pub(super) struct Me {
    name: String,
    /// The one scope that the token sees, if not all.
    scope: Option<String>,
    roles: Vec<String>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct SignedIn {
    /// Send it as the header `Inbox-Key`. The cookie is no use without it.
    key: String,
}

/// Whose token this is.
#[utoipa::path(get, path = "/v1/me", tag = "approver", responses((status = 200, description = "Its holder.", body = Me)))]
pub(super) async fn me(Person { approver, .. }: Person) -> Json<Me> {
    Json(Me { name: approver.name, scope: approver.scope, roles: approver.roles })
}

/// Sets the inbox's cookie, for 30 days.
#[utoipa::path(post, path = "/v1/sign-in", tag = "approver",
    responses((status = 200, description = "The cookie is set.", body = SignedIn)))]
pub(super) async fn sign_in(
    Person { secret, .. }: Person,
    headers: HeaderMap,
) -> impl IntoResponse {
    let (first, key) =
        secret.split_at_checked(secret.len().saturating_sub(KEY_BYTES)).unwrap_or_default();
    (
        [(SET_COOKIE, cookie(first, SIGNED_IN_SECONDS, &headers))],
        Json(SignedIn { key: key.to_owned() }),
    )
}

/// Deletes the inbox's cookie. The token stays good.
#[utoipa::path(post, path = "/v1/sign-out", tag = "open", responses((status = 204, description = "It is deleted.")))]
pub(super) async fn sign_out(headers: HeaderMap) -> impl IntoResponse {
    (StatusCode::NO_CONTENT, [(SET_COOKIE, cookie("", 0, &headers))])
}

fn cookie(value: &str, seconds: u32, request: &HeaderMap) -> String {
    let is_secure = request.get(ORIGIN).is_some_and(|it| it.as_bytes().starts_with(b"https:"));
    let secure = if is_secure { "; Secure" } else { "" };
    let name = cookie_name(request);
    format!("{name}={value}; Max-Age={seconds}; Path=/v1; HttpOnly; SameSite=Strict{secure}")
}
