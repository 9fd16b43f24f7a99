//! As much of a session's conversation as its classifiers can read.
//!
//! Invariant: a review sees all that its view covers, or does not run.

use std::collections::VecDeque;

use harness_gate::{ContextDraft, ContextLimit, Digest, EntryKind, ReviewView};
use serde_json::Value;

use super::case::Reviewer;
use crate::model::call::Prepared;

const INTENT_TOOL_REQUESTS: usize = 32;

pub(crate) struct Transcript {
    view: ReviewView,
    max_entries: usize,
    max_bytes: usize,
    /// The entries, or why they are not all here. Since any omission rules out approval, nothing is
    /// kept once something is lost.
    entries: Result<VecDeque<Entry>, &'static str>,
    bytes: usize,
    tool_requests: usize,
    /// The version of the latest message that another handle is known to have heard.
    heard_elsewhere: Option<i64>,
}

struct Entry {
    kind: EntryKind,
    text: String,
    call: Option<Digest>,
}

impl Transcript {
    pub(crate) fn new(
        reviewer: Option<&Reviewer>,
        is_restored: bool,
        heard_elsewhere: Option<i64>,
    ) -> Self {
        let views =
            reviewer.iter().flat_map(|it| it.classifiers.iter()).map(|(each, _)| each.view());
        let view = views.max().unwrap_or(ReviewView::Action);
        let limit = |limit| reviewer.map_or(0, |reviewer| reviewer.context_limits.get(limit));
        let entries = if is_restored && view != ReviewView::Action {
            Err("the history has not been supplied since the session was restored")
        } else {
            Ok(VecDeque::new())
        };
        let (max_entries, max_bytes) = (limit(ContextLimit::Entries), limit(ContextLimit::Bytes));
        Self { view, max_entries, max_bytes, entries, bytes: 0, tool_requests: 0, heard_elsewhere }
    }

    /// Whether classifiers read what the user says.
    pub(crate) fn has_messages(&self) -> bool {
        self.view != ReviewView::Action
    }

    /// Takes the version of the user's latest message, if another handle heard it.
    pub(crate) fn note_heard_elsewhere(&mut self, version: Option<i64>) {
        if self.has_messages() && version.is_some() && version != self.heard_elsewhere {
            self.heard_elsewhere = version;
            self.entries =
                Err("the history has not been supplied since another process added to it");
        }
    }

    pub(crate) fn replace(&mut self, history: &[(EntryKind, impl AsRef<str>)]) {
        (self.entries, self.bytes, self.tool_requests) = (Ok(VecDeque::new()), 0, 0);
        history.iter().for_each(|(kind, text)| self.push(*kind, text.as_ref()));
    }

    pub(crate) fn push(&mut self, kind: EntryKind, text: &str) {
        let in_view = match kind {
            EntryKind::UserMessage | EntryKind::AssistantToolRequest => ReviewView::Intent,
            // It must reach the context builder, which refuses it.
            EntryKind::Omission => ReviewView::Intent,
            _ => ReviewView::Full,
        };
        if self.view >= in_view {
            self.keep(kind, text, None);
        }
    }

    /// Adds a tool request, unless this same call is here already.
    pub(crate) fn push_call(&mut self, call: &Prepared) {
        let is_new = |entries: &VecDeque<Entry>| {
            entries.iter().all(|entry| entry.call != Some(call.facts.id))
        };
        let text = match self.view {
            ReviewView::Action => return,
            _ if !self.entries.as_ref().is_ok_and(is_new) => return,
            ReviewView::Intent => {
                let [tool, summary] =
                    [call.tool.name(), call.facts.request.summary()].map(Value::from);
                format!(r#"{{"tool":{tool},"summary":{summary}}}"#)
            }
            ReviewView::Full => call.action(),
        };
        self.keep(EntryKind::AssistantToolRequest, &text, Some(call.facts.id));
    }

    /// Adds the conversation to a context, with `call` last, as the action.
    pub(crate) fn fill(
        &self,
        mut draft: ContextDraft,
        call: &Prepared,
    ) -> Result<ContextDraft, &'static str> {
        if self.view == ReviewView::Action {
            draft = draft.entry(EntryKind::UserMessage, "");
        }
        let earlier = self.entries.as_ref().map_err(|why| *why)?.iter();
        for entry in earlier.filter(|entry| entry.call != Some(call.facts.id)) {
            draft = draft.entry(entry.kind, &*entry.text);
        }
        Ok(draft.entry(EntryKind::AssistantToolRequest, call.action()))
    }

    fn keep(&mut self, kind: EntryKind, text: &str, call: Option<Digest>) {
        let Ok(entries) = &mut self.entries else { return };
        if self.view == ReviewView::Intent && kind == EntryKind::AssistantToolRequest {
            // One more than the view, because the newest is the action.
            if self.tool_requests > INTENT_TOOL_REQUESTS {
                let oldest = entries.iter().position(|entry| entry.kind == kind);
                self.bytes -=
                    oldest.and_then(|place| entries.remove(place)).map_or(0, |it| it.text.len());
            } else {
                self.tool_requests += 1;
            }
        }
        if entries.len() >= self.max_entries || text.len() > self.max_bytes - self.bytes {
            self.entries = Err("the conversation has outgrown the context limits");
            return;
        }
        self.bytes += text.len();
        entries.push_back(Entry { kind, text: text.to_owned(), call });
    }
}
