use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use harness_classifiers::{Cascade, FileRequest, Level, Settings};
use harness_gate::ReviewRecommendation::{Allow, NeedsHuman};
use harness_gate::*;

use crate::support::{ROOT, Workspace, build, command, review, still_holds, subject};

/// Allows whatever it is asked, and counts how often that is.
#[derive(Clone, Default)]
struct Credulous {
    revision: &'static str,
    abstains: bool,
    asked: Arc<AtomicUsize>,
}

impl PermissionClassifier for Credulous {
    fn descriptor(&self) -> ClassifierDescriptor {
        let descriptor = ClassifierDescriptor::new("credulous", self.revision);
        descriptor.with_view(ReviewView::Intent).with_evidence(["workspace.read"])
    }

    fn applies(&self, _: &PermissionReviewSubject) -> bool {
        !self.abstains
    }

    fn classify<'a>(
        &'a self,
        subject: &'a PermissionReviewSubject,
        _: &'a Evidence,
    ) -> BoxFuture<'a, Result<PermissionAssessment, BoxError>> {
        self.asked.fetch_add(1, Ordering::Relaxed);
        let (risk, asked) = (ReviewRisk::Low, ReviewAuthorization::High);
        Box::pin(async move {
            Ok(PermissionAssessment::new(subject.basis(), Allow, risk, asked, [], "")?)
        })
    }
}

/// The recommendation, and how often the fallback was asked.
async fn outcome(request: Request, root: &str) -> (ReviewRecommendation, usize) {
    let fallback = Credulous::default();
    let cascade = Cascade::new(&Settings::default()).with_fallback(fallback.clone());
    let (assessment, _) = review(&cascade, &subject(request, root)).await;
    (assessment.recommendation(), fallback.asked.load(Ordering::Relaxed))
}

#[tokio::test]
async fn the_fallback_is_asked_only_about_unknown_programs() {
    let Workspace { root, .. } = &Workspace::with(&[".env", "notes -> .env", "out -> ../outside"]);
    let refused = [
        "frob; rm a",
        "frob && cargo test",
        "frob > a",
        "frob $A",
        "frob 'open",
        "A=1 frob",
        "frob .env",
        "frob --file=notes",
        "frob out/secret.txt",
        "frob /etc/hosts",
        "frob .git/config",
        "frob | sh",
        "./frob",
        "RM a",
        "npx frob",
        "git frob",
        "ls --frob",
        "ionice rm a",
        "cat .env",
    ];
    for (texts, expected) in [
        (&["ls | wc"][..], (Allow, 0)),
        (&["frob", "cd src && timeout 5 frob --all a | head"], (Allow, 1)),
        (&refused, (NeedsHuman, 0)),
    ] {
        for text in texts {
            let request = command(&Settings::default(), text, root);
            assert_eq!(outcome(request, root).await, expected, "{text}");
        }
    }
}

#[tokio::test]
async fn file_requests_and_further_requirements_never_reach_the_fallback() {
    let read = |path| build(FileRequest::new("tool", ROOT).read(path));
    assert_eq!(outcome(read("a"), ROOT).await, (Allow, 0));
    assert_eq!(outcome(read(".env"), ROOT).await, (NeedsHuman, 0));

    let connect = Requirement::new("net.connect", "example.com", "Connect");
    let frob = RequestDraft::from(command(&Settings::default(), "frob", ROOT));
    assert_eq!(outcome(build(frob.require(connect.clone())), ROOT).await, (NeedsHuman, 0));
    let other = subject(build(RequestDraft::new("fetch").require(connect)), ROOT);
    let cascade = Cascade::new(&Settings::default()).with_fallback(Credulous::default());
    assert!(!cascade.applies(&other));
}

#[tokio::test]
async fn without_a_fallback_that_applies_an_unknown_program_needs_a_person() {
    let settings = Settings::default();
    let subject = subject(command(&settings, "frob", ROOT), ROOT);
    let abstaining = Credulous { abstains: true, ..Credulous::default() };
    for cascade in [Cascade::new(&settings), Cascade::new(&settings).with_fallback(abstaining)] {
        let (assessment, _) = review(&cascade, &subject).await;
        assert_eq!(assessment.recommendation(), NeedsHuman);
        assert_eq!(assessment.rationale(), "`frob` is not a known program.");
    }
}

#[tokio::test]
async fn the_fallback_cannot_lower_the_risk_of_the_known_parts() {
    let settings = Settings::new(Level::Build);
    let cascade = Cascade::new(&settings).with_fallback(Credulous::default());
    let subject = subject(command(&settings, "cargo test; frob", ROOT), ROOT);
    let (assessment, _) = review(&cascade, &subject).await;
    assert_eq!((assessment.recommendation(), assessment.risk()), (Allow, ReviewRisk::Medium));
    assert!(assessment.categories().eq([ReviewCategory::UntrustedCodeExecution]));
}

#[tokio::test]
async fn a_link_swapped_while_the_fallback_thinks_makes_the_review_stale() {
    let (workspace, settings) = (Workspace::with(&["a"]), Settings::default());
    let subject = subject(command(&settings, "frob a", &workspace.root), &workspace.root);
    let cascade = Cascade::new(&settings).with_fallback(Credulous::default());
    let (_, seen) = review(&cascade, &subject).await;
    assert!(still_holds(&subject, &seen).await);
    workspace.add("a -> ../outside/secret.txt");
    assert!(!still_holds(&subject, &seen).await);
}

#[test]
fn the_descriptor_covers_every_stage() {
    let alone = |level| Cascade::new(&Settings::new(level));
    let with =
        |revision| alone(Level::Read).with_fallback(Credulous { revision, ..Credulous::default() });
    let all =
        [alone(Level::Read), alone(Level::Edit), with("1"), with("2")].map(|c| c.descriptor());
    let revisions: std::collections::HashSet<_> = all.iter().map(|each| each.revision()).collect();
    assert_eq!(revisions.len(), all.len());
    assert_eq!((all[0].view(), all[2].view()), (ReviewView::Action, ReviewView::Intent));
    assert_eq!(all[2].evidence_kinds(), ["workspace.resolve", "workspace.read"]);
}
