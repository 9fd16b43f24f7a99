//! Reads a request's JSON, within limits.

use std::time::Duration;

use axum::body::{HttpBody, to_bytes};
use axum::extract::{FromRequest, Request};
use axum::http::StatusCode;
use serde::de::DeserializeOwned;

use crate::problem::{Problem, Result};

const MAX_BYTES: usize = 1 << 20;
const TIME_LIMIT: Duration = Duration::from_secs(10);

pub(super) struct Body<T>(pub(super) T);

impl<T: DeserializeOwned, S: Sync> FromRequest<S> for Body<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Result<Self> {
        let too_large =
            || Problem::new(StatusCode::PAYLOAD_TOO_LARGE, "The body is over the limit of 1 MiB.");
        let too_slow =
            |_| Problem::new(StatusCode::REQUEST_TIMEOUT, "The body took over 10 seconds.");
        if request.body().size_hint().lower() > MAX_BYTES as u64 {
            return Err(too_large());
        }
        let read = tokio::time::timeout(TIME_LIMIT, to_bytes(request.into_body(), MAX_BYTES));
        let bytes = read.await.map_err(too_slow)?.map_err(|_| too_large())?;
        let unreadable =
            |cause: String| Problem::new(StatusCode::BAD_REQUEST, format!("The body: {cause}"));
        let text = str::from_utf8(&bytes).map_err(|error| unreadable(error.to_string()))?;
        let checked =
            harness_engine::parse_arguments(text).map_err(|error| unreadable(error.to_string()))?;
        // serde would take a list for a struct's fields in order.
        if !checked.json().starts_with('{') {
            return Err(Problem::invalid("The body must be a JSON object."));
        }
        // A column would be one of our own spelling of the body.
        let placeless = |error: String| {
            error.rsplit_once(" at line 1 column ").map_or(&*error, |it| it.0).to_owned()
        };
        let body = serde_json::from_str(checked.json());
        body.map(Self).map_err(|error| Problem::invalid(placeless(error.to_string())))
    }
}
