use harness_hook::{Call, Origin, Runner};

fn main() {
    let turn = Call::turn(Origin::new("session"), "hello");
    let _ = Runner::default().observe(&turn);
}
