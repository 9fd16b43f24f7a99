use harness_gate::{ReviewDecision, ReviewReason};

fn main() {
    let _ = ReviewDecision(ReviewReason::Eligible);
}
