//! What an agent sends: its calls, and how they went.

use std::time::Duration;

use axum::Json;
use axum::http::StatusCode;
use harness_engine::{Approved, Arguments, Call, ClaudeCode, Error, Reply, Submission};
use harness_hook::Outcome;
use harness_rig::Refusal;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json, value::RawValue};
use utoipa::ToSchema;

use super::auth::Agent;
use super::body::Body;
use crate::problem::{Problem, Result};
use crate::state::State;
use crate::text::{self, check_name};

const MAX_NAME_BYTES: usize = 128;
/// Each session keeps its latest in memory.
const MAX_MESSAGE_BYTES: usize = 64 << 10;
const MAX_WAIT_SECONDS: u32 = 60;
const MAX_TIMEOUT_SECONDS: u32 = 30 * 24 * 3600;

/// One call, with exactly one of `tool`, `command` and `file`. Send all of it again each time.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Call, examples(json!({
    "session": "chat-7", "key": "call-1", "tool": "refund", "arguments": { "amount": 40 }, "attempt": "9f2c"
})))]
pub(super) struct CallBody {
    /// One conversation. Denials, caps and the rules that are saved for a session are its own.
    #[schema(min_length = 1, max_length = 128)]
    session: String,
    /// Names the call in that session, as the model's id for it does. A key starts at most once.
    #[schema(min_length = 1, max_length = 128)]
    key: String,
    /// Claims the start. Use a new random text for each worker's try, and the same in its retries.
    /// Without it the answer is only advice, and the tool must not run.
    #[schema(min_length = 1, max_length = 128)]
    attempt: Option<String>,
    /// How long to wait for a person before answering `pending`.
    #[serde(default)]
    #[schema(maximum = 60)]
    wait_seconds: u32,
    /// The name of a tool that is neither a shell nor a file tool.
    #[schema(min_length = 1, max_length = 128)]
    tool: Option<String>,
    /// That tool's arguments.
    #[schema(value_type = Option<Object>)]
    arguments: Option<Box<RawValue>>,
    /// Lets an approver answer with other arguments for that tool.
    #[serde(default)]
    accept_changes: bool,
    /// A bash command.
    command: Option<String>,
    file: Option<FileAccess>,
    /// Where the command or the file's path starts, if not in its token's workspace.
    folder: Option<String>,
    /// A person's denial holds until a call names a new turn.
    #[schema(min_length = 1, max_length = 128)]
    turn: Option<String>,
    /// What the user asked for in that turn. Only a model that reviews reads it, and it is not stored.
    user_message: Option<String>,
    /// On whose behalf the agent works, as approvers' tokens are named. They cannot count in a quorum.
    #[schema(min_length = 1, max_length = 128)]
    requester: Option<String>,
    /// How long its gate stays open, if not for the configuration's time.
    #[schema(minimum = 1, maximum = 2592000)]
    timeout_seconds: Option<u32>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct FileAccess {
    access: Access,
    path: String,
    /// What would be written, for the approver. It is stored only while the gate is open.
    diff: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum Access {
    Read,
    Write,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "snake_case", tag = "status")]
pub(super) enum Decision {
    /// This attempt has the start. Run the tool once, and report the outcome.
    Started {
        /// If a person changed the arguments: those to run with.
        #[schema(value_type = Option<Object>)]
        arguments: Option<Value>,
        /// If so, what to add to the tool's result for the model.
        note: Option<String>,
    },
    /// It could start now. Send it again with an `attempt`.
    Allowed,
    /// A person has to decide. Send it again.
    Pending { gate: String, url: String, deadline: Option<String> },
    /// The tool must not run.
    Refused {
        /// `rule`, `person`, `timed_out`, `already_started`, `already_ran`, `too_many_gates` or `other`.
        reason: &'static str,
        /// What to give the model as the tool's result.
        message: String,
    },
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Report {
    #[schema(min_length = 1, max_length = 128)]
    session: String,
    #[schema(min_length = 1, max_length = 128)]
    key: String,
    #[schema(min_length = 1, max_length = 128)]
    attempt: String,
    outcome: OutcomeName,
}

#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = Outcome)]
enum OutcomeName {
    Completed,
    Failed,
    Cancelled,
}

/// Decides a call, waits for a person if asked to, and with an `attempt` claims its start.
#[utoipa::path(post, path = "/v1/calls", tag = "agent", operation_id = "submit_call", request_body = CallBody,
    responses((status = 200, description = "The decision so far.", body = Decision)))]
pub(super) async fn submit(
    app: State,
    Agent(caller): Agent,
    Body(mut body): Body<CallBody>,
) -> Result<Json<Decision>> {
    body.check().map_err(Problem::invalid)?;
    let (attempt, wait) = (body.attempt.take(), Duration::from_secs(body.wait_seconds.into()));
    let patience = async {
        if !wait.is_zero() {
            _ = tokio::time::timeout(wait, app.stopping.cancelled()).await;
        }
    };
    let submission = body.submission()?;
    Ok(Json(match app.service.submit(&caller, &submission, attempt.as_deref(), patience).await {
        Ok(Reply::Started(arguments)) => {
            Decision::Started { note: arguments.as_ref().map(Approved::note_for), arguments }
        }
        Ok(Reply::Allowed) => Decision::Allowed,
        Ok(Reply::Pending(gate)) => Decision::Pending {
            gate: gate.id().to_string(),
            url: app.origin.link_to(gate.id()),
            deadline: gate.deadline().map(text::time),
        },
        Err(Error::Refused(refusal)) => {
            Decision::Refused { reason: reason(&refusal), message: refusal.message_for_model() }
        }
        Err(error) => return Err(error.into()),
    }))
}

/// Records how a started call went. The first report stands.
#[utoipa::path(post, path = "/v1/outcomes", tag = "agent", operation_id = "report_outcome", request_body = Report,
    responses((status = 204, description = "It is recorded.")))]
pub(super) async fn report(
    app: State,
    Agent(caller): Agent,
    Body(report): Body<Report>,
) -> Result<StatusCode> {
    let outcome = match report.outcome {
        OutcomeName::Completed => Outcome::Completed,
        OutcomeName::Failed => Outcome::Failed,
        OutcomeName::Cancelled => Outcome::Cancelled,
    };
    match app
        .service
        .finish(&caller, &report.session, &report.key, &report.attempt, outcome)
        .await?
    {
        Some(first) if first == outcome => Ok(StatusCode::NO_CONTENT),
        Some(first) => {
            Err(Problem::new(StatusCode::CONFLICT, format!("It is recorded as {first} already.")))
        }
        None => Err(Problem::new(
            StatusCode::NOT_FOUND,
            "This attempt has started no call with that key.",
        )),
    }
}

impl CallBody {
    fn check(&self) -> Result<(), String> {
        let Self { attempt, tool, turn, requester, .. } = self;
        let optional =
            [("attempt", attempt), ("tool", tool), ("turn", turn), ("requester", requester)];
        let given = optional.into_iter().filter_map(|(field, text)| Some((field, text.as_ref()?)));
        for (field, text) in given.chain([("session", &self.session), ("key", &self.key)]) {
            check_name(field, text, MAX_NAME_BYTES)?;
        }
        let fault = match self.timeout_seconds {
            _ if self.wait_seconds > MAX_WAIT_SECONDS => "`wait_seconds` is over the limit of 60",
            _ if self.user_message.as_ref().is_some_and(|it| it.len() > MAX_MESSAGE_BYTES) => {
                "`user_message` is over the limit of 64 KiB"
            }
            Some(seconds) if !(1..=MAX_TIMEOUT_SECONDS).contains(&seconds) => {
                "`timeout_seconds` must be from a second to 30 days"
            }
            _ if tool.is_none() && (self.arguments.is_some() || self.accept_changes) => {
                "`arguments` and `accept_changes` go with `tool`"
            }
            _ if self.arguments.as_ref().is_some_and(|it| !it.get().starts_with('{')) => {
                "`arguments` must be an object"
            }
            // No approver would see it, and no approval would be bound to it.
            _ if tool.is_some() && self.folder.is_some() => {
                "`folder` goes with `command` or `file`"
            }
            _ => return Ok(()),
        };
        Err(fault.to_owned())
    }

    fn submission(self) -> Result<Submission> {
        let (call, diff) = match (self.tool, self.command, self.file) {
            (Some(tool), None, None) => {
                let json = self.arguments.as_deref().map_or("{}", RawValue::get);
                let call =
                    Call::tool_with(&tool, Arguments::parse(json).map_err(Problem::invalid)?);
                (if self.accept_changes { call.accept_changes() } else { call }, None)
            }
            (None, Some(command), None) => (Call::shell(&command), None),
            (None, None, Some(FileAccess { access, path, diff })) => {
                let tool = if matches!(access, Access::Read) { "Read" } else { "Write" };
                let call = Call::new(&ClaudeCode, tool, json!({ "file_path": path }));
                (call.map_err(Problem::invalid)?, diff)
            }
            _ => {
                return Err(Problem::invalid(
                    "A call has exactly one of `tool`, `command` and `file`.",
                ));
            }
        };
        let call = self.folder.into_iter().fold(call, Call::in_folder);
        let mut submission = Submission::new(self.session, self.key, call);
        submission.diff = diff;
        submission.turn = self.turn.unwrap_or(submission.turn);
        submission.user_message = self.user_message.unwrap_or_default();
        submission.requester = self.requester;
        submission.timeout = self.timeout_seconds.map(|it| Duration::from_secs(it.into()));
        Ok(submission)
    }
}

fn reason(refusal: &Refusal) -> &'static str {
    match refusal {
        Refusal::Guard(_) | Refusal::Rule(_) => "rule",
        Refusal::User(_) => "person",
        Refusal::TimedOut => "timed_out",
        Refusal::OutcomeUnknown => "already_started",
        Refusal::AlreadyRan(_) => "already_ran",
        Refusal::OverCapacity => "too_many_gates",
        _ => "other",
    }
}
