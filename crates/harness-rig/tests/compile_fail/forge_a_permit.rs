use harness_rig::{Approved, Permit};

fn main() {
    let _ = Permit::default();
    let _: Permit = serde_json::from_str("{}").unwrap();
    let _: Approved = serde_json::from_str("{}").unwrap();
}
