use harness_gate::*;

fn loosen(policy: &mut PermissionReviewPolicy, unsealed: PolicyDraft) {
    policy.fields = unsealed;
}

fn main() {}
