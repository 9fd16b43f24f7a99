use harness_gate::Evidence;

fn classify(evidence: &Evidence) {
    let _ = evidence.finish();
}

fn main() {}
