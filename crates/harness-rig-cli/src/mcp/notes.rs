//! Tells the model that a person changed a call's arguments, in that call's result.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use serde_json::{Value, json};

use super::message::{Body, Reply};

/// By the id of a task whose result is still to come. Each took a person's answer, so they are few.
#[derive(Default)]
pub(super) struct Notes(Mutex<HashMap<String, String>>);

impl Notes {
    /// The server's reply to a call, with the note if there is one.
    pub(super) fn add(&self, reply: Reply, note: Option<String>) -> Reply {
        let Some(note) = note else { return reply };
        let result = reply.map_err(|error| {
            let mut error: Value = error.parse().unwrap_or_default();
            if let Some(Value::String(message)) = error.get_mut("message") {
                *message = format!("{message}\n{note}");
            }
            Body::of(error)
        })?;
        let json: Value = result.parse().unwrap_or_default();
        if let Some(task) = task_of(&json) {
            self.0
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .insert(task.to_owned(), note.clone());
        }
        Ok(noted(json, &note).unwrap_or(result))
    }

    /// Any other result or notification, with its note if it holds the result of such a task.
    pub(super) fn add_to_task(&self, body: &mut Body) {
        let notes = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let json = (!notes.is_empty()).then(|| body.parse::<Value>().ok()).flatten();
        let note = json.as_ref().and_then(task_of).and_then(|task| notes.get(task));
        if let Some(with_note) = json.zip(note).and_then(|(json, note)| noted(json, note)) {
            *body = with_note;
        }
    }
}

/// Revisions differ in where the task is named.
fn task_of(json: &Value) -> Option<&str> {
    let places = ["/taskId", "/task/taskId", "/_meta/io.modelcontextprotocol~1related-task/taskId"];
    places.iter().find_map(|place| json.pointer(place)?.as_str())
}

fn noted(mut json: Value, note: &str) -> Option<Body> {
    let place =
        ["/content", "/result/content"].into_iter().find(|it| json.pointer(it).is_some())?;
    json.pointer_mut(place)?.as_array_mut()?.push(json!({ "type": "text", "text": note }));
    Some(Body::of(json))
}
