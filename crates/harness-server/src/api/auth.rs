//! Tells who sent a request.
//!
//! Invariant: a route learns that only by taking an [`Agent`] or a [`Person`], and each refuses the
//! other's token.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::header::{AUTHORIZATION, COOKIE, HOST};
use axum::http::{HeaderMap, StatusCode, request::Parts, uri::Authority};
use harness_engine::Caller;

use crate::problem::{Problem, Result};
use crate::state::App;
use crate::tokens::{Approver, Holder};

/// The part of a secret that the inbox keeps in its origin's storage.
const KEY_HEADER: &str = "inbox-key";

pub(super) struct Agent(pub(super) Caller);

pub(super) struct Person {
    pub(super) approver: Approver,
    pub(super) secret: String,
}

impl FromRequestParts<Arc<App>> for Agent {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        match holder(app, &parts.headers).await?.0 {
            Holder::Agent(caller) => Ok(Self(caller)),
            Holder::Approver(_) => {
                Err(Problem::new(StatusCode::FORBIDDEN, "This takes an agent's token."))
            }
        }
    }
}

impl FromRequestParts<Arc<App>> for Person {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        match holder(app, &parts.headers).await? {
            (Holder::Approver(approver), secret) => Ok(Self { approver, secret }),
            (Holder::Agent(_), _) => {
                Err(Problem::new(StatusCode::FORBIDDEN, "This takes an approver's token."))
            }
        }
    }
}

async fn holder(app: &App, headers: &HeaderMap) -> Result<(Holder, String)> {
    let unknown = |detail| Problem::new(StatusCode::UNAUTHORIZED, detail);
    let secret =
        secret(headers).ok_or_else(|| unknown("Send a token, as `Authorization: Bearer …`."))?;
    let holder = app.holder(&secret).await?;
    Ok((
        holder.ok_or_else(|| unknown("This token is not known. It may have been revoked."))?,
        secret,
    ))
}

/// A browser keeps a secret in two parts, and this cookie has the first. Cookies go to every port of a
/// host: to a server that an agent has started there, and to another inbox, whose own it must not replace.
pub(super) fn cookie_name(request: &HeaderMap) -> String {
    let port = || request.get(HOST)?.to_str().ok()?.parse::<Authority>().ok()?.port_u16();
    format!("harness_rig_{}", port().unwrap_or(0))
}

fn secret(headers: &HeaderMap) -> Option<String> {
    if let Some(header) = headers.get(AUTHORIZATION) {
        let (scheme, secret) = header.to_str().ok()?.split_once(' ')?;
        return scheme.eq_ignore_ascii_case("bearer").then(|| secret.trim().to_owned());
    }
    // Another program on this host can have set a cookie that is not ASCII.
    let cookies =
        headers.get_all(COOKIE).iter().flat_map(|it| it.as_bytes().split(|byte| *byte == b';'));
    let mut cookies = cookies.filter_map(|it| str::from_utf8(it).ok()?.trim().split_once('='));
    let (_, first) = cookies.find(|(name, _)| *name == cookie_name(headers))?;
    Some([first, headers.get(KEY_HEADER)?.to_str().ok()?].concat())
}
