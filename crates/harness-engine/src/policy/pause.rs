//! Stops a session from asking a model that keeps failing, for a while.
//!
//! The breaker counts failures in a row, and each call that is approved without the model ends the row. So
//! the model's own are counted here, a byte each in a file, since each hook is a new process.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use harness_gate::{
    BoxError, BoxFuture, ClassifierDescriptor, Digest, Evidence, PermissionAssessment,
    PermissionClassifier, PermissionReviewSubject,
};

use crate::config::{Config, places};

const MAX_FAILURES: u64 = 3;
const PAUSE: Duration = Duration::from_mins(2);
const FORGOTTEN_AFTER: Duration = Duration::from_hours(24);
const PAUSED: &str = "the model has kept failing, and is left alone for a while";

pub(super) struct Pausing<C> {
    model: C,
    /// Any change to the configuration may be the cure, and so starts a new count.
    revision: Digest,
}

/// Counts as a failure in that file when it is dropped, as it is at a time limit.
struct Attempt(Option<PathBuf>);

impl<C> Pausing<C> {
    pub(super) fn new(model: C, config: &Config) -> Self {
        Self { model, revision: config.revision() }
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
            let session = subject.context().coordinates().session_id;
            let name = format!("model-failures/{session}-{:.16}", self.revision);
            let failures = places::data_folder().ok().map(|folder| folder.join(name));
            if failures.as_deref().is_some_and(is_paused) {
                tracing::warn!("{PAUSED}");
                return Err(PAUSED.into());
            }
            let mut attempt = Attempt(failures);
            let assessment = self.model.classify(subject, evidence).await?;
            _ = attempt.0.take().map(fs::remove_file);
            Ok(assessment)
        })
    }
}

impl Drop for Attempt {
    fn drop(&mut self) {
        // If it cannot be counted, the model is only asked again.
        _ = self.0.as_deref().map(count_failure);
    }
}

fn is_paused(failures: &Path) -> bool {
    failures.metadata().is_ok_and(|file| file.len() >= MAX_FAILURES)
        && age(failures).is_some_and(|age| age < PAUSE)
}

fn count_failure(failures: &Path) -> io::Result<()> {
    let folder = failures.with_file_name("");
    fs::create_dir_all(&folder)?;
    let files = folder.read_dir()?.flatten().map(|file| file.path());
    files.filter(|file| age(file) > Some(FORGOTTEN_AFTER)).for_each(|it| _ = fs::remove_file(it));
    fs::File::options().append(true).create(true).open(failures)?.write_all(b".")
}

fn age(file: &Path) -> Option<Duration> {
    file.metadata().ok()?.modified().ok()?.elapsed().ok()
}
