use harness_gate::*;

fn judge(subject: &PermissionReviewSubject, assessment: &PermissionAssessment) -> ReviewDecision {
    let unsealed = PermissionReviewPolicy::draft("v1").maximum_auto_risk(ReviewRisk::Critical);
    PermissionReviewPolicy::evaluate(&unsealed, subject, assessment)
}

fn main() {}
