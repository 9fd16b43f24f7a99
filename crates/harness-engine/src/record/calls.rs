//! Folds the store's events into one entry for each call.

use std::collections::VecDeque;
use std::time::{Duration, SystemTime};

use harness_classifiers::Placement;
use harness_gate::{Escaped, Request, Requirement, ShownArguments};
use harness_rig::{Decider, Decision, Ending, Event, Record, RecordedCall, Ruling};
use serde::{Serialize, Serializer};
use serde_json::{Map, Value};

use crate::action::Effect;
use crate::{session_name, verdict};

/// A call whose events lie further apart than this many other calls is shown in two parts.
const WINDOW: usize = 10_000;

/// All that the record says of one call. Its texts are unescaped, except for `reason`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct AuditedCall {
    /// When it was made.
    #[serde(serialize_with = "in_utc")]
    pub time: SystemTime,
    /// Its scope.
    pub workspace: String,
    /// Its session's [name](crate::session_name()).
    pub session: String,
    /// The sub-agent that made it.
    pub sub_agent: Option<String>,
    /// Its key in its session.
    pub key: String,
    /// The tool's name.
    pub tool: String,
    /// Its command, or else what it needed.
    pub call: String,
    /// The arguments that the configuration lets be shown.
    pub arguments: Option<Map<String, Value>>,
    /// The names of the others, if it has any to show.
    pub left_out: Vec<String>,
    /// What each shadow rule that matched would have done, escaped.
    pub shadow: Vec<String>,
    /// On whose behalf it was made.
    pub user: Option<String>,
    /// On which machine.
    pub machine: Option<String>,
    /// `allow`, `ask` or `deny`, or `changed` if a person put another call in its place. `None` while its gate is open, or if the agent ran it without asking us.
    pub decision: Option<&'static str>,
    /// The kind of thing that decided.
    pub decider: Option<String>,
    /// The person who decided.
    pub approver: Option<String>,
    /// The people who approved before them, if it needed several.
    pub earlier_approvers: Vec<String>,
    /// Why, escaped.
    pub reason: String,
    /// What that person wrote for the record.
    pub note: Option<String>,
    /// How the tool's run went. It is `unknown` from its start until the report.
    pub outcome: Option<&'static str>,
    /// As [`Verdict::left_to`](crate::Verdict::left_to).
    pub left_to: Option<&'static str>,
    /// Whether it was approved only to run in the sandbox.
    pub confined: bool,
    #[serde(skip)]
    deadline: Option<SystemTime>,
    /// What it would do and where, as far as its request says.
    #[serde(skip)]
    pub(crate) effect: Option<(Effect, String)>,
}

#[derive(Default)]
pub(super) struct Calls(VecDeque<AuditedCall>);

impl Calls {
    /// Takes the next record, and gives back a call that has left the window.
    pub(super) fn add(&mut self, record: &Record) -> Option<AuditedCall> {
        let (recorded, event) = (record.call()?, record.event());
        let session = session_name::in_record(record);
        let is_same = |call: &AuditedCall| {
            call.key == recorded.key()
                && call.session == session
                && call.workspace == record.scope()
        };
        let request = match event {
            Event::CallDecided { request, .. } | Event::GateOpened { request, .. } => Some(request),
            _ => None,
        };
        // What a host did with our decision is not a second one.
        let continues = request.is_none()
            || matches!(event, Event::CallDecided { ruling: Ruling::Host(_), .. });
        if continues && let Some(earlier) = self.0.iter_mut().rfind(|call| is_same(call)) {
            earlier.update(event);
            return None;
        }
        if matches!(event, Event::ReviewStarted | Event::ReviewCompleted { .. }) {
            return None;
        }
        let text = request.map_or_else(|| recorded.summary().to_owned(), describe);
        let mut call = AuditedCall::new(record, recorded, text);
        call.confined = request.and_then(Placement::of) == Some(Placement::Confined);
        call.effect = request.and_then(|it| Some((effect(it)?, it.working_directory().to_owned())));
        call.update(event);
        self.0.push_back(call);
        if self.0.len() > WINDOW { self.0.pop_front() } else { None }
    }

    /// A gate that is past its deadline has timed out, even if its process died before it could say so.
    pub(super) fn rest(self) -> impl Iterator<Item = AuditedCall> {
        self.0.into_iter().map(|mut call| {
            if call.decision.is_none() && call.deadline.is_some_and(|it| it < SystemTime::now()) {
                call.decide(Decision::Denied, Decider::Timeout);
                call.note_ending(&Ending::TimedOut);
            }
            call
        })
    }
}

impl AuditedCall {
    /// It has had all its events.
    pub(super) fn finished(self, mask: impl Fn(&str) -> String) -> Self {
        let (call, reason) = (mask(&self.call), mask(&self.reason));
        let left_to = self.left_to.filter(|_| self.decision == Some("ask"));
        let confined = self.confined && self.decision == Some("allow");
        Self { call, reason, left_to, confined, note: self.note.as_deref().map(mask), ..self }
    }

    fn new(record: &Record, recorded: &RecordedCall, call: String) -> Self {
        Self {
            time: record.time(),
            workspace: record.scope().to_owned(),
            session: session_name::in_record(record).into_owned(),
            sub_agent: recorded.agent().map(str::to_owned),
            key: recorded.key().to_owned(),
            tool: recorded.tool().to_owned(),
            call,
            arguments: record.arguments().map(|shown| shown.fields().clone()),
            left_out: record.arguments().map(ShownArguments::left_out).unwrap_or_default(),
            shadow: record.shadow_rules().iter().map(ToString::to_string).collect(),
            user: recorded.requester().map(str::to_owned),
            machine: recorded.machine().map(str::to_owned),
            earlier_approvers: Vec::new(),
            decision: None,
            decider: None,
            approver: None,
            reason: String::new(),
            note: None,
            outcome: None,
            left_to: None,
            confined: false,
            deadline: None,
            effect: None,
        }
    }

    fn update(&mut self, event: &Event) {
        if let Some((decision, decider)) = event.decision() {
            self.decide(decision, decider);
            self.approver = event.approver().map(str::to_owned);
        }
        match event {
            Event::CallDecided { ruling, .. } => self.reason = ruling.to_string(),
            Event::GateOpened { unmet, deadline_unix_milli, .. } => {
                self.reason = unmet
                    .ask_rule()
                    .map(|rule| verdict::asks_for(rule, unmet.approvers()))
                    .unwrap_or_default();
                self.left_to = Some(verdict::left_to(unmet.ask_rule()));
                let since_epoch =
                    deadline_unix_milli.map(|it| Duration::from_millis(it.unsigned_abs()));
                self.deadline = since_epoch.and_then(|it| SystemTime::UNIX_EPOCH.checked_add(it));
            }
            // An ask rule or a person's answer says more than the review does.
            Event::ReviewCompleted { review, .. } if self.reason.is_empty() => {
                self.reason = review.to_string();
            }
            Event::PartlyApproved { .. } => {
                self.earlier_approvers.extend(event.approver().map(str::to_owned))
            }
            Event::GateEnded { ending, .. } => self.note_ending(ending),
            Event::ExecutionStarted => self.outcome = Some("unknown"),
            Event::StartWithdrawn => self.outcome = None,
            Event::ExecutionFinished { outcome, .. } => self.outcome = Some(outcome.as_str()),
            Event::ExternalRun { outcome, .. } => {
                self.outcome = Some(outcome.as_str());
                self.decider.get_or_insert_with(|| "agent".to_owned());
            }
            _ => {}
        }
    }

    fn decide(&mut self, decision: Decision, decider: Decider) {
        // To leave a call to the agent is not to decide it.
        let is_left = decision == Decision::ApprovalRequired;
        self.decision = Some(verdict::word(decision));
        self.decider = (!is_left).then(|| decider.to_string());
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

/// A summary leaves out a long command, and all but one of many paths.
fn describe(request: &Request) -> String {
    let needs: Vec<_> = request.requirements().iter().map(|each| each.description()).collect();
    match request.command() {
        "" => needs.join("; "),
        command => command.to_owned(),
    }
}

fn effect(request: &Request) -> Option<Effect> {
    let paths = || request.requirements().iter().map(|each| each.match_text().to_owned());
    match request.requirements().first()?.kind() {
        Requirement::COMMAND_EXECUTE => Some(Effect::Run(request.command().to_owned())),
        Requirement::FS_READ => paths().next().map(Effect::Read),
        Requirement::FS_WRITE => Some(Effect::Write(paths().collect())),
        Requirement::TOOL_INVOKE => Some(Effect::Unknown),
        _ => None,
    }
}

fn in_utc<S: Serializer>(time: &SystemTime, serializer: S) -> Result<S::Ok, S::Error> {
    // Formatting panics outside the years 1970 to 9999.
    let latest = SystemTime::UNIX_EPOCH + Duration::from_secs(253_402_300_799);
    serializer.collect_str(&humantime::format_rfc3339_seconds(
        (*time).clamp(SystemTime::UNIX_EPOCH, latest),
    ))
}
