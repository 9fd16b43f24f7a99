//! The calls that the server has accepted as tasks. Each has no outcome until its task ends.

use std::collections::HashMap;

use harness_hook::Outcome;
use harness_rig::Execution;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::Mutex;

use super::message::{Body, Reply};
use crate::output::complain;

/// Beyond this many, an end that is heard of before its call is not kept.
const MAX_TASKS: usize = 4096;

#[derive(Default)]
pub(super) struct Tasks(Mutex<HashMap<String, Task>>);

enum Task {
    Running(Box<Execution>),
    /// The news came before the call's own result had been dealt with.
    Ended(Outcome),
}

/// What a tool's result, or anything about a task, can say. Revisions differ in where the task is.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct News {
    task_id: Option<String>,
    status: Option<Value>,
    is_error: Option<bool>,
    task: Option<Box<Self>>,
    result: Option<Box<Self>>,
    #[serde(rename = "_meta", default)]
    meta: Value,
}

impl Tasks {
    /// Records how a call went, now or when its task ends.
    pub(super) async fn settle(&self, execution: Execution, reply: &Reply) {
        let Some(news) = reply.as_ref().ok().and_then(|it| it.parse::<News>().ok()) else {
            return finish(execution, Outcome::Failed).await;
        };
        let task = news.task.as_deref().unwrap_or(&news);
        let outcome = match (&task.task_id, task.ending()) {
            (None, _) => news.outcome(),
            (_, Some(outcome)) => outcome,
            (Some(id), None) => {
                let mut tasks = self.0.lock().await;
                let Some(Task::Ended(outcome)) = tasks.remove(id) else {
                    return drop(tasks.insert(id.clone(), Task::Running(execution.into())));
                };
                outcome
            }
        };
        finish(execution, outcome).await;
    }

    pub(super) async fn overhear(&self, body: &Body) {
        let Ok(news) = body.parse::<News>() else { return };
        let related = news.meta.get("io.modelcontextprotocol/related-task");
        let related = related.and_then(|task| task.get("taskId")?.as_str());
        let (id, outcome) = match (&news.task_id, news.ending(), related) {
            (Some(id), Some(outcome), _) => (&**id, outcome),
            // The answer to `tasks/result`.
            (None, _, Some(id)) => (id, news.outcome()),
            _ => return,
        };
        let mut tasks = self.0.lock().await;
        match tasks.remove(id) {
            Some(Task::Running(execution)) => finish(*execution, outcome).await,
            _ if tasks.len() < MAX_TASKS => drop(tasks.insert(id.to_owned(), Task::Ended(outcome))),
            _ => {}
        }
    }
}

impl News {
    fn outcome(&self) -> Outcome {
        if self.is_error == Some(true) { Outcome::Failed } else { Outcome::Completed }
    }

    fn ending(&self) -> Option<Outcome> {
        match self.status.as_ref()?.as_str()? {
            "completed" => Some(self.result.as_deref().unwrap_or(self).outcome()),
            "failed" => Some(Outcome::Failed),
            "cancelled" => Some(Outcome::Cancelled),
            _ => None,
        }
    }
}

pub(super) async fn finish(execution: Execution, outcome: Outcome) {
    if let Err(error) = execution.finish(outcome).await {
        complain(format_args!("a tool ran, but its outcome could not be recorded: {error}"));
    }
}
