//! Explores every ordering of what can race for a gate: on its state machine, and under its lock.

mod locking;
mod orderings;
