//! Asks again when the service is busy, for as long as that can still help.

use std::time::Duration;

use harness_gate::ReviewBasis;
use tokio::time::Instant;

use super::{ModelError, ModelProvider, ModelReply, ModelRequest};

const FIRST_WAIT: Duration = Duration::from_millis(250);
const MAX_RETRIES: u32 = 5;

/// A provider, for the length of one review.
pub(super) struct Retrying<'a> {
    provider: &'a dyn ModelProvider,
    started: Instant,
    time_limit: Duration,
    first_wait: Duration,
}

impl<'a> Retrying<'a> {
    pub(super) fn new(
        provider: &'a dyn ModelProvider,
        time_limit: Duration,
        basis: &ReviewBasis,
    ) -> Self {
        // Reviews that were turned away together should not all come back together.
        let [jitter, ..] = *basis.subject_digest().as_bytes();
        let first_wait = FIRST_WAIT + FIRST_WAIT * u32::from(jitter) / 512;
        Self { provider, started: Instant::now(), time_limit, first_wait }
    }

    pub(super) async fn complete(
        &self,
        request: ModelRequest<'_>,
    ) -> Result<ModelReply, ModelError> {
        for retry in 0..MAX_RETRIES {
            let result = self.provider.complete(request).await;
            let Err(ModelError::Unavailable { status, retry_after }) = result else {
                return result;
            };
            let wait = retry_after.unwrap_or_default().max(self.first_wait * (1 << retry));
            if wait >= self.time_limit.saturating_sub(self.started.elapsed()) {
                return result;
            }
            tracing::debug!(status, ?wait, "the model's service is unavailable; will retry");
            tokio::time::sleep(wait).await;
        }
        self.provider.complete(request).await
    }
}
