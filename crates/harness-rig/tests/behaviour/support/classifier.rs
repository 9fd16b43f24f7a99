use std::sync::{Arc, Mutex};

use super::*;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Reply {
    Allow,
    AllowAt(ReviewRisk),
    NeedsHuman,
    NotApplicable,
    AboutAnotherCall,
    Error,
    Panic,
    PanicInApplies,
    Hang,
}

/// A classifier that gives the reply that it was last told to, and keeps what it was asked.
#[derive(Clone)]
pub(crate) struct Scripted {
    descriptor: ClassifierDescriptor,
    delay: Duration,
    looks_at: Vec<(&'static str, &'static str)>,
    reply: Arc<Mutex<Reply>>,
    subjects: Arc<Mutex<Vec<PermissionReviewSubject>>>,
}

impl Scripted {
    pub(crate) const RATIONALE: &str = "CANARY rationale";

    pub(crate) fn new(reply: Reply) -> Self {
        Self::named("scripted", reply)
    }

    pub(crate) fn named(name: &str, reply: Reply) -> Self {
        Self {
            descriptor: ClassifierDescriptor::new(name, format!("{name}/1")),
            delay: Duration::ZERO,
            looks_at: Vec::new(),
            reply: Arc::new(Mutex::new(reply)),
            subjects: Arc::default(),
        }
    }

    pub(crate) fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    pub(crate) fn viewing(self, view: ReviewView) -> Self {
        Self { descriptor: self.descriptor.with_view(view), ..self }
    }

    pub(crate) fn declaring(self, kind: &str) -> Self {
        Self { descriptor: self.descriptor.with_evidence([kind]), ..self }
    }

    /// It ignores whatever the call gives, errors included.
    pub(crate) fn looking_at(mut self, kind: &'static str, target: &'static str) -> Self {
        self.looks_at.push((kind, target));
        self
    }

    pub(crate) fn reply(&self, reply: Reply) {
        *self.reply.lock().unwrap() = reply;
    }

    pub(crate) fn subjects(&self) -> Vec<PermissionReviewSubject> {
        self.subjects.lock().unwrap().clone()
    }

    pub(crate) fn calls(&self) -> usize {
        self.subjects().len()
    }

    /// The conversation of its latest review.
    pub(crate) fn saw(&self) -> Vec<(EntryKind, String)> {
        let subject = self.subjects().pop().unwrap();
        subject.context().entries().iter().map(|it| (it.kind(), it.content().to_owned())).collect()
    }
}

impl PermissionClassifier for Scripted {
    fn descriptor(&self) -> ClassifierDescriptor {
        self.descriptor.clone()
    }

    fn applies(&self, _: &PermissionReviewSubject) -> bool {
        let reply = *self.reply.lock().unwrap();
        assert!(!matches!(reply, Reply::PanicInApplies), "scripted panic");
        !matches!(reply, Reply::NotApplicable)
    }

    fn classify<'a>(
        &'a self,
        subject: &'a PermissionReviewSubject,
        evidence: &'a Evidence,
    ) -> BoxFuture<'a, Result<PermissionAssessment, BoxError>> {
        use ReviewRecommendation::{Allow, NeedsHuman};
        self.subjects.lock().unwrap().push(subject.clone());
        let reply = *self.reply.lock().unwrap();
        Box::pin(async move {
            for (kind, target) in &self.looks_at {
                _ = evidence.call(kind, &json!(target)).await;
            }
            if !self.delay.is_zero() {
                sleep(self.delay).await;
            }
            let mut basis = subject.basis().clone();
            let (recommendation, risk) = match reply {
                Reply::AllowAt(risk) => (Allow, risk),
                Reply::NeedsHuman => (NeedsHuman, ReviewRisk::Medium),
                Reply::Error => return Err("CANARY error".into()),
                Reply::Panic => panic!("scripted panic"),
                Reply::Hang => std::future::pending().await,
                Reply::AboutAnotherCall => {
                    let mut other = json!(basis);
                    other["gate_id"] = json!(Uuid::from_u128(7).to_string());
                    basis = serde_json::from_value(other)?;
                    (Allow, ReviewRisk::Low)
                }
                _ => (Allow, ReviewRisk::Low),
            };
            let unknown = ReviewAuthorization::Unknown;
            Ok(PermissionAssessment::new(
                &basis,
                recommendation,
                risk,
                unknown,
                [],
                Self::RATIONALE,
            )?)
        })
    }
}
