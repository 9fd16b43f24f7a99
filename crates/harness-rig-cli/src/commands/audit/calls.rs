//! Folds the store's events into one entry for each call.

use std::collections::VecDeque;

use harness_gate::{Escaped, Request};
use harness_rig::{Decision, Ending, Event, Record, RecordedCall, Review};
use serde::Serialize;

use crate::{output, verdict};

/// A call whose events lie further apart than this many other calls is shown in two parts.
const WINDOW: usize = 10_000;

#[derive(Default, Serialize)]
pub(super) struct Call {
    pub(super) time: String,
    workspace: String,
    pub(super) session: String,
    sub_agent: Option<String>,
    key: String,
    pub(super) tool: String,
    pub(super) call: String,
    /// `None` while its gate is open, or if the agent ran it without asking us.
    pub(super) decision: Option<&'static str>,
    pub(super) decider: Option<String>,
    pub(super) approver: Option<String>,
    /// Escaped.
    pub(super) reason: String,
    note: Option<String>,
    /// `unknown` from its start until the report.
    pub(super) outcome: Option<&'static str>,
}

#[derive(Default)]
pub(super) struct Calls(VecDeque<Call>);

impl Calls {
    /// Takes the next record, and gives back a call that has left the window.
    pub(super) fn add(&mut self, record: &Record) -> Option<Call> {
        let (recorded, event) = (record.call()?, record.event());
        let is_same = |call: &Call| call.key == recorded.key() && call.session == session(record);
        let text = match event {
            Event::CallDecided { request, .. } | Event::GateOpened { request, .. } => {
                describe(request)
            }
            _ if let Some(earlier) = self.0.iter_mut().rfind(|call| is_same(call)) => {
                earlier.update(event);
                return None;
            }
            Event::ReviewStarted | Event::ReviewCompleted { .. } => return None,
            _ => recorded.summary().to_owned(),
        };
        let mut call = Call::new(record, recorded, text);
        call.update(event);
        self.0.push_back(call);
        if self.0.len() > WINDOW { self.0.pop_front() } else { None }
    }

    pub(super) fn rest(self) -> impl Iterator<Item = Call> {
        self.0.into_iter()
    }
}

impl Call {
    fn new(record: &Record, recorded: &RecordedCall, call: String) -> Self {
        Self {
            time: output::time(record.time()),
            workspace: record.scope().to_owned(),
            session: session(record).to_owned(),
            sub_agent: recorded.agent().map(str::to_owned),
            key: recorded.key().to_owned(),
            tool: recorded.tool().to_owned(),
            call,
            ..Self::default()
        }
    }

    fn update(&mut self, event: &Event) {
        if let Some((decision, decider)) = event.decision() {
            self.decision = Some(verdict::word(decision));
            // To leave a call to the agent's own settings is not to decide it.
            self.decider = (decision != Decision::ApprovalRequired).then(|| decider.to_string());
            self.approver = event.approver().map(str::to_owned);
        }
        match event {
            Event::CallDecided { ruling, .. } => self.reason = ruling.to_string(),
            Event::GateOpened { unmet, .. } => {
                self.reason = unmet.ask_rule().map(verdict::asks).unwrap_or_default();
            }
            Event::ReviewCompleted { review, .. } => self.note_review(review),
            Event::GateEnded { ending, .. } => self.note_ending(ending),
            Event::ExecutionStarted => self.outcome = Some("unknown"),
            Event::ExecutionFinished { outcome, .. } => self.outcome = Some(outcome.as_str()),
            Event::ExternalRun { outcome, .. } => {
                self.outcome = Some(outcome.as_str());
                self.decider.get_or_insert_with(|| "agent".to_owned());
            }
            _ => {}
        }
    }

    /// An ask rule or a person's answer says more than the review does.
    fn note_review(&mut self, review: &Review) {
        if self.reason.is_empty() {
            self.reason = review.to_string();
        }
    }

    fn note_ending(&mut self, ending: &Ending) {
        match ending {
            Ending::ApprovedByReview | Ending::Unattended => {}
            Ending::Answered(answer) => {
                self.note = answer.note().map(str::to_owned);
                self.reason = match answer.note().or(answer.feedback()) {
                    Some(words) => format!("{answer}: {}", Escaped::line(words)),
                    None => answer.to_string(),
                };
            }
            _ => self.reason = ending.to_string(),
        }
    }
}

pub(super) fn session(record: &Record) -> &str {
    record.session_label().or(record.session()).unwrap_or("")
}

/// A summary leaves out a long command, and all but one of many paths.
fn describe(request: &Request) -> String {
    let needs: Vec<_> = request.requirements().iter().map(|each| each.description()).collect();
    match request.command() {
        "" => needs.join("; "),
        command => command.to_owned(),
    }
}
