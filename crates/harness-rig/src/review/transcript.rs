//! As much of a session's conversation as its classifiers can read.
//!
//! Invariant: a review sees all that its view covers, or does not run.

use std::collections::VecDeque;

use harness_gate::{ContextDraft, ContextLimit, Digest, EntryKind, ReviewView};
use serde_json::Value;

use super::case::Reviewer;
use crate::model::Prepared;

const INTENT_TOOL_REQUESTS: usize = 32;
const NOT_SUPPLIED: &str = "the session was restored or shared, and has no history yet";

pub(crate) struct Transcript {
    view: ReviewView,
    /// The most entries, and the most bytes.
    limits: [usize; 2],
    /// The entries, or why they are not all here. Since any omission rules out approval, nothing is
    /// kept once something is lost.
    entries: Result<VecDeque<Entry>, &'static str>,
    bytes: usize,
    /// The version of the latest message that another handle is known to have heard.
    heard_elsewhere: Option<i64>,
}

type Filled = Result<ContextDraft, &'static str>;

struct Entry {
    kind: EntryKind,
    text: String,
    call: Option<Digest>,
}

impl Transcript {
    pub(crate) fn new(reviewer: Option<&Reviewer>, is_restored: bool) -> Self {
        let classifiers = reviewer.iter().flat_map(|reviewer| reviewer.classifiers.iter());
        let view = classifiers.map(|(each, _)| each.view()).max().unwrap_or(ReviewView::Action);
        let limit = |limit| reviewer.map_or(0, |reviewer| reviewer.context_limits.get(limit));
        let limits = [ContextLimit::Entries, ContextLimit::Bytes].map(limit);
        let is_lost = is_restored && view != ReviewView::Action;
        let entries = if is_lost { Err(NOT_SUPPLIED) } else { Ok(VecDeque::new()) };
        Self { view, limits, entries, bytes: 0, heard_elsewhere: None }
    }

    /// Whether classifiers read what the user says.
    pub(crate) fn has_messages(&self) -> bool {
        self.view != ReviewView::Action
    }

    /// Takes the version of the user's latest message, if another handle heard it.
    pub(crate) fn note_heard_elsewhere(&mut self, version: Option<i64>) {
        if self.has_messages() && version.is_some() && version != self.heard_elsewhere {
            (self.heard_elsewhere, self.entries) = (version, Err(NOT_SUPPLIED));
        }
    }

    pub(crate) fn replace(&mut self, history: &[(EntryKind, impl AsRef<str>)]) {
        (self.entries, self.bytes) = (Ok(VecDeque::new()), 0);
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
        let (id, summary) = (Some(call.facts.id), call.facts.request.summary());
        let is_new = |entries: &VecDeque<Entry>| entries.iter().all(|entry| entry.call != id);
        let text = match self.view {
            ReviewView::Action => return,
            _ if !self.entries.as_ref().is_ok_and(is_new) => return,
            ReviewView::Intent => {
                let [tool, summary] = [call.tool.name(), summary].map(Value::from);
                format!(r#"{{"tool":{tool},"summary":{summary}}}"#)
            }
            ReviewView::Full => call.action(),
        };
        self.keep(EntryKind::AssistantToolRequest, &text, id);
    }

    /// Adds the conversation to a context, with `call` last, as the action.
    pub(crate) fn fill(&self, mut draft: ContextDraft, call: &Prepared) -> Filled {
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
        let is_request = |entry: &Entry| entry.kind == EntryKind::AssistantToolRequest;
        let entry = Entry { kind, text: text.to_owned(), call };
        // One more than the view is kept, because the newest is the action.
        if self.view == ReviewView::Intent
            && is_request(&entry)
            && entries.iter().filter(|it| is_request(it)).count() > INTENT_TOOL_REQUESTS
            && let Some(oldest) = entries.iter().position(is_request)
        {
            self.bytes -= entries.remove(oldest).map_or(0, |entry| entry.text.len());
        }
        if entries.len() >= self.limits[0] || text.len() > self.limits[1] - self.bytes {
            return self.entries = Err("the conversation has outgrown the context limits");
        }
        self.bytes += text.len();
        entries.push_back(entry);
    }
}
