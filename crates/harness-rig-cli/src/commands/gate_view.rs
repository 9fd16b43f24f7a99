//! Prints a gate, for a person or as JSON.

use harness_engine::{GateDetails, Records, session_name};
use harness_gate::Escaped;
use harness_rig::{Answer, Ending, Gate, GateId, Scope};
use serde_json::json;

use crate::error::Result;
use crate::output::{self, BOLD};

pub(super) struct View<'a> {
    pub(super) records: &'a Records,
    pub(super) jsonl: bool,
}

impl View<'_> {
    pub(super) async fn gate(
        &self,
        scope: &Scope,
        gate: &Gate,
        ending: Option<&Ending>,
        event: Option<&str>,
    ) -> Result<()> {
        let session = session_name(gate);
        let (opened, deadline) =
            (output::time(gate.opened_at()), gate.deadline().map(output::time));
        // News is piped to other systems, and so has only the arguments that may be stored.
        let GateDetails { arguments, diff, .. } = match event {
            Some(_) => GateDetails::default(),
            None => self.records.details(scope, gate).await?,
        };
        let gate =
            &arguments.iter().chain(&diff).fold(gate.clone(), |gate, text| gate.with_preview(text));
        if self.jsonl {
            return output::json_line(&json!({
                "event": event,
                "id": gate.id(),
                "workspace": scope.name(),
                "session": session,
                "requester": gate.requester(),
                "tool": gate.request().tool_name(),
                "prompt": gate.to_string(),
                "arguments": arguments,
                "shown": gate.arguments().map(|shown| shown.fields()),
                "left_out": gate.arguments().map(|shown| shown.left_out()),
                "approvers": Vec::from_iter(gate.approvers().iter().map(ToString::to_string)),
                "approved_by": Vec::from_iter(gate.approvals().iter().map(Answer::approver)),
                "choices": gate.choices(),
                "opened": opened,
                "deadline": deadline,
                "ending": ending.map(ToString::to_string),
            }));
        }
        let state = match ending {
            Some(ending) => format!("Ended: {ending}"),
            None => format!(
                "Open: from {opened} until {}",
                deadline.as_deref().unwrap_or("it is answered")
            ),
        };
        let title = output::styled(BOLD, format_args!("Gate {}", gate.id()));
        output::line(format_args!(
            "{title}\nSession: {}\n{state}\n{gate}\n",
            Escaped::line(&session)
        ))
    }

    pub(super) fn ending(&self, id: GateId, ending: &Ending) -> Result<()> {
        match self.jsonl {
            true => output::json_line(
                &json!({ "event": "ended", "id": id, "ending": ending.to_string() }),
            ),
            false => output::line(format_args!("Gate {id} has ended: {ending}\n")),
        }
    }
}
