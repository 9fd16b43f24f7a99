use harness_rig::Permit;

async fn start_twice(permit: Permit) {
    let _ = permit.start().await;
    let _ = permit.start().await;
}

fn copy(permit: Permit) -> (Permit, Permit) {
    (permit.clone(), permit)
}

fn main() {}
