//! A refund service whose approvals outlive the process. This file is its HTTP side.

mod desk;
mod shop;

use std::net::Ipv4Addr;
use std::path::Path;
use std::sync::Arc;

use axum::extract::{self, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use harness_rig::{AnswerError, Choice, GateId, Refusal};
use serde_json::json;
use tokio::net::TcpListener;

use crate::desk::{Desk, Progress};
use crate::shop::Refund;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [folder, port] = args.as_slice() else {
        anyhow::bail!("usage: axum-service-example FOLDER PORT");
    };
    // Bind first: a second copy that cannot have the port must not take over the session.
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port.parse()?)).await?;
    let desk = Arc::new(Desk::open(Path::new(folder)).await?);
    let routes = Router::new().route("/refunds", post(submit)).route("/gates/{id}", post(answer));

    println!("http://{}", listener.local_addr()?);
    axum::serve(listener, routes.with_state(desk.clone()))
        .with_graceful_shutdown(async { _ = tokio::signal::ctrl_c().await })
        .await?;
    Ok(desk.session.suspend().await?)
}

/// The agent's route.
async fn submit(State(desk): State<Arc<Desk>>, Json(refund): Json<Refund>) -> Reply {
    // To a rig, the same key with other arguments is a new call, which could be paid as well.
    if desk.shop.keep(refund)? != refund {
        return Ok(error(StatusCode::CONFLICT, "this order has a refund of another amount"));
    }
    // Axum drops a handler whose client hangs up. In a task, a started call still finishes.
    Ok(tokio::spawn(async move { desk.advance(refund).await }).await??.into_response())
}

/// The person's route. A real service authenticates it, and keeps the agent away from it.
async fn answer(
    State(desk): State<Arc<Desk>>,
    extract::Path(id): extract::Path<GateId>,
    Json(choice): Json<Choice>,
) -> Reply {
    let Some(gate) = desk.session.gates().list().into_iter().find(|gate| gate.id() == id) else {
        return Ok(error(StatusCode::NOT_FOUND, "no such gate is open"));
    };
    let answer_and_resume = async move {
        match desk.session.respond(id, choice).await {
            Ok(()) => Ok(desk.resume(&gate).await?.into_response()),
            Err(refused @ (AnswerError::Ended(_) | AnswerError::NotOffered)) => {
                Ok(error(StatusCode::CONFLICT, refused))
            }
            Err(failure) => Err(failure.into()),
        }
    };
    tokio::spawn(answer_and_resume).await?
}

impl IntoResponse for Progress {
    fn into_response(self) -> Response {
        match self {
            Self::Waiting(gate) => {
                let body = json!({ "gate": gate.id(), "prompt": gate.to_string() });
                (StatusCode::ACCEPTED, Json(body)).into_response()
            }
            Self::Paid => Json(json!({ "paid": true })).into_response(),
            Self::Refused(refusal) => {
                let status = match refusal {
                    Refusal::AlreadyRan(_) | Refusal::OutcomeUnknown => StatusCode::CONFLICT,
                    Refusal::Session(_) => StatusCode::SERVICE_UNAVAILABLE,
                    _ => StatusCode::FORBIDDEN,
                };
                error(status, refusal.message_for_model())
            }
        }
    }
}

fn error(status: StatusCode, message: impl ToString) -> Response {
    (status, Json(json!({ "error": message.to_string() }))).into_response()
}

type Reply = Result<Response, Failure>;

/// An error of the service's own, which is logged and not sent.
struct Failure(anyhow::Error);

impl<E: Into<anyhow::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        eprintln!("error: {:#}", self.0);
        StatusCode::INTERNAL_SERVER_ERROR.into_response()
    }
}
