//! Stops asking a model that keeps failing, for a while.
//!
//! A session's breaker counts failures in a row, and each call that is approved without the model ends the row. So
//! the model's own are counted here, in a file, since each hook is a new process.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use harness_gate::{
    BoxError, BoxFuture, ClassifierDescriptor, Evidence, PermissionAssessment,
    PermissionClassifier, PermissionReviewSubject,
};

use crate::config::{Config, places};

const MAX_FAILURES: u64 = 3;
const PAUSE: Duration = Duration::from_mins(5);
const PAUSED: &str = "the model has failed 3 times in a row, and is left alone for 5 minutes";

pub(super) struct Pausing<C> {
    model: C,
    /// A byte for each failure since the last verdict.
    failures: Option<PathBuf>,
}

/// Counts as a failure when it is dropped, as it is at a time limit.
struct Attempt<'a>(Option<&'a PathBuf>);

impl<C> Pausing<C> {
    /// Any change to the configuration may be the cure, and so starts a new count.
    pub(super) fn new(model: C, config: &Config) -> Self {
        let name = format!("model-failures/{:.16}", config.revision());
        Self { model, failures: places::data_folder().ok().map(|folder| folder.join(name)) }
    }

    fn is_paused(&self) -> bool {
        let is_recent = |file: &fs::Metadata| Some(file.modified().ok()?.elapsed().ok()? < PAUSE);
        let file = self.failures.as_ref().and_then(|path| path.metadata().ok());
        file.is_some_and(|file| file.len() >= MAX_FAILURES && is_recent(&file) == Some(true))
    }
}

impl<C: PermissionClassifier> PermissionClassifier for Pausing<C> {
    fn descriptor(&self) -> ClassifierDescriptor {
        self.model.descriptor()
    }

    fn applies(&self, subject: &PermissionReviewSubject) -> bool {
        self.model.applies(subject)
    }

    fn classify<'a>(
        &'a self,
        subject: &'a PermissionReviewSubject,
        evidence: &'a Evidence,
    ) -> BoxFuture<'a, Result<PermissionAssessment, BoxError>> {
        Box::pin(async move {
            if self.is_paused() {
                tracing::warn!("{PAUSED}");
                return Err(PAUSED.into());
            }
            let mut attempt = Attempt(self.failures.as_ref());
            let assessment = self.model.classify(subject, evidence).await?;
            _ = attempt.0.take().map(fs::remove_file);
            Ok(assessment)
        })
    }
}

impl Drop for Attempt<'_> {
    fn drop(&mut self) {
        let Some(path) = self.0 else { return };
        // If it cannot be counted, the model is only asked again.
        _ = fs::create_dir_all(path.with_file_name(""))
            .and_then(|()| fs::File::options().append(true).create(true).open(path))
            .and_then(|mut file| file.write_all(b"."));
    }
}
