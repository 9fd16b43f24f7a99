use harness_hook::{Call, Origin, Outcome, Runner};

fn main() {
    let step = Runner::default().observe(&Call::step(Origin::new("session"), 0));
    step.finish(Outcome::Completed);
    step.finish(Outcome::Failed);
}
