use harness_rig::{Ending, GateId, Session};

fn answer(session: Session, gate: GateId) {
    drop(session.respond(gate, Ending::ApprovedByReview));
}

fn main() {}
