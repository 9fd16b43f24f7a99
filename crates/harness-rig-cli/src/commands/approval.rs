//! The options of `gates approve`, as an answer.

use std::time::Duration;

use harness_engine::{Arguments, parse_arguments};
use harness_rig::{Answer, Choice, Gate};
use serde_json::Value;

#[derive(clap::Args)]
pub(crate) struct Approval {
    /// Also save the rules that the gate offers, for every session in its workspace. A rule for a
    /// tool holds only for these exact arguments
    #[arg(long, group = "saving")]
    always: bool,
    /// Also save them until its session ends
    #[arg(long, group = "saving")]
    for_session: bool,
    /// Let the saved rule for a tool hold for any arguments
    #[arg(long, requires = "saving")]
    any_arguments: bool,
    /// Let the saved rules expire after this long, such as 30days
    #[arg(long, value_name = "AGE", requires = "saving", value_parser = humantime::parse_duration)]
    expires_in: Option<Duration>,
    /// Replace these arguments, and keep the others. `null` removes one. The result is a new call
    #[arg(long, value_name = "JSON", conflicts_with = "saving", value_parser = parse_arguments)]
    change: Option<Arguments>,
    /// Replace all the arguments
    #[arg(long, value_name = "JSON", conflicts_with_all = ["saving", "change"], value_parser = parse_arguments)]
    arguments: Option<Arguments>,
}

impl Approval {
    pub(super) fn answer(self, gate: &Gate) -> Answer {
        let answer = match self {
            Self { change: Some(patch), .. } => {
                return Answer::approve_with_changes(Value::clone(patch.value()));
            }
            Self { arguments: Some(all), .. } => {
                return Answer::approve_with_arguments(Value::clone(all.value()));
            }
            Self { always: true, .. } => Answer::new(Choice::ApproveAlways),
            Self { for_session: true, .. } => Answer::new(Choice::ApproveForSession),
            _ => return Choice::ApproveOnce.into(),
        };
        let is_exact = !self.any_arguments && !gate.savable_exactly().is_empty();
        let answer = if is_exact { answer.for_exact_arguments() } else { answer };
        self.expires_in.into_iter().fold(answer, Answer::lasting)
    }
}
